// BM25F: BM25 in which a word counts for more in a heading than in the text, and for less in code.
import { termsOf, words } from "./words.js";

const WEIGHTS = { title: 3.3, parent: 0.7, chapter: 0.7, glossary: 1, bold: 1.2 };
const LONG_WEIGHTS = { text: 0.7, code: 0.2 }; // these count for less in a longer section
const B = 0.65;
const USUAL_LENGTH = 1100; // characters

export class Keywords {
  /** For each term, its weighted count in each section that has it. */
  postings = new Map();
  /** The weighted count of each word, as it is written, in the whole book. */
  counts = new Map();
  size = 0;

  /** Adds the next section, given as a text for each of the fields above. */
  add(fields) {
    const length = 1 - B + B * fields.text.length / USUAL_LENGTH;
    const own = new Map();
    for (const [field, text] of Object.entries(fields)) {
      const weight = WEIGHTS[field] ?? LONG_WEIGHTS[field] / length;
      for (const word of words(text)) own.set(word, (own.get(word) ?? 0) + weight);
    }
    for (const [word, weight] of own) {
      this.counts.set(word, (this.counts.get(word) ?? 0) + weight);
      for (const term of termsOf(word)) {
        let sections = this.postings.get(term);
        if (!sections) this.postings.set(term, sections = new Map());
        sections.set(this.size, (sections.get(this.size) ?? 0) + weight);
      }
    }
    this.size++;
  }

  /** The share of the sections that have this term. */
  share(term) {
    return (this.postings.get(term)?.size ?? 0) / this.size;
  }

  /** The sum of these terms' inverse document frequencies. */
  rarity(terms) {
    const half = 0.5 / this.size;
    return terms.reduce((sum, term) => sum + Math.log((1 + half) / (this.share(term) + half)), 0);
  }

  /** Each section's score, as a share of the most that these terms could earn. */
  scores(terms) {
    const scores = new Float32Array(this.size);
    for (const term of terms) {
      const weight = this.rarity([term]) / this.rarity(terms);
      for (const [n, count] of this.postings.get(term) ?? []) {
        scores[n] += weight * count / (count + 1);
      }
    }
    return scores;
  }
}
