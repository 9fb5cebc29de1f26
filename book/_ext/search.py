"""Write what the site's search reads: the text of every section, and the glossary.

The browser indexes and embeds that text itself, in ``_static/modules/search/``, so building the
site needs no model.
"""

import gzip
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from bs4 import BeautifulSoup, SoupStrainer, Tag
from pylatexenc.latex2text import LatexNodes2Text
from scripts.chapters import ROOT, Chapter, chapters
from sphinx.application import Sphinx

GLOSSARY = "book/reference/glossary.html"
# These only point to the sections that say the same.
SIGNPOSTS = {"book/reference/beliefs.html", "book/reference/api.html"}
NOISE = """
details, script, style, svg, .headerlink, .viewcode-link, .section-number,
.playground, .chapter-map, .route, .run-it, .box.part,
.toctree-wrapper, #contents, #glossary, #sources
"""
REVIEWS = {"exercises", "take-aways", "your-turn"}  # they return to what another section teaches
CHUNK = 60  # words, at most


class Section(NamedTuple):
    url: str
    kind: str  # "opening", "lesson", "review" or "api"
    title: str
    parent: str  # the heading above it, unless that is the page's
    chapter: str
    chunks: list[str]
    bold: list[str]  # the terms that it introduces, and the errors that it shows
    code: list[str]


class Term(NamedTuple):
    url: str
    name: str
    means: str
    translations: list[str]


def sections(site: Path, page: str) -> list[Section]:
    article = _article(site, page)
    for noise in article.select(NOISE):
        noise.extract()
    for formula in article.select("div.math"):  # an excerpt has no room for one
        formula.string = " … "
    for verdict in article.select(".verdict > p:first-child > strong:first-child"):
        verdict.append(".")
    chapter = article.h1.text
    found: list[Section] = []
    # Inner sections first, each taken out, so that its parent has only its own text.
    for section in reversed(article.select("section, dl.py")):
        heading = section.find(["h1", "h2", "h3", "h4", "dt"]).extract()
        anchor = heading.get("id") or section["id"]
        title = anchor.removeprefix("embedlib.") if heading.name == "dt" else heading.text
        url = page if heading.name == "h1" else f"{page}#{anchor}"
        parent = section.parent.find("h2", recursive=False)
        section.extract()
        outputs = "\n".join(output.extract().text for output in section.select(".cell_output"))
        errors = re.findall(r"^\w+Error: .*", outputs, re.M)
        listings = "\n".join(block.extract().text for block in section.select("pre"))
        code = [*errors, *filter(None, map(str.strip, listings.splitlines()))]
        kind = _kind(page, heading, anchor)
        text = _summary(page) + section.text if kind == "opening" else section.text
        bold = [term.text for term in section.select("p:not(.figure-note, .box *) > strong")]
        above = parent.text if parent else ""
        # A heading that stands right above another is described by what follows that one.
        chunks = _chunks(text) if text.strip() or not found else found[-1].chunks[:1]
        found.append(Section(url, kind, title, above, chapter, chunks, bold + errors, code))
    return found[::-1]


def _kind(page: str, heading: Tag, anchor: str) -> str:
    if "/api/" in page:
        return "api"
    if heading.name == "h1":
        return "opening"
    return "review" if anchor in REVIEWS else "lesson"


def _summary(page: str) -> str:
    return "".join(f"{c.summary} " for c in chapters().values() if _page(c) == page)


def _page(chapter: Chapter) -> str:
    return chapter.path.relative_to(ROOT).with_suffix(".html").as_posix()


def _chunks(text: str) -> list[str]:
    """Whole sentences, unless one is too long."""
    chunks: list[list[str]] = [[]]
    for words in map(str.split, re.split(r"(?<=[.?])\s", text)):
        for part in (words[n : n + CHUNK] for n in range(0, len(words), CHUNK)):
            if len(chunks[-1]) + len(part) > CHUNK:
                chunks.append([])
            chunks[-1] += part
    return [" ".join(chunk) for chunk in chunks]


def glossary(site: Path) -> Iterator[Term]:
    for row in _article(site, GLOSSARY).select("#glossary tbody tr"):
        term, means, *cells = row.select("td")
        translations = [name for cell in cells for name in cell.text.split("、")]
        yield Term(urljoin(GLOSSARY, term.a["href"]), term.text, means.text, translations)


def _article(site: Path, page: str) -> Tag:
    markup = (site / page).read_text(encoding="utf-8")
    # Most of a page's tags only colour its code, and would make it slow to parse.
    markup = re.sub(r'<span class="\w{1,3}">([^<]*)</span>', r"\1", markup)
    article = BeautifulSoup(markup, "html.parser", parse_only=SoupStrainer("article")).article
    for formula in article.select("span.math"):  # results are plain text
        formula.string = LatexNodes2Text().latex_to_text(formula.text)
    return article


def write_sections(site: Path, pages: set[str]) -> None:
    """The chapters come first and in order, so that the search can tell where a name is new."""
    numbers = {_page(chapter): chapter.number for chapter in chapters().values()}
    ordered = sorted(pages - SIGNPOSTS, key=lambda page: (numbers.get(page, math.inf), page))
    every = [section for page in ordered for section in sections(site, page)]
    book = {
        "sections": [section._asdict() for section in every],
        "glossary": [term._asdict() for term in glossary(site)],
    }
    text = json.dumps(book, ensure_ascii=False, separators=(",", ":"))
    packed = gzip.compress(text.encode(), mtime=0)  # not every host compresses what it serves
    (site / "_static" / "data" / "sections.gzip").write_bytes(packed)


def finish(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        write_sections(Path(app.outdir), {f"{name}.html" for name in app.env.found_docs})


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", finish)
    return {"parallel_read_safe": True}
