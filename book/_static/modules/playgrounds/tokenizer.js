// A text becomes pieces, IDs and rows.
import { element, heat } from "../dom.js";
import { loadTokenizer, spelled, stages } from "./bpe.js";
import { onText } from "./form.js";
import { asPasted } from "./pasted.js";

const LONGEST = 1000; // characters
const ROWS = 100;
const MARKS = [
  [/␣/, "␣ is a space"],
  [/\\n/, "\\n is a line break"],
  [/\\r/, "\\r is a carriage return"],
  [/\\t/, "\\t is a tab"],
  [/‹U\+/, "‹U+…› is an invisible character"],
  [/‹[\dA-F]{2}/, "‹…› holds bytes that are only part of a character"],
];
const form = document.querySelector(".playground.tokenizer");
const { step, status, text } = form.elements;
const fold = form.querySelector("details");
const readText = asPasted(text);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
let shown;

function describe(gpt2, { ids, made }) {
  if (made === undefined) return `Before any merge: ${count(ids.length, "token")}.`;
  const rank = made - 256;
  const pair = Array.from(gpt2.merges.subarray(2 * rank, 2 * rank + 2), (id) => spelled(gpt2, id));
  const merge = `GPT-2's merge of rank ${rank.toLocaleString("en")}`;
  return `${count(ids.length, "token")}, after ${merge}: ${pair.join(" + ")}`;
}

function draw() {
  const { gpt2, all, length } = shown;
  const { ids, made } = all[step.value];
  const className = (id) => (id === made ? "newest" : "");
  const piece = (id) => element("span", { className: `piece ${className(id)}` }, spelled(gpt2, id));
  const cell = (value) =>
    element(
      "td",
      { className: "value", style: `background: ${heat(value * 2)}` },
      value.toFixed(2),
    );
  form.querySelector(".pieces").replaceChildren(...ids.map(piece));
  form.querySelector("tbody").replaceChildren(
    ...ids.slice(0, ROWS).map((id) =>
      element(
        "tr",
        {},
        element("td", {}, piece(id)),
        element("td", {}, id),
        ...gpt2.row(id).map(cell),
      )
    ),
  );
  form.querySelector("caption").textContent = ids.length > ROWS ? `The first ${ROWS} tokens` : "";
  step.ariaValueText = describe(gpt2, all[step.value]);
  const total = count(ids.length, "token");
  const summary = length > LONGEST
    ? `${total} from the first ${count(LONGEST, "character")}, which is this box's limit. ` +
      `Your text has ${length.toLocaleString("en")}.`
    : `${total} from ${count(length, "character")}.`;
  const pieces = ids.map((id) => spelled(gpt2, id)).join(" ");
  const marks = MARKS.filter(([mark]) => mark.test(pieces)).map(([, meaning]) => `${meaning}.`);
  form.querySelector(".merge").textContent = step.ariaValueText;
  status.replaceChildren(summary, " ", element("small", {}, marks.join(" ")));
}

const update = onText(form, loadTokenizer, (gpt2) => {
  const characters = [...readText()];
  const all = stages(gpt2, characters.slice(0, LONGEST).join(""));
  shown = { gpt2, all, length: characters.length };
  step.max = all.length - 1;
  step.value = step.max;
  draw();
});
step.addEventListener("input", () => shown ? draw() : update());
fold.addEventListener("toggle", update);
// The page comes with the tokens of its first text, so that no data is needed until it changes.
status.replaceChildren(form.querySelector("template").content);
if (text.value !== text.defaultValue) update();
