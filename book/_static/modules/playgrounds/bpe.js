// GPT-2's tokenizer, one merge at a time.
import { tensors } from "./stored.js";

const SPACE = String.raw`\p{White_Space}`;
const CHUNK = new RegExp(
  String.raw`'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^${SPACE}\p{L}\p{N}]+|` +
    `${SPACE}+(?![^${SPACE}])|${SPACE}+`,
  "gu",
);
const END = "<|endoftext|>"; // GPT-2's one special token, which has the last ID
const ESCAPES = { " ": "␣", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const UNSEEN = /[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;
const key = (left, right) => left * 65536 + right;

export async function loadTokenizer() {
  const { bytes, merges, hundredths } = await tensors("gpt2_tokens");
  const spellings = Array.from(bytes, (byte) => [byte]);
  const merged = new Map();
  for (let n = 0; n < merges.length; n += 2) {
    const [left, right] = merges.subarray(n, n + 2);
    merged.set(key(left, right), spellings.length);
    spellings.push([...spellings[left], ...spellings[right]]);
  }
  spellings.push([...new TextEncoder().encode(END)]);
  const columns = hundredths.length / spellings.length;
  const row = (id) =>
    Array.from(hundredths.slice(id * columns, (id + 1) * columns), (v) => v / 100);
  return { bytes, merges, merged, spellings, row };
}

/** The text's IDs as bytes, and after each merge that applies, with the ID that it `made`. */
export function stages({ bytes, merged, spellings }, text) {
  const encoder = new TextEncoder();
  const asBytes = (chunk) => Array.from(encoder.encode(chunk), (byte) => bytes.indexOf(byte));
  let chunks = text.split(END)
    .flatMap((part) => [[spellings.length - 1], ...(part.match(CHUNK) ?? []).map(asBytes)])
    .slice(1);
  const found = [{ ids: chunks.flat() }];
  while (true) {
    // An earlier merge made a lower ID.
    const made = Math.min(
      ...chunks.flatMap((ids) =>
        ids.slice(1).map((id, n) => merged.get(key(ids[n], id)) ?? Infinity)
      ),
    );
    if (made === Infinity) return found;
    chunks = chunks.map((ids) => {
      const next = [];
      for (const id of ids) {
        if (merged.get(key(next.at(-1), id)) === made) next[next.length - 1] = made;
        else next.push(id);
      }
      return next;
    });
    found.push({ ids: chunks.flat(), made });
  }
}

const hex = (number, digits) => number.toString(16).toUpperCase().padStart(digits, "0");
const marked = (unseen) => ESCAPES[unseen] ?? `‹U+${hex(unseen.codePointAt(0), 4)}›`;

/** A token as text, with a mark for what has no ink; or its bytes, if it is part of a character. */
export function spelled({ spellings }, id) {
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    return decoder.decode(new Uint8Array(spellings[id])).replace(UNSEEN, marked);
  } catch {
    return `‹${spellings[id].map((byte) => hex(byte, 2)).join(" ")}›`;
  }
}
