"""Each built page, in headless Chromium, on a phone and at a desk."""

import pytest
from playwright.sync_api import expect

from scripts.chapters import ROOT
from scripts.notebooks import CHECKED
from scripts.pages import PAGES
from tests.book.chapters import CHAPTERS, cells

pytestmark = pytest.mark.site
SHARES_CACHE = True
# A Japanese or Chinese character is a full em wide, and the box drawn in its place is narrower.
MISSING_GLYPHS = """async () => {
  await document.fonts.ready;
  const texts = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  let missing = "";
  for (let text; (text = texts.nextNode()); ) {
    const em = parseFloat(getComputedStyle(text.parentElement).fontSize);
    for (const found of text.data.matchAll(/[\\u4e00-\\u9fff]/g)) {
      range.setStart(text, found.index);
      range.setEnd(text, found.index + 1);
      const { width } = range.getBoundingClientRect();
      if (width > 0 && width < 0.9 * em) missing += found[0];
    }
  }
  return missing;
}"""
BROKEN_WORDS = """links => links.flatMap(link => {
  const texts = document.createTreeWalker(link, NodeFilter.SHOW_TEXT), broken = [];
  for (let text, range = document.createRange(); (text = texts.nextNode()); )
    for (const found of text.data.matchAll(/[A-Za-z]+/g)) {
      range.setStart(text, found.index);
      range.setEnd(text, found.index + found[0].length);
      if (new Set([...range.getClientRects()].map(r => r.top)).size > 1) broken.push(found[0]);
    }
  return broken;
})"""
OFF_SCREEN = """all => all.filter(e => {
  const { left, right } = e.getBoundingClientRect();
  return left < 8 || right > document.documentElement.clientWidth - 8;
}).map(e => e.closest("div, p").textContent.slice(0, 80))"""
SCROLLING = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
WRAPPED = """all => all.filter(pre => {
  const { lineHeight, paddingTop } = getComputedStyle(pre);
  const lines = (pre.clientHeight - 2 * parseFloat(paddingTop)) / parseFloat(lineHeight);
  return Math.round(lines) > pre.textContent.trimEnd().split("\\n").length;
}).map(e => e.textContent)"""


def visit(page, site, path):
    page.goto(site + path.relative_to(ROOT).with_suffix(".html").as_posix())
    page.evaluate("window.MathJax?.startup?.promise")
    for figure in page.locator(".interactive").all():
        figure.locator(".trace, .hm").first.wait_for(state="attached")


def those(page, selector, script):
    return page.locator(f"article :is({selector})").evaluate_all(script)


def assert_fits_a_phone(page):
    def count(selector):
        return page.locator(f"article {selector}").count()

    assert count(".math") == count(".math mjx-container")
    assert count("mjx-merror") + count("mjx-mtext[style*=red]") == 0
    assert page.evaluate(MISSING_GLYPHS) == ""
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    assert those(page, "mjx-math, section > p, h1, h2", OFF_SCREEN) == []
    assert those(page, "div.math, mjx-container[display]", SCROLLING) == []
    assert those(page, ".cell_output pre", WRAPPED) == []
    assert those(page, "p a", BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    for image in page.locator("article img").all():
        assert image.evaluate("image => image.naturalWidth") > 0
        assert " " in image.get_attribute("alt")


def swipe_up(page, figure):
    """Drag a finger over the figure, and wait for the page to follow."""
    figure.evaluate("figure => figure.scrollIntoView({ block: 'center', behavior: 'instant' })")
    box, start = figure.bounding_box(), page.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    touch = page.context.new_cdp_session(page)
    for kind, rise in [("Start", 0), *(("Move", n) for n in range(20, 161, 20))]:
        points = [{"x": x, "y": y - rise}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("start => scrollY > start + 80", arg=start)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_a_reference_page_on_a_phone(phone, site, path):
    visit(phone, site, path)
    assert_fits_a_phone(phone)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_on_a_phone(phone, site, chapter):
    visit(phone, site, CHAPTERS[chapter].path)
    figures = sum("alt" in cell.metadata for cell in cells(chapter, "code"))
    assert phone.locator("article :is(img, .interactive [role=img][aria-label])").count() == figures
    assert_fits_a_phone(phone)
    for figure in phone.locator(".interactive > div").all():
        axes = "plot => [plot.layout.xaxis.range, plot.layout.yaxis.range]"
        before = figure.evaluate(axes)
        swipe_up(phone, figure)
        figure.tap()
        figure.tap()
        assert figure.evaluate(axes) == before


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_at_a_desk(desktop, site, chapter):
    visit(desktop, site, CHAPTERS[chapter].path)
    expect(desktop.locator("article h1")).to_contain_text(f"{CHAPTERS[chapter].number}. ")
    assert not desktop.get_by_text("import torch").first.is_visible()
    checks = [cell for cell in cells(chapter, "code") if cell.source.startswith(CHECKED)]
    folds = desktop.locator(".cell:has(> details.checked)").all()
    for cell, fold in zip(checks, folds, strict=True):
        expect(fold.locator("summary")).to_have_text(cell.source.splitlines()[0][2:])
        assert not fold.locator(".cell_input").is_visible()
        assert fold.locator(".cell_output").is_visible() == bool(cell.outputs)
    desktop.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    assert those(desktop, "pre", SCROLLING) == []
    for figure in desktop.locator(".interactive:has(input)").all():
        drawn = figure.locator(".cartesianlayer")
        before = drawn.inner_html()
        for key in ("Home", "End"):
            figure.get_by_role("slider").press(key)
        desktop.wait_for_function(
            "([f, old]) => f.innerHTML != old", arg=[drawn.element_handle(), before]
        )
        assert "&" not in drawn.text_content()  # no markup shows
