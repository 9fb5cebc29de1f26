"""The welcome page, and the routes that start there."""

import re

import pytest
from playwright.sync_api import expect

from scripts.chapters import ROUTES, choose

pytestmark = pytest.mark.site


def card(page, route):
    return page.get_by_role("link", name=f"The {ROUTES[route]}")


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (375, 667)])
def test_the_first_screen_says_what_it_is_and_offers_routes_and_a_playground(
    desktop, site, width, height
):
    desktop.set_viewport_size({"width": width, "height": height})
    desktop.goto(f"{site}book/welcome.html")
    opening, box = desktop.locator("h1 + p"), desktop.locator(".playground [name=text]")
    for part in [opening, box, *(card(desktop, route) for route in ROUTES)]:
        expect(part).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_can_be_followed_from_the_start(desktop, site, route):
    desktop.goto(site)
    card(desktop, route).click()
    for chapter in choose([route]):
        desktop.wait_for_url(f"**/{chapter.name}.html")
        desktop.locator(".route li", has_text=ROUTES[route]).get_by_role("link").click()
    expect(desktop.locator("#routes-and-a-map")).to_be_in_viewport()


def test_the_map_links_to_every_chapter_and_picks_out_each_route(phone, site):
    phone.goto(f"{site}book/welcome.html")
    stops = phone.locator(".chapter-map a")
    assert stops.evaluate_all("links => links.map(link => link.href)") == [
        f"{site}book/{c.path.parent.name}/{c.name}.html" for c in choose([])
    ]
    colours = "links => links.map(link => getComputedStyle(link).backgroundColor)"
    [plain] = set(stops.evaluate_all(colours))
    for route, title in ROUTES.items():
        phone.get_by_role("radio", name=title).check()
        marked = [n for n, colour in enumerate(stops.evaluate_all(colours), 1) if colour != plain]
        assert marked == [chapter.number for chapter in choose([route])]


def test_each_decision_links_to_a_chapters_section(desktop, site):
    desktop.goto(f"{site}book/welcome.html")
    desktop.locator("article").get_by_role("link", name="decisions at a glance").click()
    desktop.wait_for_url("**/decisions.html")
    answers = desktop.locator("article section section").all()
    assert len(answers) >= 5
    for answer in answers:
        evidence = answer.get_by_role("link").and_(desktop.locator(".internal")).first
        expect(evidence).to_have_attribute("href", re.compile(r"^\.\./\w+/\w+\.html#."))
