"""Turn rankings of chunks into one ranking of documents."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]  # a chunk's "id", "chunk", "text" and "score"

MIN_DEPTH = 200  # how many chunks each search proposes for fusion
DENSE_WEIGHT = 0.7


@dataclass(frozen=True)
class Hit:
    """A document that a search found.

    Attributes:
        id: Its ID, as a string or an integer, whichever it was given as.
        score: Higher is better. It is the model's similarity in a dense
            search, BM25 in a keyword search, and from 0 to 1 in a hybrid one.
        passage: Its best chunk, which is the whole text of a short document.
        metadata: The dict that it was added with.
    """

    id: str | int
    score: float
    passage: str
    metadata: dict[str, Any]


def candidates(
    search: Callable[[int], list[Row]], k: int, depth: int
) -> list[Row]:
    """Ask for more chunks until they come from ``k`` documents, or run out."""
    while True:
        found = search(depth)
        rows = [row for row in found if row["text"]]
        if len(found) < depth or len({row["id"] for row in rows}) >= k:
            return rows
        depth *= 4


def fuse(dense: list[Row], keyword: list[Row]) -> list[Row]:
    """Add the two searches' scores, after scaling each from 0 to 1.

    Fusing by rank would forget how large a lead was. In a small collection,
    any chunk that shares a word with the query would then beat the chunk that
    answers it in other words.
    """
    fused: dict[tuple[str, int], Row] = {}
    for rows, weight in [(dense, DENSE_WEIGHT), (keyword, 1 - DENSE_WEIGHT)]:
        # A search's lowest score becomes 0, as for a chunk that it left out.
        # But a keyword search that returned every match is scaled from 0.
        low = min((row["score"] for row in rows), default=0.0)
        if rows is keyword and len(rows) < MIN_DEPTH:
            low = 0.0
        spread = max((row["score"] for row in rows), default=low) - low
        for row in rows:
            entry = fused.setdefault(
                (row["id"], row["chunk"]), row | {"score": 0.0}
            )
            entry["score"] += weight * (
                (row["score"] - low) / spread if spread else 1
            )
    return list(fused.values())


def best_of_each(rows: list[Row], k: int) -> list[Row]:
    """Return the best chunk of each of the ``k`` best documents."""
    best: dict[str, Row] = {}
    for row in sorted(rows, key=lambda r: (-r["score"], r["id"], r["chunk"])):
        best.setdefault(row["id"], row)
    return list(best.values())[:k]
