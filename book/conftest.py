"""How nbval runs a chapter: offline, on just the files that it declares.

With ``--again``, the same kernel then runs its cells a second time, last
first, and they must give what they gave. After that, its "Your turn" cell is
given odd input.
"""

import ast
import os
import re
import shutil
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import nbformat
import pytest
from huggingface_hub import constants, try_to_load_from_cache
from nbval.plugin import IPyNbCell, NbCellError
from safetensors.torch import save_file
from scripts import forking
from scripts.chapters import chapters

from embedlib.checkpoints.files import Checkpoint
from embedlib.course.hub.catalogue import WEIGHTS, Extent
from embedlib.course.hub.download import download, table_keys
from embedlib.course.notebook import choose_device

collect_ignore = ["_ext"]
CACHE = Path(constants.HF_HUB_CACHE)
ODD_TEXTS = [
    "",
    "?!",
    "zzqx",
    "cat film",
    "猫がソファで寝ている",
    "$x$ <b>&",
    "the " * 999,
]
ODD_INPUT = [*ODD_TEXTS, 0, -1, 3, 0.5, 10**12, None, ["cat"]]


def pytest_addoption(parser):
    parser.addoption(
        "--again", action="store_true", help="run cells a second time"
    )
    parser.addoption(
        "--slow-again", action="store_true", help="run slow cells again too"
    )


def tags(item):
    return item.cell.metadata.get("tags", [])


@pytest.hookimpl(tryfirst=True)  # before tests are chosen by their markers
def pytest_collection_modifyitems(config, items):
    slow_too = config.getoption("slow_again")
    extended = []
    for parent, group in groupby(items, lambda item: item.parent):
        its = list(group)
        extended += its
        if isinstance(its[0], IPyNbCell):
            parent.add_marker("slow")
            parent.needs = chapters()[parent.path.stem].needs
            if slow_too or config.getoption("again"):
                extended += follow_ups(its, slow_too)
    items[:] = extended


def follow_ups(cells, slow_too):
    for cell in reversed(cells):
        if slow_too or "slow" not in tags(cell):
            yield Again.after(cell, "again")
    for cell in cells:
        if "your-turn" in tags(cell):
            yield OddInput.after(cell, "with odd input")


def kernel_settings(config):
    cache = config._tmp_path_factory.getbasetemp() / "models"
    own = {"HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"}
    return own | dict.fromkeys(["HF_HUB_CACHE", "HF_ASSETS_CACHE"], str(cache))


def pytest_collection_finish(session):
    if session.config.getoption("fork_kernels", False):
        with patch.dict(os.environ, kernel_settings(session.config)):
            forking.start_server()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """A chapter's kernel starts here, in an environment of its own."""
    if not isinstance(item, IPyNbCell) or item.parent.kernel is not None:
        return (yield)
    own = kernel_settings(item.config)
    offer(item.parent.needs, Path(own["HF_HUB_CACHE"]))
    with patch.dict(os.environ, own):
        return (yield)


def offer(needs, cache):
    """Fill a cache with what is needed, and nothing else."""
    shutil.rmtree(cache, ignore_errors=True)
    download(needs)
    for name in needs:
        files = [
            Path(try_to_load_from_cache(name, file))
            for file in needs.files(name)
        ]
        home = CACHE / files[0].relative_to(CACHE).parts[0]
        for path in [*files, home / "refs" / "main"]:
            link = cache / path.relative_to(CACHE)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        if needs[name] == Extent.TABLES:  # a file with no other tensor
            whole = Checkpoint(name)
            tensors = {key: whole.read(key) for key in table_keys(whole)}
            folder = cache / files[0].parent.relative_to(CACHE)
            save_file(tensors, folder / WEIGHTS)


class FollowUp(IPyNbCell):
    @classmethod
    def after(cls, first, how):
        item = cls.from_parent(
            first.parent,
            name=f"{first.name} {how}",
            cell_num=first.cell_num,
            cell=nbformat.from_dict(first.cell),
            options=first.options | {"check": False},
        )
        item.first = first
        return item


class Again(FollowUp):
    """On one CPU, pictures and trained results can be compared too.

    A GPU adds numbers in an order that varies from run to run, so there a
    cell that depends on the hardware is held only to its own asserts.
    """

    def runtest(self):
        super().runtest()
        unstable = ("metadata", "execution_count")
        same = self.compare_outputs(
            self.test_outputs, self.first.test_outputs, unstable
        )
        may_differ = {"timing"}
        if choose_device().type != "cpu":
            may_differ.add("nbval-ignore-output")
        if not same and may_differ.isdisjoint(tags(self)):
            self.raise_cell_error(
                "Run again, it differs", "\n".join(self.comparison_traceback)
            )


class OddInput(FollowUp):
    """Whatever is put into ``yours.…()`` gives a result, or advice."""

    def runtest(self):
        tree, advised = ast.parse(self.cell.source), 0
        for call in ast.walk(tree):
            helper = (
                ast.unparse(call.func) if isinstance(call, ast.Call) else ""
            )
            if not re.fullmatch(r"yours\.(?!require)\w+", helper):
                continue
            usual = call.args[0]
            limits = call.args[1:] if helper == "yours.number" else []
            for call.args[0] in [
                *limits,
                *(ast.parse(repr(x)).body[0].value for x in ODD_INPUT),
            ]:
                self.cell.source = ast.unparse(tree)
                try:
                    super().runtest()
                except NbCellError:
                    if self.test_outputs[-1].get("ename") != "Advice":
                        raise
                    advised += 1
            call.args[0] = usual
        if not advised:
            self.raise_cell_error("It takes no input through `yours`")
