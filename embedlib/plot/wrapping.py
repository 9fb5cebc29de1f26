"""Whole texts cut to the size of a label."""

import textwrap
import unicodedata

from embedlib.plot.style import for_plotly

COLUMNS = 40  # a hover label of this width fits a phone
_FILLER = "\0"  # stands for the second column of a wide character


def is_wider(text: str, columns: int) -> bool:
    return len(_widened(text[: columns + 1])) > columns


def wrapped(text: str, lines: int, uncut_width: int) -> str:
    """Escape a text for plotly, in at most so many lines.

    A text of up to ``uncut_width`` columns is drawn as a token is, on one line
    and with its line breaks spelled out.
    """
    if not is_wider(text, uncut_width) or text.isspace():
        return for_plotly(text[:uncut_width])
    start = " ".join(text.split())[: COLUMNS * (lines + 1)]
    found = [
        line.replace(_FILLER, "").strip()
        for line in textwrap.wrap(_widened(start), COLUMNS)
    ]
    found = list(filter(None, found))
    shown = "<br>".join(map(for_plotly, found[:lines]))
    return f"{shown}…" if found[lines:] else shown


def _widened(text: str) -> str:
    """Pad each Japanese or Chinese character, which takes two columns."""
    return "".join(
        c + _FILLER if unicodedata.east_asian_width(c) in "WF" else c
        for c in text
    )
