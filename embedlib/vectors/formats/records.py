"""Split lines of text into cells, for vectors, word pairs and analogies."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

Line = tuple[int, str]  # its number from 1, and its text with its line end

NUMBER = r"[+-]?(?:\d++[.,]?\d*+|[.,]\d++)(?:[eE][+-]?\d++)?"
# What programs write in place of a number: nan, NA, #DIV/0!, or nothing.
_MISSING = r"(?i:[+-]?(nan|inf|infinity)|#?n/?a|<na>|null|none)|#[A-Z/0]+[!?]|"
is_number = re.compile(NUMBER).fullmatch
is_value = re.compile(f"{NUMBER}|{_MISSING}").fullmatch
holds_fraction = re.compile(r"\d[.,]\d").search
_SPACE_AFTER_COMMA = re.compile(r", (?<=\d, )(?=[-+.\d])")


class Record(NamedTuple):
    """A row, split into its first cell and the others, without padding."""

    line: int
    text: str
    first: str
    cells: list[str]


class Dialect(NamedTuple):
    """How the cells of a row are written."""

    after_first: str  # the delimiter after the first cell
    between: str  # the delimiter between the others
    csv_quotes: bool = False
    has_index: bool = False  # whether a row number precedes the first cell

    def rows(self, lines: Iterable[Line]) -> Iterator[Line]:
        """Drop empty lines, and join those that a quoted cell spans."""
        filler = " \t\r\n" + self.between
        if self.csv_quotes:
            lines = self._join_quoted(iter(lines), filler)
        return (line for line in lines if line[1].lstrip(filler))

    def partition(self, texts: list[str]) -> tuple[list[str], list[str]]:
        """Each row's first cell and its rest, taking no notice of quotes."""
        mark, filler = self.after_first, " \t\r\n" + self.between
        if self.has_index:
            texts = [text.partition(mark)[2] for text in texts]
        cut = _partition_comma_list if self == COMMA_LIST else str.partition
        firsts, rests = [], []
        for text in texts:
            first, _, rest = cut(text.rstrip(filler), mark)
            firsts.append(first)
            rests.append(rest)
        return firsts, rests

    def split(self, line: Line) -> Record:
        """Split a row into cells, leaving out empty ones at its end."""
        number, text = line
        is_quoted = self.csv_quotes and '"' in text
        if is_quoted and (cells := self._read_csv([text])[0]):
            first, *cells = cells[self.has_index :] or [""]
            cells = [cell.rstrip(" \t") for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
        else:
            [first], [rest] = self.partition([text])
            cells = rest.split(self.between)
            if self.between == " " or not rest:
                cells = list(filter(None, cells))
        return Record(number, text, first, [cell.strip(" ") for cell in cells])

    def records(self, lines: Iterable[Line]) -> list[Record]:
        return [self.split(row) for row in self.rows(lines)]

    def _join_quoted(
        self, lines: Iterator[Line], filler: str
    ) -> Iterator[Line]:
        ends_row = re.compile(rf"{re.escape(self.between)} *{NUMBER}\Z").search
        while line := next(lines, None):
            number, text = line
            # In a line that is a whole row, a lone quote belongs to the token.
            if '"' in text and not ends_row(text.rstrip(filler)[-80:]):
                lines, ahead = tee(lines)
                cells, used = self._read_csv(
                    t for _, t in chain([line], ahead)
                )
                del ahead  # or tee would keep every later line for it
                text += "".join(more for _, more in islice(lines, used))
                if cells and not (cells[0] or "".join(cells).strip(" \t")):
                    continue  # a row of empty cells
            yield number, text

    def _read_csv(self, texts: Iterable[str]) -> tuple[list[str], int]:
        """A row's cells, if it is valid CSV, and the further lines used."""
        reader = csv.reader(texts, delimiter=self.between, strict=True)
        try:
            return next(reader), reader.line_num - 1
        except csv.Error:
            return [], 0


GLOVE = Dialect(" ", " ")
COMMA_LIST = Dialect(" ", ",")  # token 0.5,0.25


def _partition_comma_list(row: str, mark: str) -> tuple[str, str, str]:
    if mark not in row:
        return row, "", ""
    first, _, rest = _SPACE_AFTER_COMMA.sub(",", row).rpartition(mark)
    return first.rstrip(mark) or first, mark, rest


def find_delimiter(texts: Iterable[str], times: int = 1) -> str:
    """The delimiter that most texts hold this many times, or a space."""
    votes = [
        next((mark for mark in "\t;," if text.count(mark) >= times), " ")
        for text in texts
    ]
    return max("\t;, ", key=votes.count) if votes else " "


def is_column_numbers(cells: list[str]) -> bool:
    """Whether a row is the 0, 1, 2 that pandas puts above unnamed columns."""
    return len(cells) > 1 and cells == list(map(str, range(len(cells))))


def is_fraction(cell: str) -> bool:
    return bool(is_number(cell)) and not cell.lstrip("+-").isdigit()
