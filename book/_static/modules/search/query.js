// Read a query: translate it, correct it, and find the terms to look for.
import { translate } from "./translate.js";
import { isName, terms, termsOf, WORD, words } from "./words.js";

const LONGEST = 300; // characters; the rest of a pasted page would only slow the search

/** Whether adding, dropping, changing or swapping a letter after the first turns `a` into `b`. */
function isSlip(a, b) {
  if (a[0] !== b[0] || Math.abs(a.length - b.length) > 1) return false;
  let n = 0;
  while (n < a.length && a[n] === b[n]) n++;
  const same = (i, j) => a.slice(n + i) === b.slice(n + j);
  const swapped = a[n] === b[n + 1] && a[n + 1] === b[n] && same(2, 2);
  return same(1, 0) || same(0, 1) || same(1, 1) || swapped;
}

/** The book's commonest word that an unknown word begins, or else is a slip for. */
function correct({ keywords, table }, word, isLast) {
  const [term] = termsOf(word);
  const typed = word.toLowerCase();
  const isEnglish = table.ids.has(typed);
  if (!term || keywords.share(term) || typed.length < 3) return word;
  const commonest = (fits) =>
    [...keywords.counts].filter(([known]) => fits(known.toLowerCase()))
      .sort((a, b) => b[1] - a[1])[0]?.[0];
  return isLast && commonest((known) => known.startsWith(typed)) ||
    !isEnglish && typed.length > 4 && commonest((known) => isSlip(typed, known)) || word;
}

export function readQuery(library, query) {
  const typed = query.slice(0, LONGEST).normalize("NFKC").trim();
  const { english, entry } = translate(library.glossary, typed);
  const text = english.replace(
    WORD,
    (word, at) => correct(library, word, at + word.length === english.length),
  );
  // A name from code is looked for whole, since `EmbeddingBag` is not about bags.
  const wanted = words(text).flatMap((word) => {
    const [whole, ...parts] = termsOf(word);
    if (!whole) return [];
    if (parts.length && !library.keywords.share(whole)) {
      return isName(word) ? [whole, ...parts] : parts;
    }
    return isName(word) ? [whole] : [whole, ...parts];
  });
  return {
    text,
    isChanged: text !== typed,
    terms: [...new Set(wanted)],
    unknown: [...new Set(words(text))].filter((word) =>
      termsOf(word).length && !termsOf(word).some((term) => library.keywords.share(term))
    ),
    entry: entry ?? entryFor(library.glossary, text),
  };
}

/** The glossary's entry for a query such as "RoPE" or "what is an embedding?". */
function entryFor(glossary, text) {
  const key = (name) =>
    words(name).filter((word) => terms(word).length).join("").toLowerCase().replace(/-|s$/g, "");
  const wanted = key(text);
  return glossary.find(({ names }) => names.some((name) => key(name) === wanted));
}
