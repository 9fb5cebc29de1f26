"""An update of the book never changes a notebook that the reader has changed."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urljoin

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from scripts import copies, notebooks, workbook
from scripts.chapters import BOOK, ROOT
from tests.book.chapters import CHAPTERS
from tests.book.links import links_in

CHAPTER = CHAPTERS["one_hot"]
START = copies.START
STORED = ROOT / "tests" / "stored" / "notebooks-1" / START


@pytest.fixture
def book(monkeypatch):
    """A book of two pages, whose edition and chapter's name a test can change."""
    state = {"edition": "First edition.", "name": "03_one_hot.ipynb"}

    def copy_of(page):
        notebook = copies.copy_of(page)
        notebook.cells.append(new_markdown_cell(state["edition"] + state["name"], id="edition"))
        return notebook

    def places():
        return {BOOK / "welcome.md": START, CHAPTER.path: Path(state["name"])}

    monkeypatch.setattr(workbook, "copy_of", copy_of)
    monkeypatch.setattr(workbook, "places", places)
    return state


def edit(path, change=lambda notebook: notebook.cells.append(new_code_cell("check(answer)"))):
    notebook = nbformat.read(path, 4)
    change(notebook)
    nbformat.write(notebook, path)
    return path.read_bytes()


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ipynb")}


def text_of(path):
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells)


CHANGES = {
    "scratch cell": lambda notebook: notebook.cells.append(new_code_cell("check(answer)")),
    "deleted cell": lambda notebook: notebook.cells.pop(1),
    "output": lambda n: notebooks.code_cells(n)[0].outputs.append(new_output("stream", text="1")),
    "kernel": lambda notebook: notebook.metadata.kernelspec.update(name="mine"),
    "no record": lambda notebook: notebook.metadata.pop("embedlib"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_stays_and_the_new_version_is_beside_it(book, tmp_path, change):
    assert workbook.update(tmp_path) == (START, [])
    mine = edit(tmp_path / "03_one_hot.ipynb", CHANGES[change])
    book["edition"] = "Second edition."
    start, [news] = workbook.update(tmp_path)
    assert (tmp_path / "03_one_hot.ipynb").read_bytes() == mine
    assert "Second edition." in text_of(tmp_path / "03_one_hot_v2.ipynb")
    assert "(03_one_hot_v2.ipynb)" in news and news in text_of(tmp_path / start)


def test_with_no_new_version_nothing_is_written(book, tmp_path):
    workbook.update(tmp_path)
    edit(tmp_path / "03_one_hot.ipynb"), edit(tmp_path / START)
    before = files(tmp_path)
    assert workbook.update(tmp_path) == (START, []) and files(tmp_path) == before


def test_every_edited_version_survives_and_untouched_ones_do_not_pile_up(book, tmp_path):
    workbook.update(tmp_path)
    mine = {name: edit(tmp_path / name) for name in ["03_one_hot.ipynb", START.name]}
    book["edition"] = "Second edition."
    workbook.update(tmp_path)
    mine["03_one_hot_v2.ipynb"] = edit(tmp_path / "03_one_hot_v2.ipynb")
    for book["edition"] in ["Second edition.", "Third edition.", "Fourth edition."]:
        start, _ = workbook.update(tmp_path)
    found = files(tmp_path)
    assert found.items() >= mine.items() and start == Path("00_welcome_v2.ipynb")
    assert found.keys() - mine.keys() == {start.name, "03_one_hot_v3.ipynb"}
    assert "Fourth edition." in text_of(tmp_path / "03_one_hot_v3.ipynb")


@pytest.mark.parametrize("edited", [False, True])
def test_a_renumbered_chapter_leaves_only_an_edited_copy_behind(book, tmp_path, edited):
    workbook.update(tmp_path)
    mine = edit(tmp_path / "03_one_hot.ipynb") if edited else None
    book["name"] = "04_one_hot.ipynb"
    _, news = workbook.update(tmp_path)
    assert files(tmp_path).get("03_one_hot.ipynb") == mine and len(news) == edited
    assert "04_one_hot.ipynb" in files(tmp_path)


def test_a_deleted_copy_comes_back_under_the_name_that_links_use(book, tmp_path):
    workbook.update(tmp_path)
    edit(tmp_path / "03_one_hot.ipynb")
    book["edition"] = "Second edition."
    workbook.update(tmp_path)
    (tmp_path / "03_one_hot.ipynb").unlink()
    assert workbook.update(tmp_path) == (START, [])
    assert files(tmp_path).keys() == {START.name, "03_one_hot.ipynb"}


@pytest.mark.parametrize("name", ["03_one_hot.ipynb", START.name])
@pytest.mark.parametrize("content", [b"", b'{"cells": [', b"[]", b"{}", b"\xff\xfe{"])
def test_a_damaged_copy_is_named_and_left_alone(book, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    start, _ = workbook.update(tmp_path)
    assert (tmp_path / name).read_bytes() == content
    assert f"`{name}` is damaged" in text_of(tmp_path / start)
    assert "First edition." in text_of(tmp_path / name.replace(".", "_v2."))


def test_an_update_that_is_cut_short_or_run_twice_at_once_loses_nothing(book, tmp_path):
    workbook.update(tmp_path)
    mine = edit(tmp_path / "03_one_hot.ipynb")
    before, book["edition"] = files(tmp_path), "Second edition."

    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("os.fsync", interrupted)
        workbook.update(tmp_path)
    assert files(tmp_path) == before
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(workbook.update, [tmp_path, tmp_path])
    assert first == second and files(tmp_path)["03_one_hot.ipynb"] == mine
    assert files(tmp_path).keys() - before.keys() == {"03_one_hot_v2.ipynb"}


@pytest.mark.parametrize("edited", [False, True])
def test_a_copy_in_format_version_1_is_recognised(book, tmp_path, edited):
    shutil.copy(STORED, tmp_path)
    mine = edit(tmp_path / START) if edited else None
    start, _ = workbook.update(tmp_path)
    assert "First edition." in text_of(tmp_path / start) and (start != START) == edited
    assert (files(tmp_path)[START.name] == mine) == edited


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The folder that ``make lab`` writes, and that notebooks.zip holds."""
    workbook.update(folder := tmp_path_factory.mktemp("notebooks"))
    return folder


def test_every_page_gets_a_copy_that_is_then_seen_as_untouched(whole):
    written = [whole / place for place in copies.places().values() if place.suffix == ".ipynb"]
    assert len(written) > len(CHAPTERS)
    assert [path for path in written if workbook._read(path).changed] == []


def test_every_link_and_image_in_the_copies_leads_to_a_file_and_a_cell(whole):
    cells = {path: json.loads(path.read_bytes())["cells"] for path in whole.rglob("*.ipynb")}
    places = {path.as_uri() for path in whole.rglob("*.*")}
    places |= {f"{path.as_uri()}#cell-id={cell['id']}" for path in cells for cell in cells[path]}
    links = [urljoin(path.as_uri(), link) for path in cells for link in links_in(cells[path])]
    inside = [link for link in links if not link.startswith("http")]
    assert len(inside) > 1000 and set(inside) - places == set()
