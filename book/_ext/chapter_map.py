"""Draw a map of the chapters where a page says ``<!-- chapter map -->``.

The map is a grid of links, which ``welcome.css`` lays out. Its buttons pick out a route without a
script. A notebook shows nothing for the comment, so the table of routes should stand beside it.
"""

from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from book._ext.figures import raw
from docutils import nodes
from scripts.chapters import ROOT, ROUTES, Chapter, chapters
from sphinx.application import Sphinx


def place_map(app: Sphinx, doctree: nodes.document) -> None:
    for mark in list(doctree.findall(nodes.raw)):
        if mark.astext().strip() == "<!-- chapter map -->":
            mark.replace_self(raw(_map(ROOT / app.env.docname)))


def _map(page: Path) -> str:
    buttons = "".join(
        f'<label><input type="radio" name="route" value="{route}"{" checked" * (route == "full")}>'
        f" {title}</label>"
        for route, title in {"full": "Every chapter", **ROUTES}.items()
    )
    parts = "".join(
        f"<div><p>{escape(part)}</p><ul>{''.join(_stop(c, page) for c in members)}</ul></div>"
        for part, members in groupby(chapters().values(), key=lambda chapter: chapter.part)
    )
    return (
        f'<div class="chapter-map"><fieldset aria-label="Show a route">{buttons}</fieldset>'
        f'<nav aria-label="Map of the chapters">{parts}</nav></div>'
    )


def _stop(chapter: Chapter, page: Path) -> str:
    address = chapter.link(page).removesuffix(".ipynb")
    return (
        f'<li data-routes="{" ".join(["full", *chapter.routes])}">'
        f'<a href="{address}.html" title="{escape(chapter.summary)}">'
        f"<b>{chapter.number}</b> {escape(chapter.label)}</a></li>"
    )


def add_style(app: Sphinx, name: str, _template: str, _page: Any, _tree: Any) -> None:
    if name == app.config.root_doc:
        app.add_css_file("welcome.css")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", place_map)
    app.connect("html-page-context", add_style)
    return {"parallel_read_safe": True}
