"""Keep an index's rows in LanceDB, so that every change is one commit.

Filters are built as LanceDB's expressions and never as SQL, so a user's IDs
and values cannot be read as code.
"""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from functools import reduce
from itertools import chain
from operator import and_
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa
from filelock import FileLock
from lancedb.expr import col
from lancedb.index import FTS
from lancedb.query import MatchQuery
from torch import Tensor

from embedlib.search.documents import Document, Id, given_id
from embedlib.search.rows import in_batches, table_schema

TABLE = "chunks"
FORMAT = "embedlib.text_index"
VERSION = 1
ROWS_IN_A_FILE = 16_384  # compaction leaves a file of this size as it is
SPARE_FILES = 32
_HIT_COLUMNS = ["id", "id_is_integer", "chunk", "text", "metadata"]


class Store:
    """The table of one index, in a local folder or at an address."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._is_local = "://" not in os.fspath(folder)
        if self._is_local:
            folder = Path(folder).expanduser().absolute()
            if folder.exists() and not folder.is_dir():
                raise NotADirectoryError(f"{folder} is a file, not a folder.")
        self.location = str(folder)
        self.table: Any = None

    def open(self) -> dict[str, Any] | None:
        """Return the index's settings, or None if there is no index."""
        if self._is_local and not os.path.isdir(self.location):
            return None
        database = self._connect()
        if TABLE not in database.list_tables().tables:
            return None
        with self._lock():  # another process may be creating it
            try:
                self.table = database.open_table(TABLE)
            except ValueError:  # its creation was interrupted
                return None
        return self._read_settings()

    def create(self, settings: dict[str, Any], dimensions: int) -> Any:
        """Make the table, unless another process has. Return its settings."""
        stored = json.dumps({"version": VERSION, **settings})
        schema = table_schema(dimensions).with_metadata({FORMAT: stored})
        database = self._connect()
        with self._lock():
            with suppress(ValueError):  # it exists
                database.create_table(TABLE, schema=schema)
            self.table = database.open_table(TABLE)
            self._index_keywords()
        return self._read_settings()

    def replace(
        self, rows: pa.RecordBatchReader, counts: dict[str, int]
    ) -> None:
        """Write documents, given how many rows each ID now has."""
        with self._lock():
            self._index_keywords()
            has_id = col("id").isin(list(counts))
            merge = self.table.merge_insert(["id", "chunk"])
            merge = merge.when_matched_update_all()
            merge = merge.when_not_matched_insert_all()
            # A document that shrinks has rows left over. A merge can delete
            # them, but it then holds the whole table in memory. Under a lock
            # it is safe to find them first, and overwrite them with blanks.
            blanks = []
            if self._is_local:
                blanks = self._blank_rows(has_id, counts)
            else:
                merge = merge.when_not_matched_by_source_delete(has_id)
            batches = chain(rows, in_batches(blanks, rows.schema))
            merge.execute(
                pa.RecordBatchReader.from_batches(rows.schema, batches)
            )
            if blanks:
                self.table.delete("chunk > 0 AND text = ''")
            self._optimize_if_due()

    def remove(self, ids: list[str]) -> None:
        with self._lock():
            self.table.delete(col("id").isin(ids))

    def count(self) -> int:
        return int(self.table.count_rows("chunk = 0"))

    def contains(self, id: str) -> bool:
        query = self.table.search().where(col("id") == id).select(["id"])
        return bool(query.limit(1).to_list())

    def ids(self) -> Iterator[Id]:
        return map(given_id, self._first_chunks("id", "id_is_integer"))

    def documents(self) -> Iterator[Document]:
        columns = "id", "id_is_integer", "document", "metadata"
        for row in self._first_chunks(*columns):
            metadata = json.loads(row["metadata"])
            yield Document(given_id(row), row["document"], metadata)

    def nearest(
        self, vector: Tensor, tags: list[str], limit: int
    ) -> list[Any]:
        """Find the chunks with the largest dot product, best first."""
        query = self.table.search(vector.numpy(), vector_column_name="vector")
        # With a quantized index, refining makes the scores exact.
        query = query.distance_type("dot").refine_factor(1)
        rows = _run(query.select([*_HIT_COLUMNS, "_distance"]), tags, limit)
        return [row | {"score": 1 - row["_distance"]} for row in rows]

    def matching(self, text: str, tags: list[str], limit: int) -> list[Any]:
        """Find the chunks with the largest BM25 score, best first."""
        if not self.table.count_rows():  # it may have no keyword index yet
            return []
        # In a plain string, LanceDB would read quotes as a phrase.
        query = self.table.search(MatchQuery(text, "text"))
        rows = _run(query.select([*_HIT_COLUMNS, "_score"]), tags, limit)
        return [row | {"score": row["_score"]} for row in rows]

    def _first_chunks(self, *columns: str) -> Iterator[dict[str, Any]]:
        query = self.table.search().where("chunk = 0").select(list(columns))
        for batch in query.limit(None).to_batches(256):
            yield from batch.to_pylist()

    def _connect(self) -> Any:
        always = timedelta(0)  # look for other writers' changes at every read
        return lancedb.connect(self.location, read_consistency_interval=always)

    def _lock(self) -> AbstractContextManager[Any]:
        """Make writers take turns. The system frees a dead process's lock."""
        if not self._is_local or not os.access(self.location, os.W_OK):
            return nullcontext()
        return FileLock(Path(self.location, f"{TABLE}.lock"))

    def _read_settings(self) -> dict[str, Any]:
        stored = (self.table.schema.metadata or {}).get(FORMAT.encode())
        if stored is None:
            raise ValueError(
                f"{self.location} has a table {TABLE!r} that is not a "
                "TextIndex's. Choose another folder."
            )
        settings: dict[str, Any] = json.loads(stored)
        if (version := settings.pop("version")) != VERSION:
            raise ValueError(
                f"the index in {self.location} has format version {version}, "
                f"and this embedlib reads version {VERSION}. Upgrade embedlib."
            )
        return settings

    def _keyword_index(self) -> Any:
        indices = self.table.list_indices()
        return next((i for i in indices if i.index_type == "FTS"), None)

    def _index_keywords(self) -> None:
        if self._keyword_index() is None:
            # ICU finds words in languages that put no spaces between them.
            config = FTS(base_tokenizer="icu", max_token_length=None)
            self.table.create_index("text", config=config)

    def _blank_rows(self, has_id: Any, counts: dict[str, int]) -> list[Any]:
        query = self.table.search().where(has_id & (col("chunk") > 0))
        vector = [0.0] * self.table.schema.field("vector").type.list_size
        return [
            row | {"text": "", "vector": vector}
            for batch in query.select(["id", "chunk"]).limit(None).to_batches()
            for row in batch.to_pylist()
            if row["chunk"] >= counts[row["id"]]
        ]

    def _optimize_if_due(self) -> None:
        """Merge small files and index new rows, once they slow a search."""
        keywords = self.table.index_stats(self._keyword_index().name)
        files = self.table.stats()["fragment_stats"]["num_fragments"]
        indexed, new = keywords.num_indexed_rows, keywords.num_unindexed_rows
        is_behind = new > min(indexed / 10, 1000)
        if is_behind or files > SPARE_FILES + 2 * indexed // ROWS_IN_A_FILE:
            options = {"target_rows_per_fragment": ROWS_IN_A_FILE}
            self.table.optimize(compaction_options=options)


def _run(query: Any, tags: list[str], limit: int) -> list[Any]:
    if tags:
        conditions = (col("tags").contains(tag) for tag in tags)
        query = query.where(reduce(and_, conditions), prefilter=True)
    return list(query.limit(limit).to_list())
