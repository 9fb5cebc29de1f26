// Three ways to tell attention where a token stands, as in embedlib.positions.
import { dot } from "./table.js";

export const TRAINED = 64;
export const LENGTH = 256;
export const HEADS = 8;
const range = (length, each) => Array.from({ length }, (_, n) => each(n));

/** Each pair's radians a step, after scaling. */
function frequencies({ base, width, scaling, factor }) {
  const pairs = width / 2;
  const turns = (frequency) => frequency * TRAINED / (2 * Math.PI);
  const pairThatMakes = (count) => pairs * Math.log(turns(1) / count) / Math.log(base);
  const first = Math.max(Math.floor(pairThatMakes(32)), 0);
  const last = Math.min(Math.ceil(pairThatMakes(1)), width - 1);
  return range(pairs, (i) => {
    const plain = base ** (-i / pairs);
    if (scaling === "ntk") return plain / factor ** (i / (pairs - 1));
    const share = {
      none: 0,
      linear: 1,
      llama3: (4 - turns(plain)) / 3,
      yarn: (i - first) / (last - first),
    }[scaling];
    const slowed = Math.min(Math.max(share, 0), 1);
    return plain * (1 - slowed + slowed / factor);
  });
}

/**
 * Every token's own vector is all ones, so only its position tells it from another.
 * `grid` has a row for each distance. `scores` are those of a query so far after the key.
 */
export function positionsAndScores(settings) {
  const { scheme, width, scaling, factor, start, head } = settings;
  if (scheme === "ALiBi") {
    const grid = range(LENGTH, (distance) => range(HEADS, (h) => -distance / 2 ** (h + 1)));
    return { grid, scores: grid.map((biases) => Math.sqrt(width) + biases[head]) };
  }
  const isRope = scheme === "RoPE";
  const gain = scaling === "yarn" ? 1 + 0.1 * Math.log(factor) : 1;
  const each = frequencies(isRope ? settings : { ...settings, scaling: "none" });
  const grid = range(LENGTH, (distance) =>
    each.flatMap((frequency) => {
      const angle = (start + distance) * frequency;
      const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
      return isRope ? [gain * (cos - sin), gain * (cos + sin)] : [sin, cos];
    }));
  const vectors = isRope ? grid : grid.map((row) => row.map((value) => 1 + value));
  return { grid, scores: vectors.map((query) => dot(query, vectors[0]) / Math.sqrt(width)) };
}
