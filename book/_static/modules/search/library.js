// Load the sections that book/_ext/search.py wrote, and index them by keywords and by meaning.
import { encode } from "../playgrounds/encoder.js";
import { fetched, once } from "../playgrounds/stored.js";
import { loadTable } from "../playgrounds/table.js";
import { Keywords } from "./keywords.js";
import { terms } from "./words.js";

const loadEncoder = once(() => loadTable("static_encoder"));
const loadBook = once(async () => {
  const { body } = await fetched("sections.gzip");
  const book = await new Response(body.pipeThrough(new DecompressionStream("gzip"))).json();
  const keywords = new Keywords();
  for (const entry of book.glossary) {
    // A definition may begin with the term's short name, as in "RoPE: rotating each query".
    entry.names = [entry.name, ...entry.means.match(/^\S+(?=: )/) ?? []];
    entry.terms = entry.names.map((name) => [...new Set(terms(name))]);
  }
  await gently(book.sections, (section) => {
    const { title, parent, chapter, chunks, bold, code, url } = section;
    section.entries = book.glossary.filter((entry) => entry.url === url);
    keywords.add({
      title,
      parent,
      chapter,
      glossary: section.entries.map(({ name, means }) => `${name} ${means}`).join(" "),
      bold: bold.join(" "),
      text: chunks.join(" "),
      code: code.join(" "),
    });
  });
  return { ...book, keywords };
});

/** Works through a long list, pausing now and then so that the reader can go on typing. */
async function gently(items, work) {
  let began = performance.now();
  for (const item of items) {
    work(item);
    if (performance.now() - began < 40) continue;
    // Unlike a timer, a message is not delayed while the page is in a background tab.
    const { port1, port2 } = new MessageChannel();
    await new Promise((resume) => {
      port1.onmessage = resume;
      port2.postMessage(null);
    });
    port1.close();
    began = performance.now();
  }
}

export const loadLibrary = once(async () => {
  const [book, table] = await Promise.all([loadBook(), loadEncoder()]);
  await gently(book.sections, (section) => {
    const { title, parent, chapter, chunks } = section;
    section.headingVector = encode(table, `${title} ${parent} ${chapter}`);
    section.textVector = encode(table, `${title} ${chunks.join(" ")}`);
  });
  return { ...book, table };
});
