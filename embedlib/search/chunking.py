"""Cut a text into overlapping chunks that an encoder can read whole."""

import re
from collections.abc import Callable, Iterator

TokenStarts = Callable[[str], list[int]]  # where each token of a text starts

CHARACTERS_PER_TOKEN = 8  # more than ordinary text has in any language
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？][」』）]*|\n\s*")
_WORD_END = re.compile(r"\s+|[、，]")


def chunk_text(
    text: str,
    token_starts: TokenStarts,
    size: int,
    max_characters: int | None = None,
) -> Iterator[str]:
    """Yield chunks of at most ``size`` tokens that together cover the text.

    A chunk ends with a sentence if one ends in its second half, and otherwise
    with a word or a token. The next chunk repeats up to an eighth of it. Only
    a window of the text is tokenized at a time, however long the text is.
    """
    window = size * CHARACTERS_PER_TOKEN
    window = max(1, min(window, max_characters or window))
    start = 0
    while start < len(text):
        chunk = text[start : start + window]
        starts = token_starts(chunk)
        is_last = start + window >= len(text) and len(starts) <= size
        if not is_last:
            chunk, starts = _shorten(chunk, starts, token_starts, size)
        if chunk.strip():
            yield chunk
        if is_last:
            return
        start += _next_start(chunk, starts)


def _shorten(
    chunk: str, starts: list[int], token_starts: TokenStarts, size: int
) -> tuple[str, list[int]]:
    """Cut at a boundary, and count again: a cut can change the tokens."""
    while len(chunk) > 1:
        limit = len(chunk)
        if len(starts) > size:
            limit = max(1, min(starts[size], len(chunk) - 1))
        chunk = chunk[: max(_boundaries(chunk, limit // 2, limit) or [limit])]
        starts = token_starts(chunk)
        if len(starts) <= size:
            break
    return chunk, starts


def _next_start(chunk: str, starts: list[int]) -> int:
    """Find where, near the end of this chunk, the next one begins."""
    overlap = len(starts) // 8
    if not overlap:
        return len(chunk)
    earliest = max(1, starts[-overlap])
    end = len(chunk.rstrip())
    return min(_boundaries(chunk, earliest, end - 1) or [earliest])


def _boundaries(text: str, first: int, last: int) -> list[int]:
    """List the ends of sentences in this range, or else the ends of words."""
    for pattern in (_SENTENCE_END, _WORD_END):
        ends = [match.end() for match in pattern.finditer(text)]
        if found := [end for end in ends if first <= end <= last]:
            return found
    return []
