// Draw the figures that book/_ext/figures.py left on the page as JSON.
import { element } from "./dom.js";
import { drawLabels, withoutLabels } from "./labels.js";
import { allowZoom, HAS_MOUSE, ZOOM_CONFIG } from "./zoom.js";

const SLIDER_HEIGHT = 90;
const HINT_HEIGHT = 28;

// plotly's own slider cannot be reached by keyboard, so the browser's takes its place.
function addSlider(holder, plot, { steps, active, currentvalue }) {
  const text = element("span");
  const input = element("input", { type: "range", max: steps.length - 1, value: active });
  const describe = () => {
    text.textContent = input.ariaValueText = currentvalue.prefix + steps[input.value].label;
  };
  input.addEventListener("input", () => {
    describe();
    Plotly.restyle(plot, structuredClone(steps[input.value].args[0]));
  });
  describe();
  holder.append(element("label", {}, text, input));
}

function hintText(hidden) {
  const names = hidden === 1 ? "1 more name" : `${hidden} more names`;
  if (HAS_MOUSE) return `Drag a box to zoom in${hidden ? `, and see ${names}` : ""}.`;
  return hidden ? `Tap the points to see ${names}.` : "Tap a point to read about it.";
}

async function draw(holder) {
  const [plot, script] = holder.children;
  const { data, layout: { sliders, ...layout }, config } = JSON.parse(script.textContent);
  const traces = withoutLabels(data);
  const hasNames = traces.some(({ customdata }) => customdata);
  const hint = element("span", {}, hintText(0));
  // The holder keeps its height, so that what follows it on the page does not move.
  holder.style.height = plot.style.height;
  if (traces[0].type !== "bar") {
    const reset = allowZoom(plot, layout);
    const className = "d-flex justify-content-center align-items-center";
    const style =
      `height: ${HINT_HEIGHT}px; color: var(--pst-color-text-muted); font-size: 0.85rem`;
    holder.append(element("small", { className, style }, hint, HAS_MOUSE ? reset : ""));
    layout.height -= HINT_HEIGHT;
  }
  if (sliders) {
    addSlider(holder, plot, sliders[0]);
    layout.height -= SLIDER_HEIGHT;
  }
  plot.style.height = `${layout.height}px`;
  await Plotly.newPlot(plot, traces, layout, {
    ...config,
    ...ZOOM_CONFIG,
    displayModeBar: false,
    responsive: true,
  });
  if (hasNames) {
    const label = () => hint.textContent = hintText(drawLabels(plot));
    plot.on("plotly_afterplot", label);
    label();
  }
}

// plotly measures its labels only once, so wait for their font, and draw even if it fails.
await Promise.allSettled([document.fonts.load('13px "DejaVu Sans"')]);
document.querySelectorAll("div.interactive").forEach(draw);
