"""The API's pages and the names on them, for the readers of those pages that are not Sphinx."""

import inspect
import os
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml

from scripts.chapters import ROOT

_DIRECTIVE = re.compile(r"^\.\. auto\w+:: ([\w.]+).*(?:\n +:members:(.*))?", re.M)
_ROLE = re.compile(r":(\w+):`([^`]+)`")
_AUTODOC = re.compile(r"```\{eval-rst\}\n(.*?)```", re.S)


def topics() -> list[Path]:
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))["parts"]
    [entry] = (e for part in parts for e in part["chapters"] if e["file"].endswith("/api"))
    return [ROOT / f"{section['file']}.md" for section in entry["sections"]]


def title(topic: Path) -> str:
    return topic.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def names(topic: Path) -> list[str]:
    """The full names that a page documents."""
    return [name for name, _ in _DIRECTIVE.findall(topic.read_text(encoding="utf-8"))]


def entries(text: str) -> list[str]:
    """The full names that autodoc's directives document, with their members."""
    return [
        entry
        for name, members in _DIRECTIVE.findall(text)
        for entry in [name, *(f"{name}.{member}" for member in re.findall(r"\w+", members))]
    ]


def resolve(name: str) -> Any:
    """Import a public name. ``embedlib.audit`` is the function, not the package that it hides."""
    module = "embedlib.plot" if name.startswith("embedlib.plot.") else "embedlib"
    return resolve_name(name.replace(f"{module}.", f"{module}:", 1))


def summary(name: str) -> str:
    return _as_markdown(inspect.getdoc(resolve(name)).partition("\n")[0])


def without_autodoc(text: str) -> str:
    """A page with each of autodoc's directives replaced by the docstrings."""

    top = [name for name, _ in _DIRECTIVE.findall(text)]

    def written_out(block: re.Match[str]) -> str:
        return "\n\n".join(_entry("##" if n in top else "###", n) for n in entries(block[1]))

    return _AUTODOC.sub(written_out, text)


def _entry(level: str, name: str) -> str:
    """The signature and the docstring, and then links to the pages that the docstring names."""
    thing, arguments = resolve(name), ""
    if inspect.isroutine(thing) or "__init__" in getattr(thing, "__dict__", {}):
        given = inspect.signature(thing).parameters.values()
        bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
        arguments = str(inspect.Signature(bare))
    call = name.rpartition(".")[2] + arguments
    links = {}

    def plain(role: re.Match[str]) -> str:
        if role[1] != "doc":
            return f"``{role[2]}``"
        page = ROOT / f"{role[2].removeprefix('/')}.md"
        address = Path(os.path.relpath(page, topics()[0].parent)).as_posix()
        links[page] = f"\n\nSee [{title(page)}]({address})."
        return f'"{title(page)}"'

    text = _ROLE.sub(plain, inspect.getdoc(thing))
    return f"{level} {name}\n\n`{call}`\n\n```text\n{text}\n```{''.join(links.values())}"


def _as_markdown(text: str) -> str:
    return _ROLE.sub(r"`\2`", text).replace("``", "`").replace("|", "\\|")
