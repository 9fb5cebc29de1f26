import functools
import os
import shutil
import subprocess
import sys
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from filelock import FileLock

from scripts.chapters import ROOT
from tests.servers import serving

PATIENCE = 180_000  # ms; only a failing test, or a very busy machine, waits this long


@pytest.fixture(scope="module")
def browser():
    # The headless shell draws no window around a page, which halves the work of opening one.
    names = [os.environ.get("CHROMIUM", ""), "chromium-headless-shell", "chromium"]
    names += ["chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.fail("Chromium is not on PATH. Install it, or set CHROMIUM to its path.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="module")
def new_page(browser, request):
    """Makes a page with its own cache and storage, unless the module sets ``SHARES_CACHE``.

    Sharing saves loading the scripts again, and suits tests that store nothing in the browser.
    """
    contexts = {}

    def sharing(**options):
        if (screen := repr(options)) not in contexts:
            contexts[screen] = browser.new_context(**options)
        return contexts[screen].new_page()

    return sharing if getattr(request.module, "SHARES_CACHE", False) else browser.new_page


@pytest.fixture
def open_page(new_page):
    """Opens pages that must ask for nothing beyond this machine, and meet no error."""
    pages, troubles = [], []

    def note(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            troubles.append(request.url)

    def opened(*, strict=True, **options):
        pages.append(page := new_page(**options))
        page.set_default_timeout(PATIENCE)
        page.on("request", note)
        if strict:
            page.on("response", lambda r: r.status >= 400 and troubles.append(r.url))
            page.on("pageerror", lambda error: troubles.append(error.message))
        return page

    yield opened
    for page in pages:
        page.close()
    # The theme declares one of its own constants twice, to no effect.
    assert [trouble for trouble in troubles if "THEBE_JS_URL" not in trouble] == []


@pytest.fixture
def phone(open_page):
    return open_page(viewport={"width": 375, "height": 800}, has_touch=True, is_mobile=True)


@pytest.fixture
def desktop(open_page):
    return open_page(viewport={"width": 1280, "height": 900})


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def build_site(tmp_path_factory, worker_id):
    """One new build serves every worker."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "site"
    builder = Path(sys.executable).with_name("jupyter-book")
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "built").exists():
            command = [builder, "build", ROOT, "--all", "-W", "-n", "-q", "--path-output", folder]
            subprocess.run(command, check=True)
            (folder / "built").touch()
    return folder / "_build" / "html"


@pytest.fixture(scope="module")
def site(pytestconfig, tmp_path_factory, worker_id):
    """The address of the built site, served on loopback."""
    folder = pytestconfig.getoption("site") or build_site(tmp_path_factory, worker_id)
    with serving(functools.partial(QuietHandler, directory=ROOT / folder)) as address:
        yield f"{address}/"
