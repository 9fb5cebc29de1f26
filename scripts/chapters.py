"""The chapters, read from their sources in the order of ``_toc.yml``."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jupytext
import yaml
from myst_parser.mdit_to_docutils.base import default_slugify as slug
from nbformat import NotebookNode

from embedlib.course.hub import catalogue
from embedlib.course.hub.catalogue import Extent, Needs

ROOT = Path(__file__).parents[1].resolve()
BOOK = ROOT / "book"
# The routes by their names in the front matter. There is also "full", which is every chapter.
ROUTES = {"hour": "First hour", "short": "Short route", "search": "Search route"}
VERDICTS = ("False", "Half true", "It depends")
_BELIEF = re.compile(r'^### (Belief: "(.*)")\n\n> \*\*(.*?)\.\*\* (.*(?:\n>.*)*)', re.M)


class Belief(NamedTuple):
    claim: str
    verdict: str
    reason: str
    anchor: str


@dataclass(frozen=True)
class Chapter:
    """A source file. Its cells are the author's, before anything is added."""

    number: int
    part: str
    path: Path  # of its notebook
    source: Path
    label: str  # a word or two, for the map of the chapters
    summary: str
    routes: list[str]
    purpose: str  # of the part, if this chapter opens one
    cells: list[NotebookNode]

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def title(self) -> str:
        return self.prose.partition("\n")[0].removeprefix("# ")

    @property
    def prose(self) -> str:
        return "\n\n".join(c.source for c in self.cells if c.cell_type == "markdown")

    @property
    def code(self) -> list[NotebookNode]:
        return [cell for cell in self.cells if cell.cell_type == "code"]

    @property
    def beliefs(self) -> list[Belief]:
        return [
            Belief(claim, verdict, reason.replace("\n>", ""), slug(heading))
            for heading, claim, verdict, reason in _BELIEF.findall(self.prose)
        ]

    @property
    def needs(self) -> Needs:
        """What its call of ``setup`` downloads."""
        [call] = (
            node
            for cell in self.code
            for node in ast.walk(ast.parse(cell.source))
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setup"
        )
        lists = {k.arg: [getattr(catalogue, e.attr) for e in k.value.elts] for k in call.keywords}
        return Needs(**lists)

    def link(self, page: Path) -> str:
        """Its address from another page of the book."""
        return (
            "../" * (len(page.relative_to(BOOK).parts) - 1) + self.path.relative_to(BOOK).as_posix()
        )


@cache
def chapters() -> dict[str, Chapter]:
    """Every entry of the contents that has a source, by its notebook's name."""
    found: dict[str, Chapter] = {}
    for part in yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))["parts"]:
        for entry in part["chapters"]:
            path = ROOT / f"{entry['file']}.ipynb"
            source = BOOK / "source" / path.relative_to(BOOK).with_suffix(".md")
            if source.exists():
                head, *cells = jupytext.read(source, fmt="md").cells
                front = next(yaml.safe_load_all(head.source))
                about = front["label"], front["summary"], front.get("routes", [])
                found[path.stem] = Chapter(
                    len(found) + 1,
                    part["caption"],
                    path,
                    source,
                    *about,
                    front.get("part", ""),
                    cells,
                )
    return found


def choose(names: list[str]) -> list[Chapter]:
    """The chapters with these names, or on the routes with these names; by default all."""
    every = list(chapters().values())
    options = {chapter.name: [chapter] for chapter in every}
    options |= {route: [c for c in every if route in c.routes] for route in ROUTES}
    options["full"] = every
    if unknown := [name for name in names if name not in options]:
        raise SystemExit(
            f"No chapter is called {', '.join(unknown)}. Choose from: {', '.join(options)}"
        )
    return [c for c in every if any(c in options[name] for name in names or ["full"])]


def needs_of(some: list[Chapter]) -> Needs:
    """All that these chapters download."""
    every = [chapter.needs for chapter in some]
    return Needs(*([n for needs in every for n in needs.at(e)] for e in reversed(Extent)))
