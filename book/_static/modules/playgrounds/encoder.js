// A static encoder: BERT's WordPiece, a lookup and a mean.
import { direction } from "./table.js";

const LONGEST_WORD = 100;
const SPECIAL = /(\[(?:CLS|SEP|PAD|UNK|MASK)\])/;
const HAN = String.raw`\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}` +
  String.raw`\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}`;
const ALONE = String.raw`\p{P}$+<=>^\x60|~${HAN}`; // each of these is a word by itself
const WORD = new RegExp(String.raw`[${ALONE}]|[^\s${ALONE}]+`, "gu");

function words(text) {
  const plain = text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu, "")
    .normalize("NFD").replace(/\p{Mn}/gu, "");
  // BERT lowers each letter by itself, and so never writes the final form of sigma.
  return plain.replaceAll("Σ", "σ").toLowerCase().match(WORD) ?? [];
}

/** A word with any part that has no row is unknown, and is left out. */
function pieces(ids, word) {
  const found = [];
  if (word.length > LONGEST_WORD && [...word].length > LONGEST_WORD) return found;
  for (let rest = word, mark = ""; rest; mark = "##") {
    let end = rest.length;
    while (end && !ids.has(mark + rest.slice(0, end))) end--;
    if (!end) return [];
    found.push(ids.get(mark + rest.slice(0, end)));
    rest = rest.slice(end);
  }
  return found;
}

export function encode(table, text) {
  const counts = new Map();
  for (const part of text.split(SPECIAL)) {
    for (const word of SPECIAL.test(part) ? [part] : words(part)) {
      if (word !== "[UNK]") counts.set(word, (counts.get(word) ?? 0) + 1);
    }
  }
  const terms = [];
  for (const [word, count] of counts) {
    for (const id of pieces(table.ids, word)) terms.push([id, count * table.lengths[id]]);
  }
  return direction(table, terms);
}
