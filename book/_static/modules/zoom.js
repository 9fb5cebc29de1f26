// A mouse zooms a figure, while a finger and the wheel still scroll the page.
import { element } from "./dom.js";

export const HAS_MOUSE = matchMedia("(any-pointer: fine)").matches;
export const ZOOM_CONFIG = {
  doubleClick: "reset",
  scrollZoom: false,
  showAxisDragHandles: false,
  showTips: false,
};

/** Changes the layout of a plot that is not yet drawn, and gives the button that resets it. */
export function allowZoom(plot, layout) {
  layout.dragmode = "zoom";
  layout.xaxis.fixedrange = layout.yaxis.fixedrange = false;
  // plotly would take a finger for a mouse. So it hears of a tap only as a mouse that moves there
  // and stays, which shows the point's text.
  let isFinger = false;
  const listen = (types, listener) =>
    types.forEach((type) =>
      plot.addEventListener(type, listener, { capture: true, passive: true })
    );
  listen(["pointerdown", "pointermove"], (event) => isFinger = event.pointerType !== "mouse");
  listen(["touchstart", "mousedown", "mouseout"], (event) => {
    if (isFinger && event.target.closest(".draglayer")) event.stopPropagation();
  });
  const whole = structuredClone({ xaxis: layout.xaxis, yaxis: layout.yaxis });
  return element("button", {
    type: "button",
    className: "btn btn-sm btn-link py-0 text-nowrap",
    style: "color: var(--blue); font-size: inherit",
    onclick: () => Plotly.relayout(plot, structuredClone(whole)),
  }, "Reset the zoom");
}
