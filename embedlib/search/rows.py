"""The layout of the stored table, and the rows that documents become."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
from torch import Tensor

from embedlib.search.documents import Document, tags

ROWS_AT_ONCE = 1024
_KEY = {"lance-schema:unenforced-primary-key": "true"}
# A row is one chunk. A blank text has one row, whose "text" is empty.
TEXT_COLUMNS = pa.schema(
    [
        pa.field("id", pa.string(), nullable=False, metadata=_KEY),
        pa.field("chunk", pa.int32(), nullable=False, metadata=_KEY),
        ("id_is_integer", pa.bool_()),
        ("text", pa.string()),
        ("document", pa.large_string()),  # the whole text, in chunk 0 alone
        ("metadata", pa.json_()),
        ("tags", pa.string()),  # the metadata again, as filters match it
    ]
)


def table_schema(dimensions: int) -> pa.Schema:
    vector = pa.field("vector", pa.list_(pa.float32(), dimensions))
    return TEXT_COLUMNS.append(vector)


def chunk_rows(document: Document, chunks: Iterable[str]) -> list[Any]:
    """Make a document's rows, without their vectors."""
    shared = {
        "id": str(document.id),
        "id_is_integer": isinstance(document.id, int),
        "metadata": json.dumps(document.metadata),
        "tags": "".join(tags(document.metadata)),
    }
    texts = list(chunks) or [""]
    rows = [shared | {"chunk": n, "text": t} for n, t in enumerate(texts)]
    rows[0]["document"] = document.text
    return rows


def in_batches(
    rows: Iterable[dict[str, Any]], schema: pa.Schema = TEXT_COLUMNS
) -> Iterator[pa.RecordBatch]:
    rows = iter(rows)
    while some := list(islice(rows, ROWS_AT_ONCE)):
        yield pa.RecordBatch.from_pylist(some, schema=schema)


def with_vectors(batch: pa.RecordBatch, vectors: Tensor) -> pa.RecordBatch:
    values = vectors.numpy().ravel()
    column = pa.FixedSizeListArray.from_arrays(values, vectors.shape[1])
    return batch.append_column("vector", column)


@contextmanager
def on_disk(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema
) -> Iterator[pa.RecordBatchReader]:
    """Finish making these batches in a temporary file, and then read them."""
    with TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        file.seek(0)
        yield pa.ipc.open_stream(file)
