// Turn a text into the terms that keyword search compares. `Stemmer` is Sphinx's Porter stemmer.

/** A word, or several that are joined as in `padding_idx` and "t-SNE". */
export const WORD = /[\p{sc=Latin}\d]+(?:[-_][\p{sc=Latin}\d]+)*/gu;
const JOINT = /[-_]|(?<=[a-z]{2})(?=[A-Z][a-z])/;
const STOP_WORDS = new Set(
  `a about actually all also am an and any are aren as at be because been being between but by
  can could d did didn difference differences do does doesn doing don dont each exactly explain
  for from get gets had has have how i if in instead into is isn it its just ll m me might much
  must my need of on or our please rather re really s should so some someone something t tell
  than that the their them then there these they this those to us ve versus vs want was way we
  were what whats when where whether which while who why will with won work works would you your`
    .split(/\s+/),
);
const AMERICAN = [
  [/(?<=..[iy])s(?=(e|es|ed|ing|ers?|ations?)$)/, "z"],
  [/(?<=...)our/, "or"],
  [/(?<=..t)re(?=[sd]?$)|(?<=cent)r(?=ing$)/, "er"],
];

export const isName = (word) => /_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}/.test(word);

function stem(word) {
  const stemmer = stem.stemmer ??= new Stemmer();
  const american = AMERICAN.reduce((text, rule) => text.replace(...rule), word);
  // One pass takes "embedding" to "embed", but "embed" to "emb".
  return stemmer.stemWord(stemmer.stemWord(american));
}

const remembered = new Map();

/** A compound gives itself first, as one word, and then its parts. A stop word gives nothing. */
export function termsOf(word) {
  let found = remembered.get(word);
  if (!found) {
    const parts = word.split(JOINT).map((part) => part.toLowerCase());
    const forms = parts.length > 1 ? [parts.join(""), ...parts] : parts;
    remembered.set(word, found = forms.filter((form) => !STOP_WORDS.has(form)).map(stem));
  }
  return found;
}

/** Nobody types √, so it counts as the words that people do type for it. */
export const words = (text) => text.replaceAll("√", " square root sqrt ").match(WORD) ?? [];
export const terms = (text) => words(text).flatMap(termsOf);
