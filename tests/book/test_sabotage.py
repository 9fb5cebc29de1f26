"""A chapter's own assertions fail when what it teaches is made subtly wrong.

Each chapter's fault is in ``faults/NAME.toml``, and is of one of two kinds:

- ``wrap`` names a function of the library, and ``returns`` gives what it then returns in place of
  its true ``result``;
- ``replace`` is a piece of the chapter's own code, and ``by`` is that code with a fault, which
  acts while ``faulty`` is True.

The exact checks must notice by themselves, so long experiments can be left out. ``skip`` is a
pattern for the cells to leave out. Or ``only`` is a pattern for the cells to run, and ``needs``
is code that stands in for the others.
"""

import re
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from scripts.kernels import Client
from tests.book.chapters import CHAPTERS, cells, tagged

FAULTS = Path(__file__).with_name("faults")
WRAP = """
import functools
import embedlib
def wrap(true):
    @functools.wraps(true)
    def wrong(*args, **kwargs):
        result = true(*args, **kwargs)
        return {fault} if faulty else result
    return wrong
embedlib.{target} = wrap(embedlib.{target})
"""


@pytest.fixture(scope="module")
def run():
    """Runs a cell. One kernel serves all the chapters, since its imports take longest."""
    client = Client(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()]))

    def run_cell(source):
        return client.execute_cell(nbformat.v4.new_code_cell(source), 0)

    with client.setup_kernel():
        run_cell("%config InlineBackend.figure_formats = []")  # no one sees these figures
        yield run_cell


@pytest.fixture
def planted(run, chapter):
    """The chapter's cells, which meet its fault while ``faulty`` is True."""
    fault = tomllib.loads((FAULTS / f"{chapter}.toml").read_text(encoding="utf-8"))
    is_skipped = re.compile(fault.get("skip", "$^")).search
    code = [cell.source for cell in cells(chapter, "code")]
    code = [source for source in code if "setup(" in source or not is_skipped(source)]
    if "only" in fault:
        chosen = filter(re.compile(fault["only"]).search, code)
        code = [tagged(chapter, "setup")[0].source, fault.get("needs", ""), *chosen]
    run("%reset -f")
    if "replace" in fault:
        yield [source.replace(fault["replace"], fault["by"]) for source in code]
        return
    target = fault["wrap"]
    run(WRAP.format(target=target, fault=fault["returns"]))
    yield code
    run(f"embedlib.{target} = embedlib.{target}.__wrapped__")


@pytest.mark.thorough
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter_notices(run, planted):
    ran = []
    with pytest.raises(CellExecutionError) as raised:
        for source in ["faulty = True", *planted]:
            ran.append(source)
            run(source)
    assert raised.value.ename == "AssertionError"
    # The control: the same cells, through the same wrapper, pass without the fault.
    for source in ["faulty = False", *ran[1:]]:
        run(source)
