"""The way from a page of the site to its notebook, and from that notebook back to the site."""

import functools
import json
import re
from types import SimpleNamespace
from urllib.parse import urljoin
from urllib.request import urlopen

import nbformat
import pytest
from playwright.sync_api import expect

from book._ext.downloads import INVITATIONS, _site_address
from embedlib.course.exercises.judge import UNANSWERED
from scripts.chapters import ROOT
from tests.book.chapters import CHAPTERS
from tests.book.links import links_in


@functools.cache
def fetched(address):
    with urlopen(address) as response:
        return response.read().decode()


def page_of(site, chapter):
    return site + chapter.path.relative_to(ROOT).with_suffix(".html").as_posix()


def dead(links, site):
    """The links that lead neither to another site nor to a place that this one has."""

    def is_there(link):
        page, _, anchor = link.partition("#")
        return page.startswith(site) and (f'id="{anchor}"' if anchor else "<h1") in fetched(page)

    assert any(link.startswith(site) for link in links)
    return [
        link for link in links if not re.match(r"https?://(?!127)", link) and not is_there(link)
    ]


@pytest.mark.site
@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_offers_its_notebook_where_it_is_needed_with_links_to_the_site(site, name):
    page = page_of(site, CHAPTERS[name])
    for section in INVITATIONS:
        opening = rf'<section id="{section}">\s*<h2>.*</h2>\s*<div[^>]*><p>[^<]*<a href="(.*?)"'
        notebook = urljoin(page, re.search(opening, fetched(page))[1])
        assert notebook.endswith(f"/{name}.ipynb")
    links = links_in(json.loads(fetched(notebook))["cells"])
    assert dead([urljoin(page, link) for link in links], site) == []


@pytest.mark.site
def test_every_way_to_download_a_notebook_gives_links_that_work_anywhere(desktop, site):
    chapter = CHAPTERS["one_hot"]
    desktop.goto(page_of(site, chapter))
    desktop.get_by_text("Run it.").click()
    desktop.get_by_label("Download this page").hover()
    links = desktop.locator("a[href$='.ipynb']:visible")
    expect(links).to_have_count(4)  # the theme's, the first box's, and the two invitations'
    stored = [c for c in nbformat.read(chapter.path, 4).cells if c.cell_type == "code"]
    for link, button in zip(
        links.element_handles(), ["left", "left", "left", "middle"], strict=True
    ):
        with desktop.expect_download() as download:
            link.click(button=button)
        assert download.value.suggested_filename == "one_hot.ipynb"
        nbformat.validate(notebook := nbformat.read(download.value.path(), 4))
        assert dead(links_in(notebook.cells), site) == []
        assert [cell for cell in notebook.cells if cell.cell_type == "code"] == stored

    desktop.locator("#exercises").get_by_text("How to run it").click()
    expect(desktop.locator("#exercises .install")).to_contain_text(f"-c {site}downloads/pins.txt")


def test_a_site_that_knows_its_address_writes_it_into_the_notebooks():
    app = SimpleNamespace(
        builder=SimpleNamespace(get_target_uri="{}.html".format),
        config=SimpleNamespace(html_baseurl="https://example.org/embeddings"),
        env=SimpleNamespace(metadata={}),
    )
    address = _site_address(app, "book/table/padding", CHAPTERS["lookup"].path, "exercises")
    assert address == "https://example.org/embeddings/book/table/lookup.html#exercises"


@pytest.mark.site
@pytest.mark.parametrize("name", CHAPTERS)
def test_only_the_notebook_says_that_an_exercise_is_unanswered(site, name):
    assert UNANSWERED in CHAPTERS[name].path.read_text(encoding="utf-8")
    assert UNANSWERED not in fetched(page_of(site, CHAPTERS[name]))
