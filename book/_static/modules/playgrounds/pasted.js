// A textarea turns every line break into "\n", but a tokenizer tells "\r\n" from "\n".

/** One item for each place in the textarea, so "\r\n" is a single item. */
const places = (text) => text.match(/\r\n|[^]/g) ?? [];
const shownAs = (place) => (place[0] === "\r" ? "\n" : place);

/** Gives a function that reads the textarea, with each pasted line break as it was pasted. */
export function asPasted(area) {
  let kept = [];
  area.addEventListener("paste", ({ clipboardData }) => {
    const pasted = places(clipboardData.getData("text/plain"));
    kept = [...kept.slice(0, area.selectionStart), ...pasted, ...kept.slice(area.selectionEnd)];
  });
  // An edit changes one stretch of the text, so what lies before and after it is kept.
  function follow() {
    const now = places(area.value);
    const most = Math.min(kept.length, now.length);
    let [before, after] = [0, 0];
    while (before < most && shownAs(kept[before]) === now[before]) before++;
    while (before + after < most && shownAs(kept.at(-1 - after)) === now.at(-1 - after)) after++;
    kept = [
      ...kept.slice(0, before),
      ...now.slice(before, now.length - after),
      ...kept.slice(kept.length - after),
    ];
    return kept.join("");
  }
  area.addEventListener("input", follow);
  follow();
  return follow;
}
