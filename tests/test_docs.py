"""The examples in the top-level documents run."""

import doctest
import re
from pathlib import Path

import pytest

from embedlib import load_input_layer
from embedlib.checkpoints.families import RECIPES
from embedlib.course import hub
from tests.checkpoints import test_families as families

ROOT = Path(__file__).parents[1]


@pytest.mark.download
def test_readme(tmp_path, monkeypatch, offline_with):
    offline_with(models=[hub.MINILM], tables=[hub.GPT2])  # `make package` runs it online
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(ROOT / "README.md"), False, encoding="utf-8")
    assert tried and not failed


def test_the_recipe_in_contributing(tmp_path, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)
    exec(code, names := {})
    monkeypatch.setitem(RECIPES, "openai-gpt", names["GPT"])
    monkeypatch.setitem(families.TINY, "openai-gpt", (families.BLOCKS | {"vocab_size": 50}, []))
    model = families.tiny(tmp_path, "openai-gpt", "CausalLM")
    families.assert_same_input(load_input_layer(tmp_path), model)
