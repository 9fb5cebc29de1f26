// Name a map's points wherever there is room. That depends on the screen and on the zoom, so the
// names are placed again each time that the map is drawn.
const [DOT, LINE] = [11, 16]; // pixels
const GAPS = [7, 16, 26, 38, 52, 68, 88, 112, 140, 170, 200]; // from a point to the edge of its name
const DIRECTIONS = [0, 8, 4, 12, 2, 14, 6, 10, 1, 15, 7, 9, 3, 13, 5, 11]
  .map((n) => [Math.sin(n * Math.PI / 8), -Math.cos(n * Math.PI / 8)]); // above comes first

const plain = (markup) => new DOMParser().parseFromString(markup, "text/html").body.textContent;

/** The traces without their labels. Each point's name, if it has one, is in `customdata`. */
export function withoutLabels(traces) {
  const kept = [];
  for (const trace of traces) {
    if (trace.mode === "markers+text") {
      kept.push({ ...trace, mode: "markers", customdata: trace.text.map(plain) });
    } else if (trace.mode === "text" && kept.at(-1)?.mode === "lines") {
      // label_points adds two traces to a group: a line from each named point, and the names.
      const lines = kept.pop();
      const group = kept.find(({ legendgroup }) => legendgroup === trace.legendgroup);
      const names = group.customdata = group.x.map(() => "");
      trace.text.forEach((name, n) => {
        const startsLine = (x, i) => x === lines.x[3 * n] && group.y[i] === lines.y[3 * n];
        names[group.x.findIndex((x, i) => !names[i] && startsLine(x, i))] = plain(name);
      });
    } else kept.push(trace);
  }
  return kept;
}

// A box is its centre and its size.
const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
const holds = (area, box) =>
  Math.abs(area.x - box.x) <= (area.width - box.width) / 2 &&
  Math.abs(area.y - box.y) <= (area.height - box.height) / 2;
const square = (x, y, side) => ({ x, y, width: side, height: side });

/** A box for a name at this gap from its point, and the pixels of the line between the two. */
function spot({ x, y, nameWidth }, gap, [dx, dy]) {
  const side = (d) => Math.max(-1, Math.min(1, 1.5 * d));
  const box = {
    x: x + gap * dx + side(dx) * nameWidth / 2,
    y: y + gap * dy + side(dy) * LINE / 2,
    width: nameWidth,
    height: LINE,
  };
  const line = [];
  for (let r = 5; r < gap; r += 2) line.push(square(x + r * dx, y + r * dy, 1));
  return { box, line };
}

/** Each named point's nearest spot at which no name covers a point, a line or another name. */
function arrange(points, area) {
  const placed = new Map();
  const isFree = ({ box, line }) =>
    holds(area, box) && !points.some((point) => overlap(point, box)) &&
    [...placed.values()].every((other) =>
      ![box, ...line].some((part) => overlap(part, other.box)) &&
      !other.line.some((part) => overlap(part, box))
    );
  // Among points that have no name, only a line shows which one is meant.
  for (const gap of GAPS.slice(points.every(({ name }) => name) ? 0 : 1)) {
    for (const point of points.filter((point) => point.name && !placed.has(point))) {
      const found = DIRECTIONS.map((direction) => spot(point, gap, direction)).find(isFree);
      if (found) placed.set(point, found);
    }
  }
  return placed;
}

/** The plotting area, and the points that are in it, in pixels. */
function inView(plot) {
  const { x, y, width, height } = plot.querySelector(".nsewdrag").getBBox();
  const area = { x: x + width / 2, y: y + height / 2, width, height };
  const { xaxis, yaxis, font } = plot.layout;
  const share = (value, { range: [low, high] }) => (value - low) / (high - low);
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  ruler.font = `${font.size}px ${font.family}`;
  const points = plot.data.filter(({ visible }) => visible !== "legendonly").flatMap((trace) =>
    (trace.customdata ?? []).map((name, n) => ({
      ...square(
        x + width * share(trace.x[n], xaxis),
        y + height * (1 - share(trace.y[n], yaxis)),
        DOT,
      ),
      name,
      nameWidth: ruler.measureText(name).width + 4,
      colour: [trace.marker.color].flat()[n] ?? trace.marker.color ?? font.color,
    }))
  );
  return { area, points: points.filter((point) => holds(area, square(point.x, point.y, 0))) };
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Draws the names that fit, and says how many do not. */
export function drawLabels(plot) {
  const { area, points } = inView(plot);
  const placed = arrange(points, area);
  const { size, family, color } = plot.layout.font;
  const style = `font: ${size}px ${family}; fill: ${color}; text-anchor: middle`;
  const layer = shape("g", { class: "names", style });
  for (const [{ name, colour }, { box, line }] of placed) {
    const ends = [line[0], line.at(-1)].map(({ x, y }) => `${x},${y}`).join(" ");
    layer.append(
      shape("polyline", { points: ends, stroke: colour, "stroke-width": 0.8 }),
      shape("text", { x: box.x, y: box.y, "dominant-baseline": "central" }, name),
    );
  }
  plot.querySelector(".names")?.remove();
  plot.querySelector(".main-svg").append(layer);
  return points.filter(({ name }) => name).length - placed.size;
}
