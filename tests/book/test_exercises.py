"""Every printed solution passes its check, and typical slips in it do not."""

import ast
import functools
import linecache
import re

import pytest
import torch

from embedlib.course.exercises import EXERCISES, verdict
from tests.book.chapters import CHAPTERS

SOLUTIONS = {
    re.match(r"def (\w+)", code)[1]: (chapter.name, code)
    for chapter in CHAPTERS.values()
    for code in re.findall(r"Solution</summary>\s+```python\n(.*?)```", chapter.prose, re.S)
}
each_exercise = pytest.mark.parametrize(
    ("chapter", "name"), [(chapter, name) for name, (chapter, _) in SOLUTIONS.items()]
)


@functools.cache
def imports_of(chapter):
    statements = [node for cell in CHAPTERS[chapter].code for node in ast.parse(cell.source).body]
    return [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]


def verdict_on(name, code):
    """Run the code as a cell, with those of its chapter's imports that it mentions."""
    namespace, words = {}, set(re.findall(r"\w+", code))
    for statement in imports_of(SOLUTIONS[name][0]):
        if words & {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}:
            exec(ast.unparse(statement), namespace)
    linecache.cache["<cell>"] = (len(code), None, code.splitlines(keepends=True), "<cell>")
    exec(compile(code, "<cell>", "exec"), namespace)
    return verdict(namespace[name])


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_exercise_has_a_solution_and_a_check_in_its_chapters_module(chapter):
    code = "\n".join(cell.source for cell in CHAPTERS[chapter].code)
    asked = re.findall(r"^check\((\w+)\)", code, re.M)
    module = f"embedlib.course.exercises.{chapter}"
    assert asked == [name for name, (its, _) in SOLUTIONS.items() if its == chapter]
    assert asked == [name for name, e in EXERCISES.items() if e.judge.__module__ == module]


@each_exercise
def test_the_solution_passes_and_fits_the_stub(chapter, name):
    code = SOLUTIONS[name][1]
    assert verdict_on(name, code) == f"{name}: correct."
    stub = f"{code.splitlines()[0]}\n    raise NotImplementedError"
    assert any(stub in cell.source for cell in CHAPTERS[chapter].code)
    assert verdict_on(name, stub) == f"{name}: not answered yet. Replace the raise line."
    assert "line 2: raise NotImplementedError" in verdict_on(name, f"{stub}\n    return 1")


@each_exercise
def test_its_slips_are_named(chapter, name):
    code = SOLUTIONS[name][1]
    assert EXERCISES[name].slips
    for right, wrong, hint in EXERCISES[name].slips:
        assert right in code
        said = verdict_on(name, code.replace(right, wrong))
        assert said.startswith(f"{name}: not yet: ") and hint in said


@each_exercise
def test_nonsense_gets_a_verdict_not_a_crash(chapter, name):
    for body in ["pass", "return 'x'", "return torch.ones(9, 9)", "1 / 0"]:
        code = f"{SOLUTIONS[name][1].splitlines()[0]}\n    {body}"
        assert verdict_on(name, code).startswith(f"{name}: not yet: ")


def test_an_answer_whose_source_is_not_kept_is_judged():
    namespace = {}
    exec(SOLUTIONS["renumber"][1], {"torch": torch}, namespace)
    assert verdict(namespace["renumber"]) == "renumber: correct."


def test_an_answer_that_raises_is_shown_its_line_and_its_input():
    code = "def renumber(E, new_id):\n    new_id = new_id + 9\n    return E[new_id]"
    _, line, table, ids = verdict_on("renumber", code).splitlines()
    assert line == "in line 3: return E[new_id]"
    assert table == "with E = a torch.float32 tensor [4, 3]"
    assert ids == "with new_id = [2, 0, 3, 1], a torch.int64 tensor [4]"
