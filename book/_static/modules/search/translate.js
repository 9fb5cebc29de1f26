// Put the Japanese and Chinese terms of a query into English, by way of the glossary.

const CJK = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
const KATAKANA = /\p{sc=Katakana}/u;

/** Evens out spellings: エンコーダー and エンコーダ, or "L2 正则化" and "L2正则化". */
function plain(text) {
  return text.replace(/[ー・]|(?<=[^ -~]) | (?=[^ -~])/g, "");
}

/** A name as short as 值 or キー is more likely to be a part of some other word. */
function standsAlone(name, before, after) {
  if (!before && !after) return true;
  if (/^\p{sc=Katakana}{1,2}$/u.test(name)) return !KATAKANA.test(before + after);
  return name.length > 1;
}

/** The query in English, and the glossary's entry if the query is just one of its translations. */
export function translate(glossary, query) {
  if (!CJK.test(query)) return { english: query };
  const names = glossary.flatMap((entry) =>
    entry.translations.filter((name) => CJK.test(name))
      .map((name) => ({ name: plain(name).toLowerCase(), entry }))
  ).sort((a, b) => b.name.length - a.name.length);

  const text = plain(query);
  const found = [];
  let english = "";
  for (let at = 0; at < text.length;) {
    const longest = names.find(({ name }) =>
      text.slice(at, at + name.length).toLowerCase() === name &&
      standsAlone(name, text.charAt(at - 1), text.charAt(at + name.length))
    );
    if (longest) found.push(longest);
    english += longest ? ` ${longest.entry.name} ` : text[at].replace(/[^ -~]/, " ");
    at += longest?.name.length ?? 1;
  }
  if (!english.trim() && text.length > 1) {
    // The reader may have typed only the beginning of a term.
    english = names.findLast(({ name }) => name.startsWith(text))?.entry.name ?? "";
  }
  english = english.replace(/[\s?!]+/g, " ").trim();
  return { english, entry: found.find(({ entry }) => entry.name === english)?.entry };
}
