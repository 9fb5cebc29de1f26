// Change a position scheme, and see its numbers and its attention scores.
import { element, heat } from "../dom.js";
import { HEADS, LENGTH, positionsAndScores, TRAINED } from "./schemes.js";

const form = document.querySelector(".playground.positions");
const part = (name) => form.querySelector(`.${name}`);
// The colours and the axis stay as they are while a setting changes, or they would hide the change.
// Only the dimension moves an axis, where every score grows with its square root.
const CHARTS = {
  sinusoids: {
    title: "What is added to each dimension of the embedding, fastest at the top",
    colours: [-1, 1],
    axis: (root) => [0, Math.ceil(3 * root)],
  },
  RoPE: {
    title: "Each dimension of the rotated vector, fastest at the top",
    colours: [-1.8, 1.8],
    axis: (root) => [-5, Math.ceil(1.65 * root)],
  },
  ALiBi: {
    title: "Each head's bias, steepest at the top; the embedding is left as it is",
    colours: [-16, 0],
    axis: () => [-12, 12],
  },
};
const signed = (number) => String(number).replace("-", "−");

function readSettings() {
  const { scheme, scaling, ...numbers } = Object.fromEntries(new FormData(form));
  const { base, width, factor, start, head } = Object.fromEntries(
    Object.entries(numbers).map(([name, value]) => [name, Number(value)]),
  );
  return { scheme, scaling, base: 10 ** base, width: 2 ** width, factor, start, head };
}

function drawGrid(grid, [low, high]) {
  const scale = -low;
  const canvas = Object.assign(form.querySelector("canvas"), {
    width: LENGTH,
    height: grid[0].length,
  });
  const context = canvas.getContext("2d");
  grid.forEach((values, x) =>
    values.forEach((value, y) => {
      context.fillStyle = heat(value / scale);
      context.fillRect(x, y, 1, 1);
    })
  );
  const stops = [low, 0, high].map((value) =>
    `${heat(value / scale)} ${100 * (value - low) / (high - low)}%`
  );
  part("ramp").style.background = `linear-gradient(to right, ${stops})`;
  part("least").textContent = signed(low) + (grid.flat().some((v) => v < low) ? " or less" : "");
  part("most").textContent = high;
}

function drawScores(scores, others, [low, high]) {
  const down = (value) => 100 * (high - value) / (high - low);
  const points = (values) => values.map((v, x) => `${x + 0.5},${down(v)}`).join(" ");
  part("scores").setAttribute("points", points(scores));
  part("others").setAttribute("d", others.map((values) => `M${points(values)}`).join(""));
  part("zero").setAttribute("d", `M0,${down(0)}H${LENGTH}`);
  part("upright").replaceChildren(
    ...[...new Set([high, 0, low])].map((value) =>
      element("span", { style: `top: ${down(value)}%` }, signed(value))
    ),
  );
}

/** The settings that are drawn in grey, for comparison, and the words that say so. */
function comparison({ scheme, scaling }) {
  if (scheme === "ALiBi") {
    return [
      Array.from({ length: HEADS }, (_, head) => ({ head })),
      "Grey lines are the other heads.",
    ];
  }
  if (scheme === "RoPE" && scaling !== "none") {
    return [[{ scaling: "none" }], "Grey is with no scaling."];
  }
  return [[], ""];
}

function draw() {
  const settings = readSettings();
  const { scheme, scaling } = settings;
  for (const label of form.querySelectorAll("[data-schemes]")) {
    label.hidden = !label.dataset.schemes.includes(scheme);
  }
  form.elements.factor.parentElement.hidden ||= scaling === "none";
  for (const slider of form.querySelectorAll("[type=range]")) {
    const value = settings[slider.name].toLocaleString("en");
    slider.ariaValueText = slider.previousElementSibling.textContent = value;
  }
  const { grid, scores } = positionsAndScores(settings);
  const { title, colours, axis } = CHARTS[scheme];
  const [changes, greyKey] = comparison(settings);
  const others = changes.map((change) => positionsAndScores({ ...settings, ...change }).scores);
  drawGrid(grid, colours);
  drawScores(scores, others, axis(Math.sqrt(settings.width)));
  part("grid-title").textContent = form.querySelector("canvas").ariaLabel = title;
  part("grey-key").textContent = greyKey;
  part("chosen").style = `top: ${100 * settings.head / HEADS}%; height: ${100 / HEADS}%`;
  const some = [0, 1, TRAINED, LENGTH - 1].map((distance) => signed(scores[distance].toFixed(2)));
  form.elements.status.value = `The score is ${some[0]} at distance 0, ${some[1]} at 1, ` +
    `${some[2]} at ${TRAINED} and ${some[3]} at ${LENGTH - 1}.`;
}

form.addEventListener("input", draw);
draw();
