"""The site's search finds the section that answers a question."""

import gzip
import json
import re
from urllib.request import urlopen

import pytest
import torch
from playwright.sync_api import expect

import embedlib
from embedlib.course import hub
from scripts import playgrounds

pytestmark = pytest.mark.site
LANDINGS = {
    "BERT uses sinusoids": "sinusoidal.html#belief-bert-uses-sinusoids",
    "int16": "debugging.html#belief-ids-are-small-so-int16-will-do",
    "positional encoding": "sinusoidal.html",
    "softmax": "padding.html#softmax-and-cross-entropy",
    "helix": "learned_positions.html#what-gpt-2-learned",
    "weight tying": "weight_tying.html",
    "load_vectors": "vectors.html#embedlib.load_vectors",
    "勾配": "gradients.html#used-rows-get-a-gradient-and-repeats-add",
    "単語埋め込み": "word2vec.html#from-text-to-training-pairs",
}


def first_result(page, query):
    page.locator(".bd-search-container input").fill(query)
    expect(page.get_by_role("status")).to_contain_text(f"“{query}”")
    return page.locator("#search-results a").first


def place(address):
    return re.sub(r".*/|\?[^#]*", "", address)


@pytest.mark.parametrize("query", LANDINGS)
def test_a_search_opens_at_its_section(desktop, site, query):
    desktop.goto(f"{site}search.html?q={query}")
    desktop.locator("#search-results a").first.click()
    desktop.wait_for_url("**/book/**")
    assert place(desktop.url).startswith(LANDINGS[query])
    expect(desktop.locator(":target, article:not(:has(:target)) h1")).to_be_in_viewport()
    if query.isascii():
        expect(desktop.locator("article .highlighted").first).to_be_attached()


def test_every_japanese_and_chinese_term_finds_its_section(desktop, site):
    desktop.goto(f"{site}book/reference/glossary.html")
    rows = desktop.locator("#glossary tbody tr").evaluate_all(
        """rows => rows.map(row =>
          [row.querySelector("a").href, row.cells[2].innerText, row.cells[3].innerText])"""
    )
    desktop.goto(f"{site}search.html")
    wanted = {
        t: place(link)
        for link, *cells in rows
        for t in "、".join(cells).split("、")
        if not t.isascii()
    }
    assert len(wanted) > 100
    assert {t: place(first_result(desktop, t).get_attribute("href")) for t in wanted} == wanted


def test_a_search_shows_no_drawing_code_and_keeps_the_query_as_text(desktop, site):
    desktop.goto(f"{site}search.html?q=<b>figsize")
    expect(desktop.get_by_role("status")).to_contain_text("“<b>figsize”")
    assert "figsize" not in desktop.locator("#search-results").inner_text()


def test_a_search_shows_a_formula_as_text(desktop, site):
    desktop.goto(f"{site}search.html")
    assert first_result(desktop, "why divide by").inner_text() == "Why divide by √(d)?"
    assert "\\" not in desktop.locator("#search-results li").first.inner_text()


@pytest.fixture(scope="module")
def encoder():
    _, rows = playgrounds.unpacked(playgrounds.read("static_encoder"))
    return embedlib.StaticEncoder(rows, hub.tokenizer(hub.MINILM))


@pytest.mark.download
def test_the_search_by_meaning_lists_the_nearest_sections(desktop, site, encoder):
    with urlopen(f"{site}_static/data/sections.gzip") as response:
        sections = json.loads(gzip.decompress(response.read()))
    vectors = [encoder.encode([f"{s['title']} {c}" for c in s["chunks"]]) for s in sections]
    desktop.goto(f"{site}search.html")
    field, status = (
        desktop.locator(".bd-search-container input"),
        desktop.locator("#meaning-status"),
    )
    for query in ["my vectors take up too much space", "how are texts cut up?", "<b>日本語"]:
        asked = encoder.encode([query])[0]
        best = torch.stack([(some @ asked).max() for some in vectors]).topk(3).indices
        field.fill(query)
        expect(status).to_contain_text(f"“{query}”")
        links = desktop.locator("#meaning-results a").all()[:3]
        assert [a.get_attribute("href") for a in links] == [sections[n]["url"] for n in best]
    field.fill("☃")
    expect(status).to_contain_text("no embedding")


def test_the_searchs_data_is_at_most_3_mb(site):
    with urlopen(f"{site}_static/data/sections.gzip") as response:
        sections = len(response.read())
    assert sections + (playgrounds.DATA / "static_encoder.safetensors").stat().st_size <= 3e6
