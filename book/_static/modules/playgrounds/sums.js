// Read a word, a sum of words or an analogy, as people type them. What could mean two things is
// not guessed at: it gets a hint.
import { lookUp, quoted } from "./words.js";

const FORMS = "Write a sum as “king - man + woman”, " +
  "or an analogy as “man is to king as woman is to”.";
const WORD = String.raw`([^\s:=+]+)`;
const ANALOGIES = [
  `^${WORD} (?:is )?to ${WORD} (?:as|like|what) ${WORD} (?:is )?to(?: ${WORD})?$`,
  `^${WORD} ?: ?${WORD} ?(?:::|=) ?${WORD}(?: ?: ?${WORD}?)?$`,
].map((pattern) => new RegExp(pattern, "i"));

/** One spelling for each sign, single spaces, and none of a sentence's punctuation. */
function tidied(text) {
  return text.normalize("NFKC")
    .replace(/\p{Cf}|["“”「」`?!¿…,]|[.。](?!\w)|(?<!\w)['‘’_]+|['‘’_]+(?!\w)/gu, " ")
    .replace(/[-=]+>|[=≈→]+/g, "=")
    .replace(/[‐‑]/g, "-")
    .replace(/[−–—―➖]|(?<![ぁ-ヿ])ー|(?<=\S\s+)minus(?=\s+\S)/gi, " - ")
    .replace(/➕|(?<=\S\s+)plus(?=\s+\S)/gi, "+")
    .replace(/\s+/g, " ")
    .trim();
}

/** The words of a sum, each with its sign, or a hint. */
function signedWords(table, sum) {
  // Someone who writes "man+woman" with no spaces also means a minus by "king-man".
  const isTight = /[^ ]\+[^ ]/.test(sum);
  const parts = (sum.match(/[-+()]|[^-+() ]+(?:-[^-+() ]+)*/g) ?? []).flatMap((part) =>
    isTight && !lookUp(table, part).word ? part.split(/(-)/).filter(Boolean) : [part]
  );
  const words = [];
  const brackets = [1];
  let [sign, needsWord] = [1, true];
  for (const part of parts) {
    if (part === "+" || part === "-") {
      [sign, needsWord] = [part === "-" ? -sign : sign, true];
    } else if (part === ")") {
      if (needsWord || brackets.length === 1) return { hint: FORMS };
      brackets.pop();
    } else if (!needsWord) {
      return { hint: `A phrase has no row of its own, so put + or - between words. ${FORMS}` };
    } else {
      if (part === "(") brackets.push(sign * brackets.at(-1));
      else words.push([part, sign * brackets.at(-1)]);
      [sign, needsWord] = [1, part === "("];
    }
  }
  if (needsWord) return { hint: parts.length ? "Type a word after the sign." : "Type a word." };
  return brackets.length > 1 ? { hint: "Close the bracket." } : { words };
}

/** The signed words as they were typed, and the answer that the reader expects, if any. */
function parsed(table, text) {
  const [, a, b, c, d] = ANALOGIES.map((form) => text.match(form)).find(Boolean) ?? [];
  if (a) return { words: [[b, 1], [a, -1], [c, 1]], guess: d };
  const sides = text.split("=").map((side) => side.trim());
  if (/[+ ]/.test(sides[1] ?? "") && !/[+ ]/.test(sides[0])) sides.reverse(); // queen = king - …
  const [sum, guess] = sides;
  if (sides.length > 2 || /[+ ]/.test(guess ?? "") || /[:*×÷]| \/ /.test(sum)) {
    return { hint: FORMS };
  }
  return { ...signedWords(table, sum), guess };
}

/**
 * Either a `hint`, or the `terms`, each a word of the table and its sign. With those come the
 * `reading` that they make, `notes` on their spelling, and the answer that was `expected`.
 */
export function readSum(table, text) {
  const { hint, words, guess } = parsed(table, tidied(text));
  if (hint) return { hint };
  const found = words.map(([typed]) => lookUp(table, typed));
  const unknown = found.find(({ word }) => !word);
  if (unknown) return { hint: unknown.advice() };
  const terms = found.map(({ word }, n) => [word, words[n][1]]);
  const reading = terms.map(([word, sign]) => `${sign < 0 ? "−" : "+"} ${word}`).join(" ");
  const notes = new Set(found.flatMap(({ note }) => note ?? []));
  const isGuess = guess && !/^(what|x)$/i.test(guess);
  const expected = isGuess ? lookUp(table, guess).word : undefined;
  if (isGuess && !expected) notes.add(`${quoted(guess)} is not among this playground's words.`);
  return { terms, reading: reading.replace(/^\+ /, ""), notes: [...notes], expected };
}
