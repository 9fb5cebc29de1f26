"""word2vec's binary form: a text header, then tokens and raw float32."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from embedlib.vectors.formats.base import (
    CHUNK,
    MAX_LINE,
    Contents,
    Matrix,
    ReadContext,
    VectorCollector,
    VectorFileError,
    float32_rows,
)
from embedlib.vectors.formats.layout import COUNT_LINE
from embedlib.vectors.formats.stream import BrokenStream, Stream

_NUMERIC = b"0123456789+-.,eE \t\r"
_ENDS_IN_NUMBER = re.compile(rb"[ \t,;][-+.,\deE]*\d[ \t\r]*\Z").search


def matches(stream: Stream) -> bool:
    """Whether a header is followed by something other than lines of text."""
    first, *lines = stream.peek(2**16).split(b"\n")
    header = re.fullmatch(COUNT_LINE.encode(), first)
    lines = [line for line in lines if line.strip()][:40]
    text_lines = sum(bool(_ENDS_IN_NUMBER(line[-64:])) for line in lines)
    if not header or 2 * text_lines > len(lines):
        return False
    # A line with no space is the rest of a row that holds a line feed.
    rows = [line.split(b" ", 1)[-1] for line in lines]
    values = b"".join(rows)
    if not _is_text(values):
        return True
    # A few floats can be printable by chance: 3.3 is "33S@". Recognize them by
    # each row's length, and by each float's last byte, usually "8" to "F".
    sized = all(len(row) == 4 * int(header[2]) for row in rows)
    ordinary = re.fullmatch(rb"(?s)(...[8-F])+", values)
    if sized and ordinary and not re.search(rb"\d[.,]\d", values):
        return True
    return 2 * len(values.translate(None, _NUMERIC)) > len(values)


def read(stream: Stream, context: ReadContext) -> Contents:
    first = stream.peek(64).partition(b"\n")[0]
    if not (header := re.fullmatch(COUNT_LINE.encode(), first)):
        raise VectorFileError(
            "a binary file must begin with its number of rows and dimension."
        )
    stream.read(len(first) + 1)
    promised, dim = map(int, header.groups())
    collector = VectorCollector(context, dim, promised)
    try:
        _read_rows(stream, collector, promised)
    except BrokenStream as error:
        context.fault(str(error))
    return collector.finish()


def write(path: Path, contents: Contents) -> None:
    tokens, weight, _ = contents
    with path.open("wb") as file:
        file.write(b"%d %d\n" % tuple(weight.shape))
        for token, row in zip(tokens, weight.numpy(), strict=True):
            values = row.astype("<f4").tobytes()
            file.write(b"%s %s\n" % (token.encode(), values))


def _read_rows(
    stream: Stream, collector: VectorCollector, promised: int
) -> None:
    size = 4 * collector.dim
    head = stream.peek(size + 2**16)
    # Either every row ends with a line feed, or none does. Requiring all to
    # end like the first catches a row that starts in the wrong place.
    gap = b"\n" if head[head.find(b" ") + size + 1 :][:1] == b"\n" else b""
    # The second branch takes all that follows the last whole row.
    find_rows = re.compile(
        rb"(?s)%s([^ \n]*+) (.{%d})|.+" % (gap, size)
    ).findall
    promise = f"the header promises {promised} rows, but"
    data, done = gap, 0
    while room := collector.room(promised - done):
        more = stream.read(CHUNK)
        if not more or len(data) > MAX_LINE:
            cause = "damaged" if more else "truncated"
            raise BrokenStream(
                f"{promise} the file is {cause} in row {done + 1}"
            )
        data += more
        found = [row for row in find_rows(data) if row[1]][:room]
        tokens = [token for token, _ in found]
        rows = float32_rows(b"".join(row for _, row in found), collector.dim)
        good = len(rows) if gap else _count_aligned(tokens, rows, data)
        collector.add_binary(tokens[:good], rows[:good], done)
        data = data[
            sum(map(len, tokens)) + len(rows) * (len(gap) + 1 + size) :
        ]
        done += good
        goes_on = good == room or re.match(rb"\Z|%s[^ \n]*+( |\Z)" % gap, data)
        if good < len(rows) or not goes_on:
            raise BrokenStream(
                f"row {done + 1} does not start where it should: the header's "
                "dimension is wrong, a token holds a space, or the file is "
                "damaged"
            )
    while collector.room(1) and (data := data or stream.read(CHUNK)):
        if data.strip():
            raise BrokenStream(
                f"{promise} more data follows: the count is wrong, or a token "
                "holds a space"
            )
        data = b""


def _count_aligned(tokens: list[bytes], rows: Matrix, data: bytes) -> int:
    """Count the rows before the first one whose token holds a space.

    Such a token is cut at the space, and its rest is read as values. Those are
    then extreme, or the row's last bytes spoil the next token, while the
    values after the next space are ordinary.
    """
    suspect = np.asarray(~_is_ordinary(rows[:, :8]).all(axis=1))
    if not _is_text(b" ".join(tokens[1:])):
        suspect[:-1] |= [not _is_text(token) for token in tokens[1:]]
    size = 4 * rows.shape[1]
    starts = np.cumsum([len(token) + 1 + size for token in tokens]) - size
    for row in np.flatnonzero(suspect).tolist():
        after = data[starts[row] : starts[row] + size + 100]
        for space in re.finditer(b" ", after[:100]):
            if not _is_text(after[: space.end()]):
                break
            later = after[space.end() :][:size]
            values = np.frombuffer(later, "<f4", len(later) // 4)
            if len(values) and _is_ordinary(values).all():
                return int(row)
    return len(rows)


def _is_text(data: bytes) -> bool:
    text = data.decode(errors="replace")
    return not re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffd]", text)


def _is_ordinary(values: Matrix) -> NDArray[np.bool_]:
    size = np.abs(values)
    return np.asarray((size == 0) | ((size > 1e-12) & (size < 1e5)))
