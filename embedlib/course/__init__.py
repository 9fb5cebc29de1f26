"""What only the book's chapters need: data, small models, checks, display.

This package changes with the book, and is not part of the stable API.
"""

from embedlib.course import hub, processes, yours
from embedlib.course.datasets import data, media, wordnet
from embedlib.course.display.diagram import Diagram
from embedlib.course.display.interactive import show_figure, slider
from embedlib.course.display.labels import label_points
from embedlib.course.display.text import raises, show_source, show_table
from embedlib.course.effort import EFFORT, SEED
from embedlib.course.exercises import check
from embedlib.course.models import (
    language,
    matching,
    sentiment,
    speech,
    spelling,
    tabular,
)
from embedlib.course.models.batching import by_length
from embedlib.course.models.transformer import Block, TinyTransformer
from embedlib.course.notebook import setup
from embedlib.plot.style import for_plotly

__all__ = [
    "EFFORT",
    "SEED",
    "Block",
    "Diagram",
    "TinyTransformer",
    "by_length",
    "check",
    "data",
    "for_plotly",
    "hub",
    "label_points",
    "language",
    "matching",
    "media",
    "processes",
    "raises",
    "sentiment",
    "setup",
    "show_figure",
    "show_source",
    "show_table",
    "slider",
    "speech",
    "spelling",
    "tabular",
    "wordnet",
    "yours",
]
