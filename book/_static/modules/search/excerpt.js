// Choose what a result shows of its section, and which words to mark there.
import { terms, termsOf, words } from "./words.js";

const COMMON = 0.25; // marking a word that more of the sections have would only distract
const LONG_ENOUGH = 140; // characters

export function excerpt({ keywords }, query, { title, chunks, code }) {
  const known = query.terms.filter((term) => keywords.share(term));
  const rare = known.filter((term) => keywords.share(term) < COMMON);
  const telling = rare.length ? rare : known;
  const sentences = chunks.flatMap((chunk) => chunk.split(/(?<=[.?]) (?=\p{Lu})/u));
  const passages = [...sentences, ...code];

  const marked = new Set();
  for (const word of words([title, ...passages].join(" "))) {
    // Of "skip-gram" this marks either the whole or a part, whichever the query has.
    const forms = telling.includes(termsOf(word)[0]) ? [word] : word.split("-");
    for (const form of forms) {
      if (telling.includes(termsOf(form)[0])) marked.add(form.toLowerCase());
    }
  }

  const scores = passages.map((passage) => {
    const own = terms(passage);
    return keywords.rarity(telling.filter((term) => own.includes(term)));
  });
  const most = Math.max(...scores);
  // A line of code is shown only when no sentence has any of the words.
  const inProse = scores.slice(0, sentences.length);
  const best = Math.max(...inProse) || !most
    ? inProse.indexOf(Math.max(...inProse))
    : scores.indexOf(most);
  const isCode = best >= sentences.length;
  let text = passages[best];
  for (let n = best + 1; n < sentences.length && text.length < LONG_ENOUGH; n++) {
    text += ` ${sentences[n]}`;
  }
  return { text, isCode, marked: [...marked] };
}
