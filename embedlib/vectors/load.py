"""Load a vector file of any supported format."""

import codecs
import os
import re
import warnings
from pathlib import Path

from embedlib._checks import require_positive
from embedlib.vectors.formats.base import (
    MAX_BYTES,
    ReadContext,
    VectorFileError,
)
from embedlib.vectors.formats.detect import FORMATS, read_file
from embedlib.vectors.table import Vectors, with_subwords


def load_vectors(
    path: str | os.PathLike[str],
    *,
    limit: int | None = None,
    member: str | None = None,
    strict: bool = True,
    max_bytes: int = MAX_BYTES,
    progress: bool = True,
    format: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    errors: str = "strict",
) -> Vectors:
    """Read a vector file, telling its format from its content.

    Reads GloVe, word2vec (text and binary), fastText (``.vec`` and ``.bin``),
    CSV, TSV and what :meth:`Vectors.save` writes, plain or inside gzip, bz2,
    xz or zip. :doc:`/book/reference/formats` gives the rules for each.

    Args:
        path: The file.
        limit: Stop after this many rows.
        member: Which file to read in a zip that holds several.
        strict: If False, keep the good rows of a damaged file and warn.
        max_bytes: The largest matrix to accept, 16 GiB by default.
        progress: Show a bar if reading takes more than a second.
        format: ``"glove"``, ``"word2vec"``, ``"word2vec-binary"``,
            ``"fasttext"``, ``"csv"``, ``"tsv"`` or ``"safetensors"``. Like the
            next two, it is told from the content if it is None.
        delimiter: The one character between a table's cells.
        header: Whether the first line is a count or the columns' names.
        encoding: The tokens' encoding, if it is not UTF-8 and the file has no
            byte order mark.
        errors: What to do with bytes that are not in that encoding, as in
            ``bytes.decode``. ``"replace"`` reads them as U+FFFD.

    Raises:
        VectorFileError: The file is damaged or ambiguous. The message gives
            the path, the cause and, for text, the line.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "glove.txt")
        ...     _ = path.write_text("cat 0.9 0.1\\ndog 0.8 0.3\\n")
        ...     load_vectors(path)
        Vectors(2 tokens, 2 dimensions)
    """
    require_positive(max_bytes=max_bytes)
    if limit is not None:
        require_positive(limit=limit)
    _require_options(format, delimiter, header)
    codecs.lookup_error(errors)
    encoding = codecs.lookup(encoding or "utf-8").name
    context = ReadContext(
        limit, strict, max_bytes, format, delimiter, header, encoding, errors
    )
    try:
        tokens, weight, subwords = read_file(
            Path(path).expanduser(), context, member, progress
        )
    except VectorFileError as error:
        raise VectorFileError(f"{path}: {error}") from None
    if context.faults:
        context.warn(
            f"kept {len(tokens)} rows despite {context.fault_count} fault(s): "
            f"{'; '.join(context.faults)}."
        )
    for message in context.warnings:
        warnings.warn(f"{path}: {message}", stacklevel=2)
    return with_subwords(Vectors(tokens, weight), subwords)


def _require_options(
    format: str | None, delimiter: str | None, header: bool | None
) -> None:
    if format not in (None, *FORMATS):
        raise ValueError(f"format must be one of {FORMATS}, got {format!r}.")
    if delimiter is not None and not re.fullmatch(r"[\t ,;|:^~]", delimiter):
        raise ValueError(
            "delimiter must be a tab, a space or one of , ; | : ^ ~, got "
            f"{delimiter!r}."
        )
    # Refuse 0: in pandas it means a header, and here it would mean none.
    if header is not None and not isinstance(header, bool):
        raise TypeError(f"header must be True, False or None, got {header!r}.")
