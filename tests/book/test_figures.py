"""A mouse zooms the interactive figures, and no name on a map covers another."""

from itertools import combinations
from math import dist

import plotly.offline
import pytest
import torch
from playwright.sync_api import expect

from embedlib import Vectors
from embedlib.course.display import interactive
from embedlib.plot import token_map
from tests.book.chapters import CHAPTERS
from tests.book.test_pages import visit

pytestmark = pytest.mark.site
RANGES = "plot => [...plot.layout.xaxis.range, ...plot.layout.yaxis.range]"
BOXES = "all => all.map(part => part.getBoundingClientRect().toJSON())"


def opened(page, site, chapter):
    visit(page, site, CHAPTERS[chapter].path)
    holder = page.locator(".interactive").first
    holder.evaluate("holder => holder.scrollIntoView({ block: 'center', behavior: 'instant' })")
    return holder, holder.locator("> div")


def drag(plot, start, end):
    """Drag the mouse between two places, each given as shares of the plotting area."""
    box, mouse = plot.locator(".nsewdrag").bounding_box(), plot.page.mouse
    for (x, y), press in [(start, mouse.down), (end, mouse.up)]:
        mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        press()


def names_apart(plot):
    """The names that are drawn, which must cover neither each other nor a point."""

    def overlap(a, b):
        sides = [("left", "right"), ("top", "bottom")]
        return all(min(a[to], b[to]) - max(a[start], b[start]) > 1 for start, to in sides)

    names = plot.locator(".names text")
    boxes, points = (
        names.evaluate_all(BOXES),
        plot.locator(".scatterlayer .point").evaluate_all(BOXES),
    )
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert not any(overlap(box, point) for box in boxes for point in points)
    assert plot.locator(".textpoint").count() == 0
    return set(names.all_text_contents())


@pytest.mark.parametrize("chapter", ["clustering", "patches"])
def test_a_mouse_zooms_and_resets_and_the_wheel_scrolls_the_page(desktop, site, chapter):
    holder, plot = opened(desktop, site, chapter)
    expect(holder.get_by_text("Drag a box to zoom in")).to_be_visible()
    whole = plot.evaluate(RANGES)
    drag(plot, (0.3, 0.3), (0.6, 0.6))
    left, right, *_ = plot.evaluate(RANGES)
    assert right - left == pytest.approx(0.3 * (whole[1] - whole[0]), rel=0.1)
    holder.get_by_role("button", name="Reset").click()
    assert plot.evaluate(RANGES) == pytest.approx(whole)
    plot.hover()
    start = desktop.evaluate("scrollY")
    desktop.mouse.wheel(0, 200)
    desktop.wait_for_function("start => scrollY > start + 80", arg=start)
    assert plot.evaluate(RANGES) == pytest.approx(whole)


def test_zooming_makes_room_for_every_name(desktop, site):
    holder, plot = opened(desktop, site, "similarity")
    assert len(names_apart(plot)) > 20
    drag(plot, (0.15, 0.05), (0.45, 0.35))
    animals_and_feelings = plot.evaluate("plot => [...plot.data[0].text, ...plot.data[3].text]")
    expect(holder).not_to_contain_text("more name")
    assert names_apart(plot) == set(animals_and_feelings)
    plot.locator(".legendtoggle").first.click()
    expect(plot.locator(".names text")).to_have_count(6)


def test_on_a_phone_the_hidden_names_are_counted_and_a_tap_shows_a_point(phone, site):
    holder, plot = opened(phone, site, "similarity")
    hidden = plot.locator(".scatterlayer .point").count() - len(names_apart(plot))
    expect(holder).to_contain_text(f"Tap the points to see {hidden} more name")
    # Where two markers overlap, a tap may show either, so we tap those that stand clear.
    points = plot.locator(".scatterlayer .point")
    places = [(box["x"], box["y"]) for box in points.evaluate_all(BOXES)]
    names = plot.evaluate("plot => plot.data.flatMap(trace => trace.text)")
    clear = [n for n, p in enumerate(places) if sorted(dist(p, q) for q in places)[1] > 10]
    assert len(clear) >= 3
    for n in clear:
        points.nth(n).tap(force=True)
        expect(plot.locator(".hovertext tspan").first).to_have_text(names[n], timeout=20_000)


def test_names_follow_their_points_and_keep_apart_at_each_step(phone, site):
    holder, plot = opened(phone, site, "gradients")
    slider, places = holder.get_by_role("slider"), set()
    steps = range(int(slider.get_attribute("max")) + 1)
    for step in steps:
        slider.fill(str(step))
        assert len(names_apart(plot)) == 7
        places.add(plot.locator(".names").inner_html())
    assert len(places) > len(steps) / 2


def test_in_a_notebook_a_drag_zooms_once_the_tool_is_chosen(desktop, monkeypatch):
    shown = {}
    monkeypatch.setattr(interactive, "display", lambda output, raw: shown.update(output))
    interactive.show_figure(token_map(Vectors(["a", "b", "c"], torch.eye(3))))
    desktop.set_content(f"<script>{plotly.offline.get_plotlyjs()}</script><div id='map'></div>")
    desktop.evaluate(
        "async spec => { await Plotly.newPlot('map', spec) }", shown[interactive.PLOTLY]
    )
    plot = desktop.locator("#map")
    whole = plot.evaluate(RANGES)
    drag(plot, (0.3, 0.3), (0.6, 0.6))
    assert plot.evaluate(RANGES) == whole
    plot.locator("[data-title='Zoom']").click()
    drag(plot, (0.3, 0.3), (0.6, 0.6))
    assert plot.evaluate(RANGES) != whole
    plot.locator("[data-title='Reset axes']").click()
    assert plot.evaluate(RANGES) == pytest.approx(whole)
