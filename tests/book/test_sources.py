"""What is made from the chapters' sources stays in step with them."""

import copy
import dataclasses
import re
import shutil
from unittest.mock import patch

import nbformat
import pytest

from book._ext.downloads import run_box
from book._ext.figures import _fold_opening
from embedlib.course import hub
from scripts import copies, notebooks, pages, refresh, workbook
from scripts.chapters import BOOK, choose, needs_of
from tests.book.chapters import CHAPTERS
from tests.book.names import set_twice


def test_every_source_and_every_notebook_is_in_the_contents():
    assert set(BOOK.glob("source/*/*.md")) == {c.source for c in CHAPTERS.values()}
    assert set(BOOK.glob("*/*.ipynb")) == {c.path for c in CHAPTERS.values()}


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.stem)
def test_the_page_is_up_to_date(page):
    assert pages.made(page) == page.read_text(encoding="utf-8"), "run: make refresh"


def test_a_route_needs_what_its_chapters_need():
    assert (
        needs_of(choose(["lookup", "padding", "attention"]))
        .describe()
        .startswith("GPT-2, and the input layer of BERT, and the tokenizers of multilingual")
    )
    assert [c.number for c in choose(["padding", "short"])][:5] == [1, 2, 3, 4, 6]
    with pytest.raises(SystemExit, match=r"No chapter is called lokup\. Choose from: intro"):
        choose(["lokup"])


@pytest.fixture
def draft(tmp_path, monkeypatch):
    """A chapter that may be edited, and the list of its runs."""
    chapter, runs = CHAPTERS["one_hot"], []
    path = tmp_path / "one_hot.ipynb"
    shutil.copy(chapter.path, path)
    onward = notebooks._next_on_routes(chapter)
    monkeypatch.setattr(notebooks, "_next_on_routes", lambda _: onward)
    monkeypatch.setattr(pages, "PAGES", [])
    monkeypatch.setattr(
        notebooks, "with_new_outputs", lambda c: runs.append(c) or notebooks.build(c)
    )
    return dataclasses.replace(chapter, path=path, cells=copy.deepcopy(chapter.cells)), runs


def test_a_prose_edit_keeps_the_outputs_and_needs_no_run(draft):
    chapter, runs = draft
    before = notebooks.code_cells(nbformat.read(chapter.path, 4))
    chapter.cells[0].source += "\n\nA new sentence."
    assert not notebooks.is_current(chapter)
    refresh.refresh([chapter])
    after = nbformat.read(chapter.path, 4)
    assert "A new sentence." in after.cells[0].source
    assert notebooks.code_cells(after) == before and not runs


@pytest.mark.parametrize("edit", ["", "\nprint(1)"])
def test_a_code_edit_or_no_edit_runs_the_chapter(draft, edit):
    chapter, runs = draft
    chapter.code[2].source += edit
    assert notebooks.is_current(chapter) == (not edit)
    refresh.refresh([chapter])
    assert runs == [chapter]


@pytest.mark.parametrize(
    ("cells", "found"),
    [
        (["ids = 1", "E[ids]", "ids = 2"], {"ids": [0, 2]}),
        (["import a", "import a", "a = 1", "a.b"], {"a": [-1, 2]}),
        (["n = 1", "[n for n in a], {n: n for n in a}, {n for n in a}", "n"], {}),
        (["x = 1", "x = x + 1"], {"x": [0, 1]}),
        (["n = 1\ndef f(): return n", "for n in a: pass", "f()"], {"n": [0, 1]}),
        (["rows = 1\nprint(rows)", "for rows in a: print(rows)"], {}),
    ],
)
def test_a_name_that_two_cells_set_is_found(cells, found):
    assert set_twice(cells) == found


def test_the_repositorys_address_turns_its_links_on():
    chapter = CHAPTERS["lookup"]
    assert "http" not in run_box(chapter, "../../", "", "main")
    box = run_box(chapter, "../../", "https://github.com/OWNER/NAME/", "main")
    assert '"https://github.com/OWNER/NAME/blob/main/book/source/table/lookup.md"' in box
    assert "colab.research.google.com/github/OWNER/NAME/blob/main/book/table/lookup.ipynb" in box


@pytest.mark.parametrize(
    ("metadata", "label"),
    [
        ({"tags": ["setup"]}, "Imports and set-up"),
        ({"tags": ["hide-input"], "alt": "A chart"}, "Drawing code"),
        ({"tags": ["hide-input"]}, "Supporting code"),
    ],
)
def test_a_folded_cell_is_labelled_by_what_it_does(metadata, label):
    cell = nbformat.v4.new_code_cell("x = 1", metadata=nbformat.from_dict(metadata))
    assert f"<summary>{label}</summary>" in _fold_opening(cell)


def test_each_part_and_no_other_chapter_opens_by_saying_what_it_is_for():
    every = choose([])
    firsts = {chapter.part: chapter for chapter in reversed(every)}
    assert [c.name for c in every if c.purpose] == [c.name for c in reversed(firsts.values())]


@pytest.mark.download
def test_the_welcome_notebook_has_a_cell_in_its_playgrounds_place(tmp_path):
    workbook.update(tmp_path)
    [cell] = notebooks.code_cells(nbformat.read(tmp_path / copies.START, 4))
    names = {}
    with patch("embedlib.course.setup"):  # which sets global styles
        exec(cell.source, names)
    assert names["cut"].ids == hub.tokenizer(hub.GPT2).encode(names["my_text"])
    assert names["steps"]["0"][0] == len(names["my_text"].encode())


def test_a_term_is_introduced_once():
    """Bold type marks an introduction. A term may also have one preview, before its own chapter."""
    glossary = (BOOK / "reference" / "glossary.md").read_text(encoding="utf-8")
    terms = re.findall(r"^\| \[(.*?)\]\(", glossary, re.M)
    texts = {name: " ".join(chapter.prose.split()) for name, chapter in CHAPTERS.items()}
    assert len(terms) > 100
    for term in terms:
        bold = re.compile(rf"\*\*{re.escape(term)}s?( \(\w+\))?\*\*", re.I)
        introduced = [name for name, text in texts.items() if bold.search(text)]
        assert len(introduced) <= 2, f"Link to '{term}' in the later of {introduced}"
