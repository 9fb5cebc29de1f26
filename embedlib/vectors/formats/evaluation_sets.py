"""Read evaluation sets: rated pairs of words, and analogy questions."""

import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from embedlib.vectors.formats.base import ReadContext, VectorFileError
from embedlib.vectors.formats.records import (
    Dialect,
    find_delimiter,
    holds_fraction,
    is_column_numbers,
    is_number,
    is_value,
)
from embedlib.vectors.formats.stream import open_stream, read_lines

FilePath = str | os.PathLike[str]
_INDEX_NAME = r"id|index|idx|no\.?|row|unnamed: 0|"
_RATING_NAME = r"score|rating|sim(ilarity)?|relatedness|mean|human.*"
_SECTION_NAME = r"section|type|category|relation"
_WORD_NAMES = [
    rf"(w|word|wort|mot|term|token)[ _.-]?{which}"
    for which in ("[1a]", "[2b]", "[3c]", "[4d]|target|answer|expected")
]


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_pairs(
    path: FilePath, column: str | int | None, encoding: str, errors: str
) -> list[tuple[str, str, float]]:
    """Each pair of words, with its rating."""
    rows = _read_rows(path, 3, ReadContext(encoding=encoding, errors=errors))
    start = _first_column(rows)
    rows = [row for row in rows if any(row.cells[start:])]
    top = rows[0].cells if rows else []
    # A first row that holds a number is data, even if its words are w1 and w2.
    words = [] if any(map(is_number, top)) else _find_word_columns(rows, 2)
    body = rows[1:] if words or is_column_numbers(top[start:]) else rows
    if isinstance(column, str):
        if column not in top:
            raise ValueError(f"{path} has no column {column!r}, only {top}.")
        rating, body = top.index(column), rows[1:]
    elif column is None:
        rating = _find_rating_column(top, body, start, words)
    elif (rating := column) < start:
        raise ValueError(f"column must be {start} or more, got {column}.")
    a, b = words or [n for n in range(start, start + 3) if n != rating][:2]
    # A first row with text for its rating is a header or a damaged pair. Take
    # it for a header, unless both of its words occur in other rows.
    name = "".join(top[rating : rating + 1])
    is_name = any(map(str.isalpha, name)) and not holds_fraction(name)
    if is_name and not is_value(name) and not _recur(top[a : b + 1], rows):
        body = rows[1:]
    if not body:
        raise ValueError(f"{path} holds no word pairs.")
    for line, cells in body:
        is_full = len(cells) > max(a, b, rating) and cells[a] and cells[b]
        if not (is_full and is_number(cells[rating])):
            expected = f"two words, and a rating in column {rating + 1}"
            raise _bad_row(path, line, cells, expected)
    if not words and rating > b + 1:  # past a label such as a part of speech
        first, third = ({cells[n] for _, cells in body} for n in (a, b + 1))
        if 2 * len(first) < len(third) and not all(map(is_number, third)):
            raise ValueError(
                f"{path}: column {a + 1} seems to hold labels, not words. Put "
                "the two words first, or name their columns word1 and word2."
            )
    return [(c[a], c[b], float(c[rating].replace(",", "."))) for _, c in body]


def read_analogies(
    path: FilePath, encoding: str, errors: str
) -> dict[str, list[list[str]]]:
    """The four words of each question, by section."""
    rows = _read_rows(path, 4, ReadContext(encoding=encoding, errors=errors))
    asked = [row for row in rows if not _is_section(row.cells)]
    start, words = _first_column(asked), _find_word_columns(asked, 4)
    top = asked[0].cells if asked else []
    section = _find_column(top, _SECTION_NAME) if words else None
    if words or is_column_numbers(top) or (start and not top[0].isdigit()):
        rows.remove(asked[0])
    filled = [cells for _, cells in rows if cells[start:]]
    if section is None and set(map(len, filled)) == {start + 5}:
        # A fifth column holds the sections, so its values repeat the most.
        spare = [n for n in range(start, start + 5) if n not in words]
        ends = spare[0], spare[-1]
        section = min(ends, key=lambda n: len({cells[n] for cells in filled}))

    sections: dict[str, list[list[str]]] = {}
    name = ""
    for line, cells in rows:
        if _is_section(cells):
            name = " ".join(cells)[1:].strip()
        elif columns := dict(enumerate(cells[start:], start)):
            name = name if section is None else columns.pop(section, "")
            found = [columns.get(n, "") for n in words or columns]
            if len(found) != 4 or not all(found):
                raise _bad_row(path, line, cells, "four words or ': section'")
            sections.setdefault(name, []).append(found)
    if not sections:
        raise ValueError(f"{path} holds no analogy questions.")
    return sections


def _read_rows(path: FilePath, size: int, context: ReadContext) -> list[Row]:
    """The rows of about ``size`` cells, without comments or a title."""
    try:
        with open_stream(Path(path).expanduser(), None, False) as stream:
            lines = list(read_lines(stream, context))
    except VectorFileError as error:
        raise VectorFileError(f"{path}: {error}") from None
    texts = (text.rstrip() for _, text in lines if text.strip())
    mark = find_delimiter((t for t in texts if t[0] not in "#:"), size - 1)
    if mark == " ":
        lines = [(n, re.sub(r"[ \t]+", " ", t).lstrip(" ")) for n, t in lines]
    rows = [
        Row(record.line, [record.first.strip(" "), *record.cells])
        for record in Dialect(mark, mark, csv_quotes=True).records(lines)
        if not record.first.lstrip(" ").startswith("#")
    ]
    if all(len(row.cells) == 1 for row in rows):
        return []
    while len(top := rows[0].cells) == 1 and not _is_section(top):
        warnings.warn(f"{path}: skipped the title {top[0]!r}.", stacklevel=4)
        del rows[0]
    # R gives the column of row numbers no name, not even an empty one.
    if rows[1:] and all(row.cells[0].isdigit() for row in rows[1:]):
        is_header = is_column_numbers(top) or not top[0].isdigit()
        if is_header and size <= len(top) == len(rows[1].cells) - 1:
            top.insert(0, "")
    return rows


def _first_column(rows: list[Row]) -> int:
    """1 if the rows are numbered, as a data frame's are, and otherwise 0."""
    labels = [row.cells[0] for row in rows]
    numbered = len(labels) > 1 and all(map(str.isdigit, labels[1:]))
    if not numbered or _find_column(labels[:1], _INDEX_NAME) == 0:
        return int(numbered)
    # Unnamed digits are row numbers if they never repeat and words follow.
    seconds = [row.cells[1] for row in rows if len(row.cells) > 3]
    distinct = len(set(labels)) == len(labels)
    return int(distinct and not all(map(is_number, seconds)))


def _find_column(names: list[str], pattern: str) -> int | None:
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    return next((n for n, name in enumerate(names) if matches(name)), None)


def _find_word_columns(rows: list[Row], count: int) -> list[int]:
    """The words' columns if the first row names them all, or else nothing."""
    top = rows[0].cells if rows else []
    found = [_find_column(top, name) for name in _WORD_NAMES[:count]]
    if count == 4 and found.count(None) == 1:  # assume it is in its place
        missing = found.index(None)
        beside = found[missing - 1 if missing else 1] or 0
        found[missing] = beside + 1 if missing else beside - 1
    columns = [n for n in found if n is not None and 0 <= n < len(top)]
    is_data = len(columns) < count or _recur([top[n] for n in columns], rows)
    return [] if is_data else columns


def _find_rating_column(
    top: list[str], body: list[Row], start: int, words: list[int]
) -> int:
    """A column named as a rating, or the first numbers after the words."""
    numeric = {n for _, c in body for n, x in enumerate(c) if is_number(x)}
    named = _find_column(top, _RATING_NAME)
    if named in numeric and not any(map(is_number, top)):
        return named
    others = numeric - {*words, *range(start)}
    after = {n for n in others if n > max(words, default=start + 1)}
    return min(after or others, default=start + 2)


def _recur(words: list[str], rows: list[Row]) -> bool:
    """Whether all of these words of the first row are in other rows too."""
    return set(words) <= {cell for row in rows[1:] for cell in row.cells}


def _is_section(cells: list[str]) -> bool:
    alone = len(cells) == 1 and cells[0].startswith(": ")
    return alone or (cells[0] == ":" and len(cells) > 1)


def _bad_row(
    path: FilePath, line: int, cells: list[str], expected: str
) -> ValueError:
    return ValueError(
        f"{path}, line {line}: expected {expected}, got {cells!s:.80}."
    )
