"""Turn the book's pages into notebooks that are numbered, and that link to each other."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from scripts import api, notebooks
from scripts.chapters import BOOK, chapters, slug
from scripts.notebooks import digest
from scripts.pages import PAGES

START = Path("00_welcome.ipynb")
_LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)")


def places() -> dict[Path, Path]:
    """Where each page of the book has its copy."""
    copies = {page: page.relative_to(BOOK).with_suffix(".ipynb") for page in PAGES}
    copies |= {c.path: Path(f"{c.number:02}_{c.name}.ipynb") for c in chapters().values()}
    picture = BOOK / "_static" / "welcome.svg"
    return copies | {PAGES[0]: START, picture: Path("reference", picture.name)}


def copy_of(page: Path) -> NotebookNode:
    """A page as a notebook whose links lead to the other copies."""
    if page.suffix == ".ipynb":
        notebook = nbformat.read(page, as_version=4)
        first = notebook.cells[0]
        first.source = first.source.replace("# ", f"# {chapters()[page.stem].number}. ", 1)
    else:
        text = api.without_autodoc(page.read_text(encoding="utf-8"))
        text, *playground = re.split(r"\n+<!-- playground: (\w+) -->\n+", text)
        notebook = new_notebook(cells=[new_markdown_cell(text, id="page")])
        if playground:
            name, rest = playground
            code = (BOOK / f"_templates/playgrounds/{name}.py").read_text(encoding="utf-8").strip()
            cell = new_code_cell(code, id=digest(f"1 {code}"), metadata={"tags": ["your-turn"]})
            notebook.cells += [cell, new_markdown_cell(rest, id="rest")]
        notebook.metadata = nbformat.from_dict(notebooks.METADATA)
    notebook.cells = [part for cell in notebook.cells for part in _by_heading(cell, page)]
    return notebook


def relinked(text: str, page: Path, address: Callable[[Path, str | None], str]) -> str:
    """A page's Markdown, with each link into the book as ``address(target, anchor)`` writes it."""

    def rewritten(link: re.Match[str]) -> str:
        path, anchor = link.groups()
        target = (page.parent / path).resolve() if path else page
        if not path:  # a name in the API, which Sphinx finds on any page
            target = next((topic for topic in api.topics() if anchor in api.names(topic)), page)
        return f"]({address(target, anchor)})"

    return _LINK.sub(rewritten, text)


def _by_heading(cell: NotebookNode, page: Path) -> list[NotebookNode]:
    """Start a cell at each heading, with an ID that links can find."""
    if cell.cell_type == "code":
        return [cell]
    text = relinked(cell.source, page, partial(_address, page))
    parts = []
    for part in filter(None, re.split(r"\n+(?=#{2,3} )", text)):
        heading = re.match(r"#{2,3} (.*)", part)
        name = digest(slug(heading[1])) if heading else cell.id
        parts.append(new_markdown_cell(part, id=name))
    return parts


def _address(page: Path, target: Path, anchor: str | None) -> str:
    copies = places()
    address = Path(os.path.relpath(copies[target], copies[page].parent)).as_posix()
    return f"{address}#cell-id={digest(slug(anchor))}" if anchor else address
