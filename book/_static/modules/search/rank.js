// Fuse keyword search and semantic search into one ranking of the sections.
import { encode } from "../playgrounds/encoder.js";
import { dot } from "../playgrounds/table.js";
import { isName, terms, words } from "./words.js";

// The questions in tests/book/questions/ measure any change to these numbers.
const WEIGHTS = { keywords: 1.5, text: 0.5, heading: 0.35, glossary: 0.3, page: 0.45, first: 0.3 };
const HANDICAPS = { opening: 0, lesson: 0, review: 0.6, api: 1 };
const SOFTNESS = 0.2; // of the maximum that gives a page the score of its best sections
const RELEVANT = 0.55; // a section with less evidence is listed only if it has every term
const BEHIND = 1; // and a section that is this far behind the best is never listed

/** Whether the query names this entry of the API, rather than using a word such as "vectors". */
function names(query, { kind, title }) {
  if (kind !== "api") return false;
  const written = query.text.match(/\w+(\.\w+)*/g) ?? [];
  return written.some((word) => {
    const name = word.replace(/^embedlib\./, "");
    if (isName(title) || title.includes(".")) return name.toLowerCase() === title.toLowerCase();
    return name === title && (written.length === 1 || name !== word);
  });
}

/** The share of the query that is a term which the glossary says this section explains. */
function explained(keywords, { entries }, asked) {
  const within = entries.flatMap((entry) => entry.terms)
    .filter((some) => some.length && some.every((term) => asked.includes(term)));
  return Math.max(0, ...within.map((some) => keywords.rarity(some) / keywords.rarity(asked)));
}

/** A name from code is taught where the book's prose first mentions it. */
function firstToMention({ sections, keywords }, term) {
  return [...keywords.postings.get(term).keys()].map((n) => sections[n])
    .find(({ kind, chunks }) => kind === "lesson" && terms(chunks.join(" ")).includes(term));
}

/** The sections that are relevant to the query, with the best first. */
export function rank(library, query) {
  const { sections, keywords, table } = library;
  const known = query.terms.filter((term) => keywords.share(term));
  if (!known.length) return [];
  // The tokens of a name from code say little about what it does.
  const isCode = words(query.text).every(isName);
  const vector = encode(table, isCode ? "" : query.text);
  const first = isCode && firstToMention(library, known[0]);
  const matches = keywords.scores(known);

  const pages = new Map();
  const scored = sections.map((section, n) => {
    const isEntry = section.url === query.entry?.url;
    const evidence = WEIGHTS.keywords * matches[n] +
      WEIGHTS.text * dot(vector, section.textVector) +
      WEIGHTS.heading * dot(vector, section.headingVector) +
      WEIGHTS.glossary * explained(keywords, section, known) +
      WEIGHTS.first * (section === first || isEntry);
    const score = evidence - HANDICAPS[section.kind];
    const [page] = section.url.split("#");
    pages.set(page, (pages.get(page) ?? 0) + Math.exp(score / SOFTNESS));
    const lead = 2 * names(query, section) + isEntry;
    // Each word that the book never uses is a sign that the question is about something else.
    const isRelevant = evidence * known.length / query.terms.length >= RELEVANT ||
      query.terms.every((term) => keywords.postings.get(term)?.has(n));
    return { section, page, score, lead, isRelevant };
  });

  // An answer is likelier to be in a chapter whose other sections match too.
  for (const each of scored) each.score += WEIGHTS.page * SOFTNESS * Math.log(pages.get(each.page));
  const best = Math.max(...scored.map(({ score }) => score));
  return scored.filter(({ score, lead, isRelevant }) => lead || isRelevant && score > best - BEHIND)
    .sort((a, b) => b.lead - a.lead || b.score - a.score)
    .map(({ section }) => section);
}
