// List the sections that answer a query, as the reader types.
import { element } from "./dom.js";
import { excerpt } from "./search/excerpt.js";
import { loadLibrary } from "./search/library.js";
import { mark } from "./search/marks.js";
import { readQuery } from "./search/query.js";
import { rank } from "./search/rank.js";

const SHOWN = 12;
const field = document.querySelector(".bd-search-container input");
const status = document.querySelector("#search-status");
const list = document.querySelector("#search-results");

function result(library, query, section) {
  const { url, kind, title, parent, chapter } = section;
  const { text, isCode, marked } = excerpt(library, query, section);
  const href = new URL(url, location.href);
  if (marked.length) href.searchParams.set("mark", marked.join(" "));
  const path = [kind === "api" && "API", chapter, parent].filter((name) => name && name !== title);
  const passage = element("p", {}, isCode ? element("code", {}, text) : text);
  mark(passage, marked);
  const place = element("small", {}, path.join(" › "));
  return element("li", {}, element("a", { href }, title), place, passage);
}

function show(message, results = []) {
  status.textContent = message;
  list.replaceChildren(...results);
}

let library, latest;

async function search() {
  const typed = field.value.trim();
  const mine = latest = Symbol();
  if (!typed) return show("");
  if (!library) {
    show("Loading the search…");
    library = await loadLibrary().catch(console.error) ?? library;
    if (mine !== latest) return; // the reader has typed on
    if (!library) return show("The search did not load. Check your connection, and press Enter.");
  }
  const query = readQuery(library, typed);
  const found = rank(library, query).slice(0, SHOWN);
  const asked = `“${typed}”${query.isChanged && query.text ? `, read as “${query.text}”` : ""}`;
  // One unknown word in a long question matters little, but half of a query does.
  const isDoubtful = 2 * query.unknown.length >= query.terms.length;
  const lacking = isDoubtful ? query.unknown.map((word) => `“${word}”`).join(" or ") : "";
  show(
    found.length
      ? `Results for ${asked}.${lacking && ` No section mentions ${lacking}.`}`
      : `Nothing in the book matches ${asked}. Try other words, or a term from the glossary.`,
    found.map((section) => result(library, query, section)),
  );
}

function update() {
  search();
  history.replaceState(null, "", `?${new URLSearchParams({ q: field.value.trim() })}`);
}

field.value ||= new URLSearchParams(location.search).get("q") ?? "";
field.focus();
field.addEventListener("input", update);
field.form.addEventListener("submit", (event) => {
  event.preventDefault();
  update();
});
addEventListener("online", search);
search();
