"""What all formats share: the error, the limits, and collecting rows."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from embedlib.vectors.subwords import Subwords

Matrix = NDArray[np.float32]

MAX_DIM = 65_536
MAX_LINE = 16 * 2**20
MAX_BYTES = 16 * 2**30
CHUNK = 2**20


class VectorFileError(ValueError):
    """A vector file is damaged, ambiguous, or not a vector file at all.

    :doc:`/book/reference/formats` says which faults are errors, and which
    argument settles each ambiguity.
    """


class Contents(NamedTuple):
    """All that a vector file holds."""

    tokens: list[str]
    weight: Tensor
    subwords: Subwords | None = None


@dataclass
class ReadContext:
    """The caller's options for one file, and the warnings to give at the end.

    Messages leave out the path, which ``load_vectors`` adds.
    """

    limit: int | None = None
    strict: bool = True
    max_bytes: int = MAX_BYTES
    format: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    warnings: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    fault_count: int = 0

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def fault(self, message: str) -> None:
        """Report damage that ``strict=False`` can step over."""
        if self.strict:
            raise VectorFileError(
                f"{message}. With strict=False the good rows are kept."
            )
        self.fault_count += 1
        if len(self.faults) < 5:
            self.faults.append(message)

    def wanted(self, rows: int) -> int:
        """How many of a file's rows to read."""
        return rows if self.limit is None else min(rows, self.limit)

    def require_size(
        self, rows: int, dim: int, source: str, max_dim: int = MAX_DIM
    ) -> None:
        """Refuse a matrix beyond the limits, before any of it is made."""
        if not 1 <= dim <= max_dim:
            raise VectorFileError(
                f"{source} gives a dimension of {dim}; it must be from 1 to "
                f"{max_dim:,}."
            )
        if 4 * rows * dim > self.max_bytes:
            raise VectorFileError(
                f"{source} gives {rows} rows of {dim} values, which take "
                f"{4 * rows * dim:,} bytes; the limit is {self.max_bytes:,}. "
                "Pass limit= or a larger max_bytes=."
            )

    def keep_finite(
        self, tokens: list[str], values: Matrix, describe: Callable[[int], str]
    ) -> tuple[list[str], Matrix]:
        """Drop each row n that is not finite, as the fault ``describe(n)``."""
        finite = np.asarray(np.isfinite(values).all(axis=1))
        if finite.all():
            return tokens, values
        for row in np.flatnonzero(~finite).tolist():
            self.fault(describe(row))
        return list(compress(tokens, finite)), values[finite]

    def encoding_error(self, where: str, encoding: str) -> VectorFileError:
        return VectorFileError(
            f"{where} is not {encoding} text. Pass the file's encoding=, such "
            "as 'cp1252', or errors='replace' to read bad bytes as U+FFFD."
        )


class VectorCollector:
    """Collects the rows of a file, leaving out repeats and bad rows.

    Memory grows with the rows that arrive, not with a header's count.
    """

    def __init__(
        self, context: ReadContext, dim: int, promised: int | None = None
    ) -> None:
        source = "the data" if promised is None else "the header"
        context.require_size(context.wanted(promised or 0), dim, source)
        self.context = context
        self.dim = dim
        self.count = 0  # repeats included
        self._tokens: dict[str, None] = {}
        self._values = bytearray()  # grows in place, unlike a tensor
        self._repeats: Counter[str] = Counter()

    def room(self, rows: int) -> int:
        """How many of this many further rows the caller's limit allows."""
        return self.context.wanted(self.count + rows) - self.count

    def add(
        self, tokens: list[str], values: Matrix, describe: Callable[[int], str]
    ) -> None:
        """Append rows. ``describe(n)`` is the message if row n is bad."""
        tokens, values = self.context.keep_finite(tokens, values, describe)
        self.count += len(tokens)
        self.context.require_size(self.count, self.dim, "the data")
        known = len(self._tokens)
        self._tokens.update(dict.fromkeys(tokens))
        if len(self._tokens) < known + len(tokens):  # some repeat, so redo it
            while len(self._tokens) > known:
                self._tokens.popitem()
            values = values[[self._add_token(token) for token in tokens]]
        self._values += values.ravel().data

    def add_binary(self, raw: list[bytes], values: Matrix, start: int) -> None:
        """Append a binary file's rows, which follow ``start`` others."""
        encoding, errors = self.context.encoding, self.context.errors
        try:
            tokens = [token.decode(encoding, errors) for token in raw]
        except UnicodeDecodeError as error:
            where = f"the token {bytes(error.object)!r:.60}"
            raise self.context.encoding_error(where, encoding) from None
        self.add(tokens, values, lambda n: not_finite(start + n, tokens[n]))

    def finish(self) -> Contents:
        if not self._tokens:
            causes = "".join(f"; {fault}" for fault in self.context.faults)
            raise VectorFileError(f"the table is empty{causes}.")
        if dropped := self.count - len(self._tokens):
            example = next(t for t in self._repeats if not self._is_lossy(t))
            self.context.warn(
                f"{dropped} row(s) repeat an earlier token, such as "
                f"{example!r}; the first was kept."
            )
        values = np.frombuffer(self._values, np.float32).reshape(-1, self.dim)
        return Contents(list(self._tokens), torch.from_numpy(values))

    def _add_token(self, token: str) -> bool:
        """Add a token unless it repeats, and say whether it was added."""
        name = token
        while name in self._tokens:
            self._repeats[token] += 1
            if not self._is_lossy(token):
                return False
            name = f"{token}#{self._repeats[token] + 1}"
        self._tokens[name] = None
        return True

    def _is_lossy(self, token: str) -> bool:
        """Whether different bytes may have been decoded to this same token."""
        return self.context.errors == "replace" and "\ufffd" in token


def not_finite(row: int, token: str) -> str:
    return f"row {row + 1} ({shown(token)}) has a value that is not finite"


def float32_rows(raw: bytes | bytearray, dim: int) -> Matrix:
    """Little-endian values as rows, sharing the memory where they can."""
    values = np.frombuffer(raw, "<f4").astype(np.float32, copy=False)
    return values.reshape(-1, dim)


def shown(text: str) -> str:
    """A short quotation from a file, for a message."""
    text = text.rstrip("\r\n")
    return repr(text[:40] + "…" if len(text) > 40 else text)
