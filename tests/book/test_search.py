"""The site's search finds the section that answers a question."""

import gzip
import json
import re
import tomllib
from pathlib import Path
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.site
QUESTIONS = Path(__file__).with_name("questions")
FIELD = ".bd-search-container input"
FIRST = {
    "BERT uses sinusoids": "sinusoidal#belief-bert-uses-sinusoids",
    "int16": "debugging#belief-ids-are-small-so-int16-will-do",
    "positional encoding": "sinusoidal",
    "softmax": "padding#softmax-and-cross-entropy",
    "helix": "learned_positions#what-gpt-2-learned",
    "weight tying": "weight_tying",
    "what is an embedding": "introduction",
    "how do I visualise embeddings": "similarity#visualizing-embeddings",
    "which embedding model should I choose": "choosing",
    "how big should my embedding dimension be": "decisions#which-embedding-dimension",
    "how does RoPE work?": "rotary",
    "quantizaton": "quantization",
    "matryo": "quantization",
    "EmbeddingBag": "padding#pooling-without-padding",
    "from_pretrained": "lookup",
    "load_vectors": "api/vectors#embedlib.load_vectors",
    "embedlib.Vectors.nearest()": "api/vectors#embedlib.Vectors.nearest",
    "how do I use TextIndex": "api/search#embedlib.TextIndex",
    "類似度": "similarity#cosine-similarity",
    "単語ベクトル": "word2vec",
    "アテンションとは何ですか？": "attention#from-a-mean-to-attention",
    "クロスエンコーダ": "retrieval#reranking-with-a-cross-encoder",
    "如何可视化词向量": "similarity#visualizing-embeddings",
}


def label(address):
    """A section's name in the files of questions, such as ``lookup#real-tokenizers``."""
    return re.sub(r"^.*book/(\w+/)?|\.html|\?[^#]*", "", address)


def results(page, site, queries):
    """Types each query into one search page, and returns the labels of what it lists."""
    page.goto(f"{site}search.html?q=embedding")
    page.locator("#search-results a").first.wait_for()
    found = page.locator(FIELD).evaluate(
        """(field, queries) => queries.map(query => {
          field.value = query;
          field.dispatchEvent(new Event("input"));
          return [...document.querySelectorAll("#search-results a")].map(link => link.href);
        })""",
        list(queries),
    )
    return {q: [*map(label, links)] for q, links in zip(queries, found, strict=True)}


def test_nine_questions_in_ten_have_a_right_section_in_the_top_three(desktop, site):
    questions = {}
    for path in QUESTIONS.glob("*.toml"):
        questions |= tomllib.loads(path.read_text(encoding="utf-8"))
    with urlopen(f"{site}_static/data/sections.gzip") as response:
        sections = json.loads(gzip.decompress(response.read()))["sections"]
    wanted = {name for right in questions.values() for name in right}
    assert wanted - {label(section["url"]) for section in sections} == set()

    found = results(desktop, site, questions)
    missed = {q: found[q][:3] for q, right in questions.items() if not {*found[q][:3]} & {*right}}
    assert len(missed) <= len(questions) // 10, missed


def test_what_comes_first(desktop, site):
    plain = ["token embedding", "vectors", "nearest", "how do I load vectors"]
    nothing = [
        "best pizza recipe",
        "asdfghjkl",
        "weather in Paris tomorrow",
        "the",
        "クッキー",
        "☃",
    ]
    found = results(desktop, site, [*FIRST, *plain, *nothing])
    assert {q: found[q][0][: len(first)] for q, first in FIRST.items()} == FIRST
    assert [q for q in plain if found[q][0].startswith("api/")] == []
    assert [q for q in nothing if found[q]] == []
    expect(desktop.get_by_role("status")).to_contain_text("Nothing in the book matches “☃”")


def test_every_term_of_the_glossary_finds_its_section_in_each_language(desktop, site):
    desktop.goto(f"{site}book/reference/glossary.html")
    rows = desktop.locator("#glossary tbody tr").evaluate_all(
        """rows => rows.map(row =>
          [row.querySelector("a").href, ...[0, 2, 3].map(n => row.cells[n].innerText)])"""
    )
    wanted = {
        (term, label(link))
        for link, english, *cells in rows
        for term in [english, *"、".join(cells).split("、")]
    }
    assert len(wanted) > 500
    found = results(desktop, site, dict(wanted))
    assert {(term, links[0]) for term, links in found.items()} == wanted


def test_a_result_opens_at_its_section_and_marks_only_the_words_that_matter(desktop, site):
    desktop.goto(f"{site}search.html?q=why+divide+by+the+square+root+in+a+model")
    first = desktop.locator("#search-results li").first
    assert first.get_by_role("link").inner_text() == "Why divide by √(d)?"
    assert "\\" not in first.inner_text()
    first.get_by_role("link").click()
    expect(desktop.locator(":target .highlighted").first).to_be_in_viewport()
    assert desktop.url.endswith("attention.html#why-divide-by-sqrt-d")
    desktop.evaluate("MathJax.startup.promise")
    marked = {word.lower() for word in desktop.locator(".highlighted").all_text_contents()}
    assert "divide" in marked
    assert all(re.fullmatch(r"divid(e[sd]?|ing)|squar(e[sd]?|ing)|roots?", w) for w in marked)


def test_a_mark_is_a_whole_word_and_is_never_in_a_formula(desktop, site):
    desktop.goto(f"{site}book/order/attention.html?mark=d+score+(#why-divide-by-sqrt-d")
    desktop.locator(".highlighted").first.wait_for()
    desktop.evaluate("MathJax.startup.promise")
    around = desktop.locator(".highlighted").evaluate_all(
        """marks => marks.map(mark => mark.previousSibling.data.slice(-1) + mark.textContent
          + mark.nextSibling.data.slice(0, 1))"""
    )
    assert all(re.fullmatch(r"\W?(d|score)\W?", text, re.I) for text in around)
    formulas = desktop.locator(":target .math")
    assert formulas.count() == formulas.locator("mjx-container").count() > 0
    assert formulas.locator(".highlighted").count() == 0


def test_a_search_shows_no_drawing_code_and_keeps_the_query_as_text(desktop, site):
    desktop.goto(f"{site}search.html?q=<b>figsize")
    expect(desktop.get_by_role("status")).to_contain_text("“<b>figsize”")
    assert "figsize" not in desktop.locator("#search-results").inner_text()


def test_on_a_phone_the_data_loads_on_use_and_again_after_the_network_was_cut(phone, site):
    responses = []
    phone.on("response", lambda r: "/_static/data/" in r.url and responses.append(r))
    phone.goto(f"{site}search.html")
    field, status = phone.locator(FIELD), phone.get_by_role("status")
    links = phone.locator("#search-results a")
    expect(status).to_be_empty()
    assert responses == []

    phone.context.set_offline(True)
    field.fill("softmax")
    expect(status).to_contain_text("did not load")
    assert links.count() == 0
    phone.context.set_offline(False)
    expect(links.first).to_have_text("Softmax and cross-entropy")
    assert sum(int(response.headers["content-length"]) for response in responses) <= 3e6

    phone.context.set_offline(True)  # once it has loaded, the search needs no network
    field.fill("hybrid search")
    expect(links.first).to_have_text("Hybrid search")
    field.fill("W" * 200)
    expect(links).to_have_count(0)
    assert phone.evaluate("document.documentElement.scrollWidth") <= phone.viewport_size["width"]
