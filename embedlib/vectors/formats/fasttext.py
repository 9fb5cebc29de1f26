"""fastText's .bin: a whole model, with the n-grams for unseen words."""

import re
import struct
from typing import Any

import torch

from embedlib.vectors.formats.base import (
    CHUNK,
    MAX_LINE,
    Contents,
    ReadContext,
    VectorCollector,
    VectorFileError,
    float32_rows,
)
from embedlib.vectors.formats.stream import Stream
from embedlib.vectors.subwords import MAX_N, Subwords

MAGIC = struct.pack("<i", 793712314)
FLORET = (
    "this is a floret table, whose rows are hash buckets and not tokens. Use "
    "the .vec file that floret writes beside it."
)
_QUANTISED = (
    "this is a quantised fastText model (.ftz), which cannot be read. Use the "
    ".bin or .vec that it was made from."
)
_ENTRY = re.compile(rb"(?s)([^\0]*+)\0.{9}")  # word, int64 count, int8 type
_SUPERVISED = 3
_WORDS_AT_ONCE = 2**14


def read(stream: Stream, context: ReadContext) -> Contents:
    _, version, *settings, subsample = _unpack(stream, "<14id", "settings")
    if 0 < subsample < 1e-300:  # floret has two small integers in these bytes
        raise VectorFileError(FLORET)
    if version not in (11, 12):
        raise VectorFileError(
            f"this is fastText format {version}; only 11 and 12 are known."
        )
    dim, (model, buckets, min_n, max_n) = settings[0], settings[7:11]
    if version == 11 and model == _SUPERVISED:
        max_n = 0  # these had no n-grams, whatever their settings say
    words = _read_words(stream)
    count = len(words)

    quantised, rows, columns = _unpack(stream, "<?qq", "input matrix")
    if quantised:
        raise VectorFileError(_QUANTISED)
    if (rows, columns) != (count + buckets, dim) or buckets < 0:
        raise VectorFileError(
            f"the header promises {count} words and {buckets} n-grams of "
            f"dimension {dim}, but the input matrix is {rows} by {columns}."
        )
    if not (0 <= min_n <= MAX_N and 0 <= max_n <= MAX_N):
        raise VectorFileError(
            f"the header gives n-grams of {min_n} to {max_n} characters; the "
            f"limit is {MAX_N}."
        )
    words = words[: context.wanted(count)]
    context.require_size(len(words) + buckets, dim, "the header")
    own = _read_rows(stream, len(words), dim)
    _skip(stream, 4 * dim * (count - len(words)), "input matrix")
    ngrams = _read_rows(stream, buckets, dim)
    if not ngrams.sum(dim=1).isfinite().all():
        raise VectorFileError("an n-gram's value is not a finite number.")
    subwords = Subwords(ngrams, min_n, max_n) if buckets and max_n else None

    collector = VectorCollector(context, dim, count)
    for start in range(0, len(words), _WORDS_AT_ONCE):
        part = slice(start, start + _WORDS_AT_ONCE)
        values = own[part]
        if subwords is not None:
            values = subwords.known(words[part], values)
        collector.add_binary(words[part], values.numpy(), start)
    if len(words) == count:
        _check_output_matrix(stream, context)
    return collector.finish()._replace(subwords=subwords)


def _read_words(stream: Stream) -> list[bytes]:
    size, count, labels, _, pruned = _unpack(stream, "<3i2q", "dictionary")
    if min(count, labels) < 0 or size != count + labels:
        raise VectorFileError(
            f"the header's {count} words and {labels} labels do not make its "
            f"{size} entries."
        )
    entries: list[bytes] = []
    while len(entries) < size:
        data, end = stream.peek(MAX_LINE), 0
        while len(entries) < size and (entry := _ENTRY.match(data, end)):
            entries.append(entry[1])
            end = entry.end()
        if not stream.read(end):
            raise _truncated("dictionary")
    if pruned >= 0:  # only quantising prunes
        raise VectorFileError(_QUANTISED)
    return entries[:count]


def _read_rows(stream: Stream, rows: int, dim: int) -> torch.Tensor:
    data = bytearray()
    while missing := 4 * rows * dim - len(data):
        data += _take(stream, min(missing, CHUNK), "input matrix")
    return torch.from_numpy(float32_rows(data, dim))


def _check_output_matrix(stream: Stream, context: ReadContext) -> None:
    """Skip the unused output matrix, to notice a truncated download."""
    try:
        _, rows, columns = _unpack(stream, "<?qq", "output matrix")
        _skip(stream, 4 * rows * columns, "output matrix")
        stream.read(1)  # a compressed file's checksum comes last
    except VectorFileError as error:
        context.fault(str(error).rstrip("."))


def _skip(stream: Stream, size: int, part: str) -> None:
    while size > 0:
        size -= len(_take(stream, min(size, CHUNK), part))


def _unpack(stream: Stream, fields: str, part: str) -> tuple[Any, ...]:
    return struct.unpack(fields, _take(stream, struct.calcsize(fields), part))


def _take(stream: Stream, size: int, part: str) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise _truncated(part)
    return data


def _truncated(part: str) -> VectorFileError:
    return VectorFileError(f"the fastText model is truncated in its {part}.")
