"""Chunk and embed any number of documents, before the index is touched."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from embedlib._progress import progress_bar
from embedlib.search import rows
from embedlib.search.chunking import chunk_text
from embedlib.search.documents import Document
from embedlib.search.fingerprint import Fingerprint
from embedlib.search.models import TextModel


@contextmanager
def embedded_rows(
    documents: Iterable[Document],
    total: int | None,
    model: TextModel,
    fingerprint: Fingerprint,
    chunk_size: int,
) -> Iterator[tuple[pa.RecordBatchReader, dict[str, int]]]:
    """Yield a reader of the finished rows, and how many rows each ID has.

    Every document is read before any is embedded, so that a fault in the last
    one is not found an hour late. Both steps write to disk, to spare memory.
    """
    counts: dict[str, int] = {}
    schema = rows.table_schema(fingerprint.dimensions)
    with progress_bar(
        True, "chunking", iterable=documents, total=total
    ) as bar:
        chunks = rows.in_batches(_chunk(bar, model, chunk_size, counts))
        with rows.on_disk(chunks, rows.TEXT_COLUMNS) as texts:
            batches = _embed(texts, sum(counts.values()), model, fingerprint)
            with rows.on_disk(batches, schema) as finished:
                yield finished, counts


def _chunk(
    documents: Iterable[Document],
    model: TextModel,
    size: int,
    counts: dict[str, int],
) -> Iterator[dict[str, Any]]:
    """Yield each chunk's row, and record each document in ``counts``."""
    size = int(max(1, min(size, model.max_tokens("document"))))
    window = model.max_characters("document")
    for document in documents:
        if str(document.id) in counts:
            raise ValueError(
                f"the ID {document.id!r} comes twice, so one text would be "
                "lost. Give each text its own ID."
            )
        chunks = chunk_text(document.text, model.token_starts, size, window)
        made = rows.chunk_rows(document, chunks)
        counts[str(document.id)] = len(made)
        yield from made


def _embed(
    batches: Iterable[pa.RecordBatch],
    total: int,
    model: TextModel,
    fingerprint: Fingerprint,
) -> Iterator[pa.RecordBatch]:
    with progress_bar(True, "embedding", total=total, unit=" chunks") as bar:
        for batch in batches:
            texts = batch["text"].to_pylist()
            vectors = fingerprint.embed(model, texts, "document")
            yield rows.with_vectors(batch, vectors)
            bar.update(len(texts))
