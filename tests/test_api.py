"""The API's pages name everything that is public, and their examples need nothing else."""

import doctest
import inspect
import re
from importlib.metadata import requires

import pytest
import torch

import embedlib
import embedlib.plot
from scripts import api
from scripts.chapters import ROOT
from tests.checkpoints.test_families import tiny

DOCUMENTED = [name for topic in api.topics() for name in api.names(topic)]
ENTRIES = [name for t in api.topics() for name in api.entries(t.read_text(encoding="utf-8"))]


def test_every_public_name_has_its_entry():
    public = [f"{m.__name__}.{name}" for m in (embedlib, embedlib.plot) for name in m.__all__]
    assert set(public) - set(DOCUMENTED) == set()


@pytest.mark.parametrize("name", [name for name in DOCUMENTED if callable(api.resolve(name))])
def test_an_example_imports_only_what_the_library_brings(name):
    brought = {re.match(r"\w+", need)[0] for need in requires("embedlib") if "extra" not in need}
    examples = [
        e.source for test in doctest.DocTestFinder().find(api.resolve(name)) for e in test.examples
    ]
    imported = set(re.findall(r"^(?:from|import) (\w+)", "".join(examples), re.M))
    assert imported <= {"embedlib", "pathlib", "tempfile", *brought}
    assert inspect.getdoc(api.resolve(name))


def test_the_summary_of_audit_is_the_functions_and_not_its_packages():
    assert api.summary("embedlib.audit") == embedlib.audit.__doc__.partition("\n")[0]


def test_every_entry_opens_with_a_summary_of_its_own():
    assert len({api.summary(name) for name in ENTRIES}) == len(ENTRIES) > len(DOCUMENTED)
    for name in ENTRIES:
        thing = api.resolve(name)
        assert thing.__doc__ and not inspect.ismodule(thing), name  # getdoc would inherit one
        assert re.fullmatch(r".*\.", inspect.getdoc(thing).partition("\n\n")[0]), name


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_links_to_the_pages_and_entries_that_it_names(name):
    thing = api.resolve(name)
    text = inspect.getdoc(thing)
    assert not re.search(r"\.md\b|\bchapter\b|\bthe book\b|\bpage on\b", text, re.I)
    calls = (entry.split(".") for entry in ENTRIES if callable(api.resolve(entry)))
    linkable = {".".join(parts[start:]) for parts in calls for start in range(len(parts))}
    code = getattr(thing, "forward", None)
    arguments = set(inspect.signature(code).parameters) if code else set()
    assert set(re.findall(r"``([\w.]+)(?:\(\))?``", text)) & linkable <= arguments


@pytest.mark.parametrize("name", ["load_vectors", "Vectors.save", "VectorFileError"])
def test_an_entry_about_vector_files_leads_to_their_page_in_a_notebook_too(name):
    entry = api.without_autodoc(f"```{{eval-rst}}\n.. autofunction:: embedlib.{name}\n```")
    assert entry.endswith("](../formats.md).") and not re.search(r":\w+:`", entry)


def test_the_round_trip_of_an_int8_table(tmp_path, monkeypatch):
    page = (ROOT / "book/reference/api/layers.md").read_text(encoding="utf-8")
    [recipe] = (code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "Int8" in code)
    monkeypatch.chdir(tmp_path)
    model, ids = tiny("whole", "bert").bfloat16(), torch.tensor([[5, 9, 7]])
    exec(recipe, names := {"model": model})
    assert names["loaded"] is not model
    assert torch.equal(names["loaded"](ids)[0], model(ids)[0])
