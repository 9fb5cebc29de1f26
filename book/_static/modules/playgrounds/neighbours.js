// The nearest rows to a word, or to a sum of words.
import { element } from "../dom.js";
import { onText } from "./form.js";
import { readSum } from "./sums.js";
import { direction, dot, loadTable } from "./table.js";

const SHOWN = 8;
const form = document.querySelector(".playground.neighbours");
const { own, status } = form.elements;

/** Where the answer that the reader expected comes, among the ranked words. */
function verdict(expected, ranked) {
  const place = ranked.findIndex(([word]) => word === expected);
  if (place < 0) return `“${expected}” is left out, since it is one of the given words.`;
  const number = (place + 1).toLocaleString("en");
  return `Your answer, “${expected}”, is number ${number}, at ${ranked[place][1].toFixed(2)}.`;
}

function neighbours(table, text) {
  const { hint, terms, reading, notes, expected } = readSum(table, text);
  if (hint) return { message: hint };
  // Signs are added up first, or rounding would leave a direction where words cancel.
  const weights = new Map();
  for (const [word, sign] of terms) weights.set(word, (weights.get(word) ?? 0) + sign);
  const query = direction(table, Array.from(weights, ([word, n]) => [table.ids.get(word), n]));
  const read = `Read as: ${reading}.`;
  if (!dot(query, query)) return { message: `${read} Those vectors cancel out.`, notes };
  const ranked = table.tokens.map((word, id) => [word, dot(query, table.rows[id])])
    .filter(([word]) => own.checked || !weights.has(word))
    .sort((a, b) => b[1] - a[1]);
  return {
    message: `${read} Nearest by cosine: ${ranked[0][0]}.`,
    notes: expected ? [verdict(expected, ranked), ...notes] : notes,
    best: ranked.slice(0, SHOWN),
  };
}

const update = onText(form, () => loadTable("gpt2_words"), (table, text) => {
  const { message, notes = [], best = [] } = neighbours(table, text);
  status.replaceChildren(message, " ", element("small", {}, notes.join(" ")));
  form.querySelector("ol").replaceChildren(
    ...best.map(([word, cosine]) =>
      element(
        "li",
        {},
        element("span", {}, word),
        element("span", { className: "bar", style: `width: ${100 * Math.max(cosine, 0)}%` }),
        element("span", {}, cosine.toFixed(2)),
      )
    ),
  );
});
own.addEventListener("input", update);
status.value = "Type something, or pick an example.";
