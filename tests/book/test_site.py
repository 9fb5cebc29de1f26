"""Getting around the built site, and taking things home."""

import io
import os
import shlex
import subprocess
import sys
import venv
import zipfile

import plotly.offline
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from embedlib import Vectors
from embedlib.plot import token_map
from scripts.chapters import ROOT

pytestmark = pytest.mark.site


def test_the_phone_menus_lead_on_and_close(phone, site):
    phone.goto(f"{site}book/welcome.html")
    phone.locator("button.primary-toggle:visible").click()
    phone.get_by_role("dialog").get_by_role("link", name="Padding, attention masks").click()
    phone.wait_for_url("**/padding.html")
    phone.locator("button.secondary-toggle:visible").click()
    phone.get_by_role("dialog").get_by_role("link", name="Exercises").click()
    expect(phone.get_by_role("dialog")).to_be_hidden()
    expect(phone.get_by_role("heading", name="Exercises")).to_be_in_viewport()


def test_in_the_dark_a_figure_stands_on_the_page(open_page, site):
    page = open_page(color_scheme="dark")
    page.goto(f"{site}book/table/gradients.html")
    page.locator(".trace").first.wait_for(state="attached")
    for figure in (page.locator("article img").first, page.locator(".interactive > div")):
        shot = Image.open(io.BytesIO(figure.screenshot())).convert("L")
        ground = max(shot.getcolors())[1]
        assert ground < 40 and shot.getextrema()[1] > 180


def test_an_entry_of_the_api_is_readable_and_leads_to_its_source(desktop, site):
    desktop.goto(f"{site}book/reference/api/vectors.html#embedlib.Vectors.nearest")
    assert "_Supports" not in desktop.locator("article").inner_text()
    desktop.locator(":target").get_by_role("link", name="source").click()
    expect(desktop.locator(":target")).to_contain_text("def nearest(")


def test_the_source_on_offer_is_whole(desktop, site):
    desktop.goto(f"{site}book/reference/running.html")
    with desktop.expect_download() as download:
        desktop.get_by_role("link", name="source.zip").click()
    offered = zipfile.ZipFile(download.value.path()).namelist()
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    wanted = {f"embedlib/{name}" for name in tracked}
    assert "embedlib/Makefile" in wanted
    assert wanted - set(offered) == set()


@pytest.mark.download
@pytest.mark.install
def test_a_downloaded_notebook_runs_after_its_pages_command(desktop, site, tmp_path):
    desktop.goto(f"{site}book/table/lookup.html")
    desktop.get_by_text("Run it.").click()
    with desktop.expect_download() as download:
        desktop.get_by_role("link", name="Download the notebook").click()
    download.value.save_as(tmp_path / "lookup.ipynb")
    pip, *arguments = shlex.split(desktop.locator(".install pre:visible").inner_text())

    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    env = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    for program, *rest in [
        (pip, *arguments, "--no-compile"),
        ("jupyter", "execute", "lookup.ipynb"),
    ]:
        subprocess.run([programs / program, *rest], cwd=tmp_path, env=env, check=True)


def test_a_token_map_draws_tokens_as_text(desktop):
    tokens = ["$x$", "<s>", "</script>", "<b>a</b>", "&amp;", "%{x}", "猫", "说"]
    figure = token_map(Vectors(tokens, torch.randn(8, 5)))
    script = f"<script>{plotly.offline.get_plotlyjs()}</script>"
    desktop.set_content(script + figure.to_html(include_plotlyjs=False, full_html=False))
    desktop.locator(".textpoint").first.wait_for()
    assert desktop.locator(".textpoint").all_text_contents() == tokens
    desktop.locator(".point").nth(3).hover(force=True)
    assert desktop.locator(".hovertext").text_content().startswith("<b>a</b>")
