"""A chapter's notebook: built from its source, given outputs, and stored."""

import copy
import hashlib
import json
from collections import Counter
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from embedlib._files import atomic_write
from embedlib.course.display.interactive import PLOTLY
from scripts.chapters import ROUTES, Chapter, choose
from scripts.citations import in_full
from scripts.kernels import Client

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
FOLDED = {"hide-input", "setup"}
# How a folded cell of controls and asserts begins. JupyterLab shows a folded cell's first line.
CHECKED = "# How we checked"
NEXT = "Next on your route"


def build(chapter: Chapter) -> NotebookNode:
    """The notebook without outputs: the source's cells, and what follows from them."""
    cells = copy.deepcopy(chapter.cells)
    if chapter.purpose:
        opening = f"\n\n> **Part {chapter.part}.** {chapter.purpose}\n\n"
        cells[0].source = cells[0].source.replace("\n\n", opening, 1)
    cells[0].source += f"\n\n{_how_to_run(chapter)}"
    if chapter.routes:
        cells.append(new_markdown_cell(_next_on_routes(chapter)))
    seen: Counter[str] = Counter()
    for cell in cells:
        own = {key: cell.metadata[key] for key in ("alt", "tags") if key in cell.metadata}
        cell.metadata = nbformat.from_dict(own)
        if FOLDED.intersection(own.get("tags", [])):
            cell.metadata.jupyter = {"source_hidden": True}
        if cell.cell_type == "markdown":
            cell.source = in_full(cell.source)
        seen[cell.source] += 1
        cell.id = digest(f"{seen[cell.source]} {cell.source}")
    return new_notebook(cells=cells, metadata=nbformat.from_dict(METADATA))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def with_stored_outputs(chapter: Chapter) -> NotebookNode | None:
    """The notebook with the outputs that it has now; None if its code has changed."""
    if not chapter.path.exists():
        return None
    notebook = build(chapter)
    new, old = code_cells(notebook), code_cells(nbformat.read(chapter.path, as_version=4))
    if [cell.source for cell in new] != [cell.source for cell in old]:
        return None
    for cell, stored in zip(new, old, strict=True):
        cell.update(outputs=stored.outputs, execution_count=stored.execution_count)
    return notebook


def with_new_outputs(chapter: Chapter, *, allow_errors: bool = False) -> NotebookNode:
    notebook = build(chapter)
    Client(
        notebook,
        allow_errors=allow_errors,
        record_timing=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": chapter.source.parent}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    return notebook


def is_current(chapter: Chapter) -> bool:
    """Whether the stored notebook is the one that its source makes."""
    notebook = with_stored_outputs(chapter)
    return notebook is not None and as_text(notebook) == chapter.path.read_text(encoding="utf-8")


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def as_text(notebook: NotebookNode) -> str:
    """What nbformat writes, but with a figure's data on one line, not a line to a number."""
    notebook, figures = copy.deepcopy(notebook), {}
    for cell in code_cells(notebook):
        for data in (o.data for o in cell.outputs if PLOTLY in o.get("data", {})):
            line = json.dumps(data[PLOTLY], separators=(",", ":"), sort_keys=True)
            data[PLOTLY] = digest(line)
            figures[f'"{digest(line)}"'] = line
    text = nbformat.writes(notebook)
    for mark, line in figures.items():
        text = text.replace(mark, line)
    return f"{text}\n"


def write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write_text(as_text(notebook), encoding="utf-8", newline="\n")


def _how_to_run(chapter: Chapter) -> str:
    needs = chapter.needs
    return (
        "> **Run it.** This chapter is a notebook: see "
        "[how to run it](../reference/running.md).\n"
        f"> It downloads {needs.describe() if needs else 'nothing'}."
    )


def _next_on_routes(chapter: Chapter) -> str:
    """A box that says where each route leads. Routes that go the same way share a line."""
    ways: dict[str, list[str]] = {}
    for route in chapter.routes:
        way = "this is the end. [The map](../welcome.md#routes-and-a-map) shows the other chapters."
        if later := [c for c in choose([route]) if c.number > chapter.number]:
            way = f"[{later[0].title}]({later[0].link(chapter.path)})"
        ways.setdefault(way, []).append(ROUTES[route])
    lines = (f"> - {', '.join(titles).capitalize()}: {way}" for way, titles in ways.items())
    return "\n".join([f"> **{NEXT}**", ">", *lines])
