import gc

import matplotlib
import pytest
import torch
from huggingface_hub import constants
from hypothesis import HealthCheck, settings

from embedlib.course.hub.catalogue import Needs
from embedlib.course.hub.download import download

# By default, the garbage collector takes a third of the time of importing the large libraries.
gc.set_threshold(50_000)
matplotlib.use("agg")  # not by MPLBACKEND, which the kernels that tests start would inherit
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
collect_ignore = ["stored"]  # its notebook is a sample of a format, and is not run


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture
def offline_with(monkeypatch):
    """Downloads some of the book's models, as ``setup`` would, and then goes offline.

    A loader asks the Hub even about a cached model, and a busy Hub can stall it for minutes.
    """

    def prepare(**needs):
        download(Needs(**needs))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    return prepare


def pytest_addoption(parser):
    parser.addoption("--chapter", action="append", help="run only the tests of this chapter")
    parser.addoption("--site", help="test the site that is built in this folder, not a new build")


def pytest_collection_finish():
    gc.freeze()  # what is imported by now stays, so later collections need not look at it


def pytest_collection_modifyitems(config, items):
    """A chapter's tests are its notebook's cells, and those that take it as their ``chapter``."""

    def chapter_of(item):
        spec = getattr(item, "callspec", None)
        return spec.params.get("chapter") if spec else item.path.name.removesuffix(".ipynb")

    if chosen := config.getoption("chapter"):
        items[:] = [item for item in items if chapter_of(item) in chosen]
