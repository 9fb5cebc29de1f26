"""Text files: GloVe, word2vec, fastText's .vec, CSV and TSV.

The first lines settle the layout, and every row is then held to it.
"""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from statistics import mode

import numpy as np

from embedlib.vectors.formats.base import (
    Contents,
    Matrix,
    ReadContext,
    VectorCollector,
    VectorFileError,
    shown,
)
from embedlib.vectors.formats.layout import Layout, find_layout
from embedlib.vectors.formats.records import GLOVE, Line, Record, is_number
from embedlib.vectors.formats.stream import BrokenStream, Stream, read_lines

SAMPLE_LINES = 40
VALUES_AT_ONCE = 2**18


def read(stream: Stream, context: ReadContext, name: str) -> Contents:
    lines = _intact_lines(stream, context)
    lines = dropwhile(lambda line: not line[1].strip(" \t\r\n"), lines)
    head = list(islice(lines, SAMPLE_LINES))
    layout = find_layout(head, context, name)
    body = [line for line in head if line[0] >= layout.sample[0].line]
    rows = layout.dialect.rows(chain(body, lines))

    collector = VectorCollector(context, layout.dim, layout.promised)
    promised, count = layout.promised, 0
    surplus: list[Record] = []  # the first rows past the header's count
    size = max(VALUES_AT_ONCE // layout.dim, 1)
    while batch := list(islice(rows, collector.room(size))):
        if promised is not None and len(surplus) < 2:
            extra = batch[max(promised - count, 0) :]
            surplus += map(layout.dialect.split, extra[:2])
        count += len(batch)
        _add_rows(batch, layout, collector)
    promise = f"the header promises {promised} rows but"
    if [record.first for record in surplus] == ["<unk>"]:
        context.warn(f"{promise} GloVe's '<unk>' follows; it was kept.")
    elif surplus:
        context.fault(f"{promise} more start on line {surplus[0].line}")
    elif count < (promised or 0) and collector.room(1):
        context.fault(f"{promise} {count} follow, so the file seems truncated")
    contents = collector.finish()
    if layout.dialect == GLOVE and not (promised or context.format):
        _require_glove_tokens(contents.tokens)
    return contents


def write(path: Path, contents: Contents) -> None:
    """Write word2vec's text form. Nine digits give a float32 back exactly."""
    tokens, weight, _ = contents
    template = "%s " + "%.9g " * weight.shape[1] + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("{} {}\n".format(*weight.shape))
        for token, row in zip(tokens, weight.numpy(), strict=True):
            file.write(template % (token, *row.tolist()))


def _parse_numbers(rows: list[str], mark: str, decimal_marks: str) -> Matrix:
    """The values between marks, with NaN for a bad one and after each row."""
    import polars as pl

    text = f"{mark}nan{mark}".join([f"value{mark}{rows[0]}", *rows[1:], ""])
    if "." not in decimal_marks:
        text = text.replace(".", "_")
    if "," in decimal_marks and mark != ",":
        text = text.replace(",", ".")
    # One long column parses faster than many, and is already row-major.
    column = pl.read_csv(
        text.replace("\n", "_").encode(),
        schema={"value": pl.Float64},
        separator="\n",
        eol_char=mark,
        quote_char=None,
        ignore_errors=True,
    )["value"]
    return column.cast(pl.Float32).to_numpy()


def _intact_lines(stream: Stream, context: ReadContext) -> Iterator[Line]:
    try:
        yield from read_lines(stream, context)
    except BrokenStream as error:
        context.fault(str(error))


def _parse_rows(batch: list[Line], layout: Layout) -> tuple[list[str], Matrix]:
    """The rows' tokens and values. A bad row holds a NaN or an infinity."""
    dialect, dim, marks = layout.dialect, layout.dim, layout.decimal_marks
    texts = [text for _, text in batch]
    tokens, rests = dialect.partition(texts)
    if not (dialect.csv_quotes and any('"' in text for text in texts)):
        values = _parse_numbers(rests, dialect.between, marks)
        # All is well if the only NaNs are those after the rows, evenly spaced.
        ends = np.flatnonzero(~np.isfinite(values)) + 1
        if np.array_equal(ends, (dim + 1) * np.arange(1, len(batch) + 1)):
            return tokens, values.reshape(-1, dim + 1)[:, :dim]
    # Split the odd rows with care. NUL joins cells, which may hold delimiters.
    for n, rest in enumerate(rests):
        rest = rest.replace("\0", "_").replace(dialect.between, "\0")
        if rest.count("\0") != dim - 1 or " " in rest or '"' in texts[n]:
            tokens[n], cells = _split_row(batch[n], layout)
            cells = cells if len(cells) == dim else [""] * dim
            rest = "\0".join([cell.replace("\0", "_") for cell in cells])
        rests[n] = rest
    values = _parse_numbers(rests, "\0", marks)
    return tokens, values.reshape(-1, dim + 1)[:, :dim]


def _add_rows(
    batch: list[Line], layout: Layout, collector: VectorCollector
) -> None:
    tokens, values = _parse_rows(batch, layout)
    lacks_line_end = not batch[-1][1].endswith(("\n", "\r"))
    if lacks_line_end and np.isfinite(values[-1]).all():
        last = layout.dialect.split(batch[-1])
        if _is_cut(last, layout):
            collector.context.fault(
                f"line {last.line} has no line end, and its last value, "
                f"{last.cells[-1]!r}, seems truncated. If the file is whole, "
                "add a line end to it"
            )
            tokens, values = tokens[:-1], values[:-1]

    def describe(n: int) -> str:
        (number, text), (_, cells) = batch[n], _split_row(batch[n], layout)
        found = f"{len(cells)} value(s)"
        if len(cells) == layout.dim:
            found = shown(cells[np.isfinite(values[n]).argmin()])
        if lacks_line_end and n == len(batch) - 1:
            found += ", so the file seems truncated"
        elif number == layout.sample[0].line:
            header = layout.promised is None
            found += f". If the first line was misread, pass header={header}"
        return (
            f"line {number} ({shown(text)}) should be a token and "
            f"{layout.dim} finite number(s), but has {found}"
        )

    collector.add(tokens, values, describe)


def _split_row(line: Line, layout: Layout) -> tuple[str, list[str]]:
    """A row's token and values, allowing for spaces inside a GloVe token."""
    dim, (_, text, token, cells) = layout.dim, layout.dialect.split(line)
    if layout.dialect != GLOVE or len(cells) < dim:
        return token, cells
    # A value too many, or two rows on one line, must not pass for a token.
    foreign = set(".,") - set(layout.decimal_marks)
    extra = cells[:-dim]
    numbers = [c for c in extra if is_number(c) and foreign.isdisjoint(c)]
    two_rows = len(numbers) >= dim - 1 and not "".join(numbers).isdigit()
    if numbers and (two_rows or numbers[-1] == extra[-1]):
        return token, cells
    *words, gap = re.split("( +)", text.rstrip(" \t\r\n"))[: 1 - 2 * dim]
    return "".join(words) or gap[1:], cells[-dim:]  # a token may be all spaces


def _is_cut(last: Record, layout: Layout) -> bool:
    """Whether a last row with no line end has lost the end of its last value.

    Editors and spreadsheets leave out the last line end too, so the value is
    compared with the way in which the file writes its other values.
    """
    *others, value = last.cells[-layout.dim :]
    above = [row for row in layout.sample if row.line != last.line]
    others += [cell for row in above for cell in row.cells[-layout.dim :]]
    if len(others) < 3 or not last.text.endswith(value):
        return False
    decimals = sorted(map(_count_decimals, others))
    usual, found = mode(decimals), _count_decimals(value)
    if decimals[0] == decimals[-1] and (usual >= 4 or len(others) >= 30):
        return found < usual
    if above and all(row.text.rstrip("\r\n")[-1] == " " for row in above):
        # The space is missing too, so only a value of full length is trusted.
        digits = mode(map(_count_digits, others))
        return digits < 4 or _count_digits(value) < digits
    return found < decimals[len(others) // 200] and found <= usual - 3


def _count_decimals(value: str) -> int:
    return len(value.replace(",", ".").partition(".")[2])


def _count_digits(value: str) -> int:
    """Significant digits. A value whose exponent was cut to 0 has none."""
    return len(re.sub(r".*[eE][+-]?0\Z|\A[-+0.,]+|[.,]|[eE].*", "", value))


def _require_glove_tokens(tokens: list[str]) -> None:
    """Refuse tokens that all seem to hold a table's quotes or row numbers."""
    quoted = [token for token in tokens if '"' in token]
    as_csv = all(re.fullmatch(r'"([^"]|"")*+"', token) for token in quoted)
    needed = any(re.search('[ "\r]', token[1:-1]) for token in quoted)
    if as_csv and (needed or quoted == tokens):
        doubt = f"the quotes in {quoted[0]!r} may be the token's or a table's"
    elif tokens[2:] and all(re.match(r"\d+ ", token) for token in tokens[1:]):
        doubt = f"the number in {tokens[1]!r} may be the token's or the row's"
    else:
        return
    raise VectorFileError(
        f"{doubt}. Pass format='glove' to keep the tokens as they are, or "
        "delimiter=' ' to read the file as a table."
    )
