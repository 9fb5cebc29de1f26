"""What every chapter must be, seen from its source and its stored notebook."""

import ast
import re
from itertools import pairwise

import pytest

import embedlib.plot
from embedlib.course.display.interactive import PLOTLY
from scripts import notebooks
from scripts.chapters import VERDICTS
from scripts.citations import cited_by
from tests.book.chapters import CHAPTERS, cells, read, tagged
from tests.book.names import set_twice

pytestmark = pytest.mark.parametrize("chapter", CHAPTERS)
TAGS = {"hide-input", "nbval-ignore-output", "setup", "slow", "timing", "true-colour", "your-turn"}
LIGHTNESS = re.compile(r"\b(?:(?:dark|light|bright)(?:er|est)?|pale(?:r|st)?|black|white)\b", re.I)


def asserts(cell):
    return any(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Call) and ast.unparse(node.func).endswith("assert_close"))
        for node in ast.walk(ast.parse(cell.source))
    )


def imported(source):
    """The dotted name of everything that the code imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_only_public_names_and_the_course(chapter):
    """A bare `import embedlib` is refused too, since it would reach every private module."""
    public = {f"{m.__name__}.{name}" for m in (embedlib, embedlib.plot) for name in m.__all__}
    in_prose = re.findall(r"```python\n(.*?)```", CHAPTERS[chapter].prose, re.S)
    sources = [cell.source for cell in cells(chapter, "code")] + in_prose
    names = {name for source in sources for name in imported(source)}
    assert set(filter(re.compile(r"embedlib\b(?!\.course\b)").match, names)) - public == set()


def test_the_notebook_is_what_its_source_makes(chapter):
    assert notebooks.is_current(CHAPTERS[chapter]), f"run: make refresh ONLY={chapter}"
    assert CHAPTERS[chapter].path.read_text(encoding="utf-8").count("\n") <= 3000


def test_every_cell_was_run_in_order_with_no_noise(chapter):
    code = cells(chapter, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert set(cell.metadata.get("tags", [])) <= TAGS and "NBVAL_" not in cell.source
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"


def test_a_cell_whose_output_is_ignored_asserts_something(chapter):
    """Unless it is the reader's to change, or only draws a map."""
    for cell in tagged(chapter, "nbval-ignore-output"):
        is_open = "your-turn" in cell.metadata.tags or "token_map(" in cell.source
        assert asserts(cell) or is_open, cell.source


def test_a_how_we_checked_cell_is_folded_and_checks_something(chapter):
    for cell in cells(chapter, "code"):
        if notebooks.CHECKED in cell.source:
            assert cell.source.startswith(f"{notebooks.CHECKED}: "), cell.source
            assert cell.metadata.jupyter.source_hidden and asserts(cell), cell.source


def test_no_cell_takes_a_name_that_another_needs(chapter):
    assert set_twice([cell.source for cell in cells(chapter, "code")]) == {}


def test_one_cell_is_the_readers_and_claims_nothing(chapter):
    [cell] = tagged(chapter, "your-turn")
    assert not asserts(cell) and "hide-input" not in cell.metadata.tags


def test_has_three_figures_with_alt_text_and_captions_and_opens_with_a_diagram(chapter):
    every, count = read(chapter).cells, 0
    for cell, following in zip(every, [*every[1:], None], strict=True):
        kinds = [kind for output in cell.get("outputs", []) for kind in output.get("data", {})]
        figures = kinds.count("image/png") + kinds.count(PLOTLY)
        assert figures == ("alt" in cell.metadata), cell.source
        if figures:
            assert len(cell.metadata.alt) > 40 and following.source.startswith("**Figure.** ")
        count += figures
    assert count >= 3
    assert "Diagram(" in cells(chapter, "code")[0].source


def test_no_figure_is_described_by_a_lightness_that_dark_mode_reverses(chapter):
    """A word in quotes is the figure's subject, as in "black cat", and so is allowed."""
    for cell, following in pairwise(CHAPTERS[chapter].cells):
        if "alt" in cell.metadata and "true-colour" not in cell.metadata.get("tags", []):
            for text in (cell.metadata.alt, following.source.partition("\n\n")[0]):
                assert not LIGHTNESS.findall(re.sub(r'"[^"]*"', "", text)), text


def test_has_the_parts_of_a_chapter(chapter):
    text = CHAPTERS[chapter].prose
    ending = ["Your turn", "Take-aways", "Exercises", "Sources"]
    assert re.findall(r"^## (.*)", text, re.M)[-4:] == ending
    assert "> **You will be able to**" in text and cited_by(CHAPTERS[chapter])
    assert 2 <= text.count("<summary>Solution</summary>") <= 4


def test_each_belief_has_a_verdict_and_then_its_test(chapter):
    beliefs = CHAPTERS[chapter].beliefs
    assert 0 < len(beliefs) == CHAPTERS[chapter].prose.count("### Belief")
    assert {belief.verdict for belief in beliefs} <= set(VERDICTS)
    for cell in cells(chapter, "markdown"):  # a cell of code must come before the next heading
        assert not re.search(r"^### Belief.*^#{2,3} ", cell.source, re.M | re.S), cell.source
