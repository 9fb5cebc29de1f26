"""Search stored texts by meaning and by keywords."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import asdict
from functools import partial
from typing import Any

from torch import Tensor

from embedlib._checks import require_positive
from embedlib._progress import progress_bar
from embedlib.search import ranking
from embedlib.search.documents import (
    Document,
    Id,
    given_id,
    read_documents,
    read_filter,
    read_ids,
)
from embedlib.search.fingerprint import Fingerprint
from embedlib.search.models import TextModel
from embedlib.search.ranking import Hit
from embedlib.texts.extra import import_extra
from embedlib.texts.tokenizing import validate_texts

METHODS = ("hybrid", "dense", "keyword")
DEFAULT_CHUNK_SIZE = 256
MAX_QUERY_CHARACTERS = 20_000


class TextIndex:
    """Texts in a folder, to search by meaning and by keywords.

    The index remembers its encoder and refuses any other, since embeddings
    from two models cannot be compared. It cuts long texts into chunks, so that
    the encoder reads all of them. LanceDB stores and searches the chunks.
    ``len(index)``, ``id in index`` and ``list(index)`` work on the IDs.

    Args:
        folder: Where the index is, or is to be made. It may be an address
            in object storage, such as ``"s3://bucket/notes"``.
        encoder: A name on the Hugging Face Hub, a folder, a
            ``SentenceTransformer`` or a :class:`StaticEncoder`. With None, an
            existing index opens for whatever needs no embedding.
        query_prefix: Text to put before each query, such as ``"query: "``.
            By default, the model's own prompt.
        document_prefix: The same, for each chunk of a document.
        chunk_size: The most tokens in a chunk. A new index takes 256, or
            what the encoder reads if that is less.

    Raises:
        ValueError: The encoder, a prefix or ``chunk_size`` is not the one
            that the index was made with.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        encoder: Any,
        *,
        query_prefix: str | None = None,
        document_prefix: str | None = None,
        chunk_size: int | None = None,
    ) -> None:
        if chunk_size is not None:
            require_positive(chunk_size=chunk_size)
        store = import_extra("embedlib.search.store", "search")
        self._store = store.Store(folder)
        settings = self._store.open()
        self._model = None
        if encoder is not None:
            self._model = TextModel(
                encoder, {"query": query_prefix, "document": document_prefix}
            )
        if settings is None:
            settings = self._create(chunk_size)
        self._chunk_size: int = settings["chunk_size"]
        self._fingerprint = Fingerprint(**settings["encoder"])
        if self._model is not None:
            self._fingerprint.require_match(self._model)
        if chunk_size not in (None, self._chunk_size):
            raise ValueError(
                f"this index has chunk_size={self._chunk_size}, not "
                f"{chunk_size}. To change it, call reencoded()."
            )

    @property
    def table(self) -> Any:
        """LanceDB's table of chunks, for SQL and for approximate indexes."""
        return self._store.table

    def __len__(self) -> int:
        return int(self._store.count())

    def __contains__(self, id: Id) -> bool:
        return bool(self._store.contains(str(*read_ids([id]))))

    def __iter__(self) -> Iterator[Id]:
        yield from self._store.ids()

    def __repr__(self) -> str:
        return f"TextIndex({len(self):,} documents, {self._fingerprint.name})"

    def add(
        self,
        ids: Iterable[Id],
        texts: Iterable[str],
        metadata: Iterable[Mapping[str, Any]] | None = None,
    ) -> None:
        """Add documents, and replace those whose IDs are already there.

        All of them are checked before any is embedded. After an error or a
        crash, the index has either all of them or none.

        Args:
            ids: A string or an integer for each text. ``7`` and ``"7"`` are
                the same ID, and no ID may come twice in one call.
            texts: Strings of any length. A blank one is kept, but no search
                finds it.
            metadata: A dict for each text, of values that JSON can hold.
        """
        total = len(texts) if isinstance(texts, Sized) else None
        self._add(read_documents(ids, texts, metadata), total)

    def remove(self, ids: Iterable[Id]) -> None:
        """Remove documents. An ID that is not in the index is ignored."""
        if listed := [str(id) for id in read_ids(ids)]:
            self._store.remove(listed)

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        where: Mapping[str, Any] | None = None,
        method: str = "hybrid",
    ) -> list[Hit]:
        """Find the ``k`` best documents, each with its best passage.

        Args:
            query: Plain text, in which quotes and operators mean nothing.
            k: The most documents to return.
            where: Values that the metadata must have, such as
                ``{"lang": "ja"}``. The filter comes before the search.
            method: ``"dense"`` compares embeddings, ``"keyword"`` scores
                shared words by BM25, and ``"hybrid"`` adds the two.

        Raises:
            ValueError: The query is blank, or longer than the encoder reads.
        """
        [rows] = self._search({"query": query}, k, where, method)
        return [
            Hit(given_id(r), r["score"], r["text"], json.loads(r["metadata"]))
            for r in rows
        ]

    def run(
        self,
        queries: Mapping[Any, str],
        k: int = 100,
        *,
        where: Mapping[str, Any] | None = None,
        method: str = "hybrid",
    ) -> dict[Any, dict[Id, float]]:
        """Search for many queries, given as ``{query ID: text}``.

        Returns:
            ``{query ID: {document ID: score}}``, which is the run that
            :func:`evaluate_retrieval` takes.
        """
        if not isinstance(queries, Mapping):
            raise TypeError(
                "queries must be a dict from IDs to texts, got "
                f"{type(queries).__name__}. Try dict(enumerate(queries))."
            )
        named = {f"query {id!r}": text for id, text in queries.items()}
        found = self._search(named, k, where, method)
        bar = progress_bar(True, "searching", iterable=found, total=len(named))
        with bar:
            return {
                id: {given_id(row): row["score"] for row in rows}
                for id, rows in zip(queries, bar, strict=True)
            }

    def reencoded(
        self, folder: str | os.PathLike[str], encoder: Any, **options: Any
    ) -> "TextIndex":
        """Make a new index of the same documents, and leave this one as it is.

        Args:
            folder: Where to make it.
            encoder: Its encoder.
            **options: Its prefixes and ``chunk_size``, as for a new index.

        Raises:
            FileExistsError: That folder has an index with documents in it.
        """
        target = type(self._store)(folder)
        if target.open() is not None and target.count():
            raise FileExistsError(
                f"{target.location} already has an index. Choose a new folder."
            )
        index = TextIndex(folder, encoder, **options)
        index._add(self._store.documents(), len(self))
        return index

    def _create(self, chunk_size: int | None) -> Any:
        if self._model is None:
            raise FileNotFoundError(
                f"there is no index in {self._store.location}. To make one, "
                "pass an encoder."
            )
        limit = self._model.max_tokens("document")
        size = int(chunk_size or max(1, min(DEFAULT_CHUNK_SIZE, limit)))
        if size > limit:
            raise ValueError(
                f"chunk_size is {size}, but the encoder reads only "
                f"{max(0, limit):.0f} tokens of a text, after its prefix."
            )
        fingerprint = Fingerprint.of(self._model)
        settings = {"chunk_size": size, "encoder": asdict(fingerprint)}
        return self._store.create(settings, fingerprint.dimensions)

    def _require_model(self) -> TextModel:
        if self._model is None:
            raise ValueError(
                "this needs embeddings, but the index was opened without an "
                f"encoder. Open it with {self._fingerprint.name}, or search "
                'with method="keyword".'
            )
        return self._model

    def _add(self, documents: Iterable[Document], total: int | None) -> None:
        from embedlib.search.indexing import embedded_rows  # needs the extra

        model, size = self._require_model(), self._chunk_size
        with embedded_rows(
            documents, total, model, self._fingerprint, size
        ) as (rows, counts):
            if counts:
                self._store.replace(rows, counts)

    def _search(
        self, queries: dict[str, str], k: int, where: Any, method: str
    ) -> Iterator[list[ranking.Row]]:
        """Yield each query's best chunks. Errors name a query by its key."""
        require_positive(k=k)
        if method not in METHODS:
            raise ValueError(
                f"method must be one of {METHODS}, got {method!r}."
            )
        tags = read_filter(where)
        model = None if method == "keyword" else self._require_model()
        for name, query in queries.items():
            _require_query(name, query, model)
        texts = list(queries.values())
        vectors: Tensor | None = None
        if model is not None:
            vectors = self._fingerprint.embed(model, texts, "query")
        depth = 2 * int(k)
        if method == "hybrid":
            depth = max(depth, ranking.MIN_DEPTH)
        for n, text in enumerate(texts):
            dense, keyword = [], []
            # A static encoder gives zeros for a query with no known token.
            if vectors is not None and vectors[n].any():
                search = partial(self._store.nearest, vectors[n], tags)
                dense = ranking.candidates(search, k, depth)
            if method != "dense":
                search = partial(self._store.matching, text, tags)
                keyword = ranking.candidates(search, k, depth)
            if method == "hybrid":
                found = ranking.fuse(dense, keyword)
            else:
                found = dense if method == "dense" else keyword
            yield ranking.best_of_each(found, k)


def _require_query(name: str, query: Any, model: TextModel | None) -> None:
    if not isinstance(query, str):
        raise TypeError(
            f"{name} must be a string, got {query!r:.60}. To search for "
            "several queries, pass a dict of them to run()."
        )
    if not query.strip():
        raise ValueError(f"{name} is blank.")
    most = (model and model.max_characters("query")) or MAX_QUERY_CHARACTERS
    if len(query) > most:
        raise ValueError(
            f"{name} has {len(query):,} characters, and the limit is {most:,}."
        )
    [query] = validate_texts([query])
    if model is None:
        return
    count, limit = len(model.token_starts(query)), model.max_tokens("query")
    if count > limit:
        raise ValueError(
            f"{name} has {count} tokens, but the encoder reads only "
            f'{limit:.0f}. Shorten it, or search with method="keyword".'
        )
