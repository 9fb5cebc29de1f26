// Mark whole words in a part of a page.
import { element } from "../dom.js";

const LEFT_ALONE = ".math, mjx-container, svg, script, style, form, .cell_output, .headerlink";

export function mark(root, words) {
  const plain = words.filter((word) => /^[\p{L}\d_-]+$/u.test(word));
  if (!plain.length) return;
  const choices = plain.toSorted((a, b) => b.length - a.length).join("|");
  const pattern = new RegExp(`(?<![\\p{L}\\d_])(${choices})(?![\\p{L}\\d_])`, "iu");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const parts = text.data.split(pattern);
    if (parts.length === 1 || text.parentElement.closest(LEFT_ALONE)) continue;
    // With this class, the theme colours a mark, and Sphinx takes it away on Escape.
    text.replaceWith(
      ...parts.map((part, n) => n % 2 ? element("span", { className: "highlighted" }, part) : part),
    );
  }
}

/** Marks the words that a result's link names, in the section that it opens. */
export function markSection() {
  const address = new URL(location.href);
  const words = address.searchParams.get("mark").split(" ");
  const target = document.getElementById(address.hash.slice(1)) ??
    document.querySelector("article h1");
  for (const part of target?.closest("section, dl")?.children ?? []) {
    if (!part.matches("section")) mark(part, words);
  }
  address.searchParams.delete("mark"); // so that the reader copies a clean address
  history.replaceState(null, "", address);
}
