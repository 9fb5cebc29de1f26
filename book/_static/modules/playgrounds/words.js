// Find a typed word in a table, or say what to try in its place.
const LONGEST = 30; // characters that a message repeats

export function quoted(text) {
  const letters = [...text];
  return `“${letters.slice(0, LONGEST).join("")}${letters.length > LONGEST ? "…" : ""}”`;
}

/** How many letters must be added, dropped, changed or swapped to make one word the other. */
function edits(a, b) {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const [above, row] = [rows[i - 1], rows[i] = [i]];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] !== b[j - 1]));
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      if (isSwap) row[j] = Math.min(row[j], rows[i - 2][j - 2] + 1);
    }
  }
  return rows[a.length][b.length];
}

/** Its singular, the words that it may be a slip for, and those that begin with it. */
function suggestions({ tokens }, plain) {
  if (!/^[a-z]{2}/.test(plain)) return [];
  const singulars = [plain.replace(/ies$/, "y"), plain.replace(/['’]?s$/, ""), plain.slice(0, -2)];
  const allowed = plain.length > 7 ? 2 : 1;
  const distance = (word) => {
    if (plain.endsWith("s") && singulars.includes(word)) return 0;
    const count = Math.abs(word.length - plain.length) > allowed ? Infinity : edits(plain, word);
    return count <= allowed ? count : word.startsWith(plain) ? allowed + 1 : Infinity;
  };
  return tokens.map((token) => [token, distance(token.toLowerCase())])
    .filter(([, far]) => far < Infinity)
    .sort((a, b) => a[1] - b[1])
    .slice(0, 3)
    .map(([token]) => token);
}

function advice(table, typed, plain) {
  const size = table.tokens.length.toLocaleString("en");
  const missing = `${quoted(typed)} is not among this playground's ${size} English words.`;
  if (typed.includes("-")) return `${missing} To subtract, put spaces around the minus.`;
  const close = suggestions(table, plain).join(", ");
  return `${missing} ${close ? `Try: ${close}.` : "Try a common one, such as “music”."}`;
}

/**
 * The table's `word`, which may differ in capitals, accents and hyphens, with a `note` if so.
 * If there is none, `advice()` says what to try.
 */
export function lookUp(table, typed) {
  const plain = typed.normalize("NFD").replace(/[\u0300-\u036f-]/g, "").toLowerCase();
  if (table.ids.has(typed)) {
    const hasTwin = plain !== typed && table.ids.has(plain);
    return { word: typed, note: hasTwin ? `“${typed}” and “${plain}” are different rows.` : null };
  }
  const word = table.ids.has(plain)
    ? plain
    : table.tokens.find((token) => token.length === plain.length && token.toLowerCase() === plain);
  if (!word) return { advice: () => advice(table, typed, plain) };
  // "Queens" is a borough, so someone who typed "queens" may be better served by "queen".
  const singular = plain.replace(/s$/, "");
  const other = word !== plain && table.ids.has(singular) ? ` Try “${singular}” too.` : "";
  return { word, note: `“${word}” stands in for ${quoted(typed)}.${other}` };
}
