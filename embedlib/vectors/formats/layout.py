"""Work out from a text file's first lines how all of its rows are written.

What those lines leave open is an error that names the argument to pass.
"""

import re
from collections.abc import Callable, Collection
from itertools import takewhile
from statistics import multimode
from typing import Any, NamedTuple

from embedlib.vectors.formats.base import ReadContext, VectorFileError, shown
from embedlib.vectors.formats.records import (
    COMMA_LIST,
    GLOVE,
    NUMBER,
    Dialect,
    Line,
    Record,
    find_delimiter,
    holds_fraction,
    is_column_numbers,
    is_fraction,
    is_number,
    is_value,
)

COUNT_LINE = r"[ \t]*(\d{1,20})[ \t]+(\d{1,20})[ \t\r\n]*"
_TOKEN_LABELS = {"", "word", "words", "token", "tokens", "term", "index"}
_TOKEN_LABELS |= {"id", "key", "name", "label"}


class Layout(NamedTuple):
    """How a text file is written."""

    dialect: Dialect
    dim: int
    promised: int | None  # the number of rows, if a header gives it
    decimal_marks: str
    sample: list[Record]  # the first rows, below any title and header


def find_layout(head: list[Line], context: ReadContext, name: str) -> Layout:
    """Find the layout of the file ``name``, whose first lines are ``head``."""
    suffix = "".join(re.findall(r"\.([ct]sv)(?:\.\w+)?\Z", name.lower()))
    top, promised, dim = _find_count(head, context.header)
    dialect = _find_dialect(head[top:], dim, context, suffix)
    rows, has_header = dialect.records(head[top:]), promised is not None
    if rows and not has_header:
        if dialect.csv_quotes and _has_index(rows):
            dialect = dialect._replace(has_index=True)
            rows = dialect.records(head[top:])
        dim = _find_dim(rows, dialect)
        top, has_header = _find_names(rows, dim, dialect, context.header)
        label = rows[top - 1].first if has_header else None
        rows = rows[top:]
        if has_header and dialect == GLOVE and not context.format:
            dialect = Dialect(" ", " ", csv_quotes=True)  # from a data frame
        _require_tokens(rows, label, context, suffix)
    if not rows:
        raise VectorFileError("the file is empty, or holds a header alone.")
    if top > (1 if has_header else 0):
        context.warn(f"skipped the title {shown(head[0][1])}.")
    values = "".join(cell for row in rows for cell in row.cells[-dim:])
    points, commas = values.count("."), values.count(",")
    marks = "," if commas > points else "." if points else ".,"
    return Layout(dialect, dim, promised, marks, rows)


def _find_count(
    head: list[Line], header: bool | None
) -> tuple[int, int | None, int]:
    """Find word2vec's header: the lines up to its end, its count and dim."""
    for top, (_, text) in enumerate(head, start=1):
        if header is not False and (found := re.fullmatch(COUNT_LINE, text)):
            count, dim = map(int, found.groups())
            # pandas writes " 0 1" above two columns.
            is_names = text[0].isspace() and dim == count + 1
            is_row = top > 1 and _is_one_column(head[top:], dim, header)
            if not (is_names or is_row):
                return top, count, dim
        if not _is_prose(text):
            break
    return 0, None, 0


def _is_one_column(below: list[Line], dim: int, header: bool | None) -> bool:
    """Whether two integers under a title are a token and its only value.

    The title is then the column's name. They are word2vec's header only if the
    rows below them have their ``dim`` values.
    """
    fits = _mostly(lambda line: 0 < dim <= len(_later_cells(line[1])), below)
    if fits and dim == 1 and header is None:
        raise VectorFileError(
            "the first line may be a title above word2vec's header, or a "
            "column's name. Pass header=True if it is a name, and delete the "
            "line if it is a title."
        )
    return dim == 1 or not fits


def _find_dialect(
    lines: list[Line], dim: int, context: ReadContext, suffix: str
) -> Dialect:
    """The delimiter is what stands before the last number of most lines."""
    format = context.format
    is_table = format in ("csv", "tsv")
    if mark := context.delimiter or (format == "tsv" and "\t"):
        return Dialect(mark, mark, csv_quotes=is_table or not format)
    marks = ",;\t" if is_table else ",;\t "
    last_gap = re.compile(rf'(?<=.)([{marks}]) *"?{NUMBER}"?\Z').search
    texts = [text.rstrip(" ,;\t\r\n") for _, text in lines]
    gaps = {text: gap[1] for text in texts if (gap := last_gap(text[-80:]))}
    mark = find_delimiter(gaps.values())
    if is_table:
        return Dialect(mark, mark, csv_quotes=True)
    if _mostly(re.compile(r"[^,;]*[ \t][+-]?\d+,\d+").fullmatch, gaps):
        if dim == 2 or (suffix == "csv" and not dim):
            mark = ","
        elif not (dim or suffix or format):
            raise VectorFileError(
                f"{shown([*gaps][-1])} may hold two values or one with a "
                "decimal comma. Pass delimiter=, or add a first line with the "
                "number of rows and the dimension."
            )
    if mark != "\t" and _mostly(re.compile(r"\t[-+.\d]").search, gaps):
        return Dialect("\t", mark)
    if mark == "," and (format or _is_comma_list(lines, dim, suffix)):
        return COMMA_LIST
    # R's write.table separates cells by spaces, and quotes the columns' names.
    quoted = any(re.fullmatch(r'"[^"]*"( "[^"]*")*', text) for text in texts)
    return Dialect(mark, mark, not format and (mark != " " or quoted))


def _is_comma_list(lines: list[Line], dim: int, suffix: str) -> bool:
    """Whether the 7 in ``item 7,0.5`` is a value, and not the token's end."""
    rows = [r.cells for r in COMMA_LIST.records(lines) if "," in r.text]
    if dim:
        return _mostly(lambda cells: len(cells) == dim, rows)
    if suffix == "csv" or not all(c and all(map(is_value, c)) for c in rows):
        return False
    # It is the token's end if it is an integer where the values are not.
    whole = [cells[0].isdigit() for cells in rows]
    fractions = [is_fraction(cell) for cells in rows for cell in cells[1:]]
    return not (
        any(fractions) if all(whole) else any(whole) and all(fractions)
    )


def _find_dim(rows: list[Record], dialect: Dialect) -> int:
    """The commonest number of values in the lines that end in one."""
    counts = [
        len(row.cells) if dialect.csv_quotes else count
        for row in rows
        if (count := _count_values(row))
    ]
    if counts:
        return max(multimode(counts))
    raise VectorFileError(
        "no line holds a token followed by numbers and nothing else; the file "
        f"begins {shown(rows[0].text)}. If it does hold vectors, pass its "
        "delimiter= or encoding=."
    )


def _has_index(rows: list[Record]) -> bool:
    """Whether row numbers come before the tokens, as in a data frame."""
    label, name = [rows[0].first, *rows[0].cells, ""][:2]
    named = not label and name.lower() in _TOKEN_LABELS - {""}
    numbered = [row for row in rows if row.first.isdigit()]
    has_text = _mostly(lambda r: _count_values(r) < len(r.cells), numbered)
    return 2 * len(numbered) >= len(rows) and (named or has_text)


def _find_names(
    rows: list[Record], dim: int, dialect: Dialect, header: bool | None
) -> tuple[int, bool]:
    """Count the lines above the data, and say if the last names columns."""
    for top, row in enumerate(rows):
        cells = row.cells
        # A title is prose, and neither a row nor a row with a damaged value.
        has_values = dialect.csv_quotes or any(map(is_value, cells))
        is_title = _is_prose(row.text) and not (
            _count_values(row) >= dim
            or (len(cells) == dim and has_values)
            or any(map(is_fraction, cells[-1:]))
        )
        if header is None and _is_names(row, rows[top + 1 :], dim, dialect):
            return top + 1, True
        if header and (len(cells) >= dim - 1 or not is_title):
            is_data = top > 0 and any(map(is_fraction, cells))
            return top if is_data else top + 1, True
        if not is_title:
            break
    return top, False


def _is_names(
    row: Record, below: list[Record], dim: int, dialect: Dialect
) -> bool:
    """Whether a line names the columns. If it may be data, raise an error."""
    is_table = dialect.csv_quotes
    label, names = row.first.strip(), row.cells
    is_title = dialect.between == " " and '"' not in row.text
    if is_table and len(names) == dim - 1 > 0 and not is_title:
        label, names = "", [label, *names]  # R leaves out the first name
    labelled = label.strip('"').lower() in _TOKEN_LABELS
    distinct = len(set(names)) == len(names) == dim
    if len(names) == dim and not any(map(is_value, names)):
        is_text = distinct and not any(map(holds_fraction, names))
        return labelled or (is_table and is_text)
    if is_table and not label and all(map(is_number, names)):
        names = [f"{float(name.replace(',', '.')):.9g}" for name in names]
    if not (distinct and all(re.fullmatch(r"\d{1,9}", n) for n in names)):
        return False

    # pandas numbers the columns, but data may be whole numbers too.
    numbers = list(map(int, names))
    rising = numbers == sorted(numbers)
    fractions = [all(map(is_fraction, r.cells[-dim:])) for r in below]
    if is_number(label):
        has_words = not all(is_number(r.first) for r in below)
        labelled = (
            is_table and has_words and is_column_numbers([label, *names])
        )
        if not labelled:
            return False
    if (labelled and any(fractions)) or (not label and rising):
        return True
    counts_up = rising and numbers[-1] - numbers[0] == dim - 1 > 0
    unlike_data = below and all(fractions) and (rising or max(numbers) > 9)
    is_csv = dialect.between != " " and is_table
    if labelled or unlike_data or (is_csv and (counts_up or names == ["0"])):
        raise VectorFileError(
            f"line {row.line} ({shown(row.text)}) may be a row or the columns'"
            " names. Pass header=False if it is a row, or else header=True."
        )
    return False


def _require_tokens(
    rows: list[Record], label: str | None, context: ReadContext, suffix: str
) -> None:
    """Refuse rows whose first cells seem to be values, or to end in one."""
    tokens = [row.first for row in rows]
    numeric = len(tokens) > 1 and all(map(is_number, tokens))
    if numeric and any(map(is_fraction, tokens)) and label != "":
        raise VectorFileError(
            "the rows hold numbers but no tokens. Read the numbers yourself "
            "and call Vectors(tokens, weight)."
        )
    is_named = label is not None and " " not in label
    ends = [re.search(rf"[ ,;:|]({NUMBER})\Z", t[-80:]) for t in tokens]
    fractions = [bool(end and "." in end[1]) for end in ends]
    # In a .csv, tokens such as "Zorb 3.5" are doubted only if most are so.
    doubtful = any(fractions) and _mostly(bool, fractions if suffix else ends)
    if doubtful and not (is_named or context.format or context.delimiter):
        raise VectorFileError(
            f"in {shown(rows[-1].text)}, the first number may be a value or "
            "the token's end. Pass format='csv' if the first delimiter ends "
            "the token, or format='glove' if a space does."
        )


def _count_values(row: Record) -> int:
    return len(list(takewhile(is_value, reversed(row.cells))))


def _is_prose(text: str) -> bool:
    """Whether a line is mostly words. It may hold a year or a version."""
    return not _mostly(is_value, _later_cells(text))


def _later_cells(text: str) -> list[str]:
    """Split a line at every kind of delimiter, and drop its first cell."""
    return re.split(r'[ \t;,"]+', text.strip(' \t\r\n;,"'))[1:]


def _mostly(test: Callable[[Any], object], items: Collection[Any]) -> bool:
    return 2 * len(list(filter(test, items))) > len(items)
