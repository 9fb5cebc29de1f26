import ast
import subprocess
import sys
from pathlib import Path

import pytest

import embedlib

PACKAGE = Path(embedlib.__file__).parent
# A part may import those on earlier lines.
LEVELS = [
    ["_tokenizer_json", "_values", "_progress", "_files", "_pickles", "_commands"],
    ["_checks", "_devices"],
    ["positions"],
    ["layers"],
    ["vectors"],
    ["plot", "audit", "train", "checkpoints", "vocabulary"],
    ["texts"],
    ["search"],
    ["__init__"],
    ["course"],
]
LEVEL = {part: n for n, parts in enumerate(LEVELS) for part in parts}


@pytest.mark.parametrize(
    "part",
    sorted({p.relative_to(PACKAGE).parts[0].removesuffix(".py") for p in PACKAGE.rglob("*.py")}),
)
def test_imports_point_one_way(part):
    assert part in LEVEL, "give this package its place in LEVELS"
    imported = set()
    for path in [*PACKAGE.glob(f"{part}/**/*.py"), *PACKAGE.glob(f"{part}.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module)
            elif isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
    names = [[*name.split("."), "__init__"] for name in imported]
    assert {n[1] for n in names if n[0] == "embedlib" and LEVEL[n[1]] >= LEVEL[part]} <= {part}
    if part != "course":
        assert not {n[0] for n in names} & {"transformers", "gensim", "faiss"}


def test_importing_loads_nothing_heavier_than_torch():
    code = (
        "import sys, torch, numpy; before = set(sys.modules); import embedlib\n"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(*sorted(new - sys.stdlib_module_names - {'numpy', 'torch'}))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["embedlib"]
