"""The reader's copies, in a real JupyterLab driven by Chromium."""

import json
import os
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from scripts.chapters import ROOT
from tests.book.chapters import CHAPTERS

pytestmark = pytest.mark.site
SHARES_CACHE = True
START = (
    "import pathlib, sys, scripts.lab as lab; lab.start(pathlib.Path(sys.argv[1]), sys.argv[2:])"
)
OPTIONS = [
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
    "--KernelManager.transport=ipc",  # see scripts/kernels.py
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """JupyterLab's address and token, as ``make lab`` starts it but with settings of its own."""
    home = tmp_path_factory.mktemp("lab")
    env = os.environ | {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    with subprocess.Popen(
        [sys.executable, "-c", START, home / "notebooks", *OPTIONS], cwd=ROOT, env=env
    ) as process:
        try:
            while not list(home.glob("jpserver-*-open.html")):  # written after the JSON
                assert process.poll() is None
                time.sleep(0.2)
            yield json.loads(next(home.glob("jpserver-*.json")).read_text())
        finally:
            process.terminate()


@pytest.fixture
def lab(open_page, server):
    """Opens a path of JupyterLab, and gives the page and the notebook in front."""

    def opened(path):
        page = open_page(strict=False, viewport={"width": 1280, "height": 900})
        page.goto(f"{server['url']}{path}?token={server['token']}")
        return page, page.locator(".jp-NotebookPanel").last

    return opened


def test_it_opens_at_the_welcome_page_with_the_chapters_in_order(lab):
    page, notebook = lab("")
    expect(notebook.get_by_role("heading", name="Embeddings, claim by claim")).to_be_visible()
    page.wait_for_function("document.querySelector('.jp-Notebook img')?.naturalWidth > 0")
    names = [f"{c.number:02}_{c.name}.ipynb" for c in CHAPTERS.values()]
    expect(page.locator(".jp-DirListing-itemText")).to_contain_text(["00_welcome.ipynb", *names])


def test_a_how_we_checked_cell_shows_its_label_and_its_output_but_not_its_code(lab):
    _, notebook = lab("lab/workspaces/checked/tree/01_introduction.ipynb")
    expect(notebook.get_by_role("heading").first).to_be_visible()
    notebook.page.evaluate(
        """async () => {
          const { content } = jupyterapp.shell.currentWidget;
          const checks = cell => cell.model.sharedModel.getSource().startsWith("# How we checked");
          await content.scrollToCell(content.widgets.find(checks), "start");
        }"""
    )
    cell = notebook.locator(".jp-CodeCell", has_text="How we checked").first
    expect(cell.locator(".jp-InputPlaceholder")).to_contain_text("# How we checked: each")
    expect(cell.locator(".jp-OutputArea img")).to_be_visible()
    assert "assert" not in cell.inner_text()


@pytest.mark.parametrize(
    ("start", "link", "heading"),
    [
        ("beliefs", "BERT uses sinusoids", 'Belief: "BERT uses sinusoids"'),
        ("api", "masked_mean", "embedlib.masked_mean"),
    ],
)
def test_a_link_lands_on_its_section(lab, start, link, heading):
    _, notebook = lab(f"lab/workspaces/{start}/tree/reference/{start}.ipynb")
    notebook.get_by_role("link", name=link).click()
    expect(notebook.get_by_role("heading", name=heading)).to_be_in_viewport()
    assert "autofunction" not in notebook.inner_text()


@pytest.mark.parametrize(
    ("chapter", "control"),
    [
        ("gradients", ".slider-rail-touch-rect"),
        pytest.param("similarity", ".legendtoggle", marks=pytest.mark.download),
    ],
)
def test_a_figure_responds_after_its_cell_has_run(lab, chapter, control):
    name = f"{CHAPTERS[chapter].number:02}_{chapter}.ipynb"
    page, notebook = lab(f"lab/workspaces/{chapter}/tree/{name}")
    expect(notebook.get_by_role("heading").first).to_be_visible()
    error = page.evaluate(
        """async () => {
          const panel = jupyterapp.shell.currentWidget, { content } = panel;
          await panel.sessionContext.ready;
          const draws = cell => cell.model.sharedModel.getSource().includes("show_figure(");
          content.activeCellIndex = content.widgets.findIndex(draws);
          await jupyterapp.commands.execute("notebook:clear-all-cell-outputs");
          await jupyterapp.commands.execute("notebook:run-all-above");
          await jupyterapp.commands.execute("notebook:run-cell");
          await content.scrollToCell(content.activeCell, "start");
          return content.activeCell.model.outputs.get(0)?.type !== "display_data";
        }"""
    )
    assert not error
    plot = notebook.locator(".js-plotly-plot")
    drawn = plot.locator(".scatterlayer")
    expect(drawn.locator(".point").first).to_be_attached()
    before, height = drawn.inner_html(), plot.bounding_box()["height"]
    plot.locator(control).first.click()
    page.wait_for_function("([f, old]) => f.innerHTML != old", arg=[drawn.element_handle(), before])
    expect(drawn.locator(".point").first).to_be_in_viewport()
    assert plot.bounding_box()["height"] == height > 300
