// What the playgrounds that take a text have in common.
import { once } from "./stored.js";

export const NO_DATA = "The data did not load. Check your connection, and type again.";

/** Calls `answer(data, text)` as the reader types. The data is loaded on first use. */
export function onText(form, load, answer) {
  const { text, status } = form.elements;
  const data = once(load);
  async function update() {
    status.value = "Loading…";
    const loaded = await data().catch(() => null);
    if (loaded) answer(loaded, text.value);
    else status.value = NO_DATA;
  }
  text.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const example of form.querySelectorAll(".examples button")) {
    example.addEventListener("click", () => {
      text.value = example.value || example.textContent;
      update();
    });
  }
  return update;
}
