"""The parts of the welcome and reference pages that are made from other files.

Such a part stands between ``<!-- make refresh: NAME -->`` and ``<!-- end -->``.
"""

import re
from collections.abc import Callable
from pathlib import Path

from embedlib.course.hub.catalogue import MODELS, Extent
from scripts import api
from scripts.chapters import BOOK, ROUTES, chapters, choose, needs_of
from scripts.citations import cited_by, works

PAGES = [BOOK / "welcome.md", *sorted(BOOK.glob("reference/**/*.md"))]
_DOWNLOADS = {
    Extent.CONFIGS: "config only",
    Extent.TOKENIZERS: "{}, tokenizer only",
    Extent.TABLES: "{}, in part",
    Extent.MODELS: "{}",
}
_MADE = re.compile(r"(<!-- make refresh: (\w+) -->\n).*?(<!-- end -->)", re.S)


def made(page: Path) -> str:
    """The page's text, with those parts up to date."""
    return _MADE.sub(
        lambda match: f"{match[1]}\n{_MAKERS[match[2]](page)}\n\n{match[3]}",
        page.read_text(encoding="utf-8"),
    )


def _contents(page: Path) -> str:
    lines = []
    for c in chapters().values():
        if c.purpose:
            lines += ["", f"### {c.part}", "", c.purpose, ""]
        lines += [f"{c.number}. [{c.title}]({c.link(page)})\\", f"    {c.summary}"]
    return "\n".join(lines[1:])


def _routes(_: Path) -> str:
    numbers = {name: ", ".join(str(c.number) for c in choose([name])) for name in ROUTES}
    numbers["full"] = "all"
    titles = ROUTES | {"full": "Full route"}
    rows = [[titles[name], its, needs_of(choose([name])).size()] for name, its in numbers.items()]
    return _table(["Route", "Chapters", "Downloads"], rows)


def _beliefs(page: Path) -> str:
    return "\n\n".join(
        f"> **{b.verdict}.** [“{b.claim}”]({c.link(page)}#{b.anchor})\\\n> {b.reason}"
        for c in chapters().values()
        for b in c.beliefs
    )


def _bibliography(page: Path) -> str:
    citing = {key: [] for key in sorted(works())}
    for chapter in chapters().values():
        for key in cited_by(chapter):
            citing[key].append(f"[{chapter.number}]({chapter.link(page)})")
    return "\n".join(
        f"- {key}, {works()[key]}. Chapter{'s' * (len(links) > 1)} {', '.join(links)}."
        for key, links in citing.items()
    )


def _models(_: Path) -> str:
    needs = needs_of(choose([]))
    rows = [
        [
            f"[{model.title}](https://huggingface.co/{name})",
            model.maker,
            model.licence,
            _DOWNLOADS[needs[name]].format(needs.size(name)),
        ]
        for name, model in MODELS.items()
    ]
    return _table(["Model", "Made by", "Licence", "Download"], rows)


def _names(page: Path) -> str:
    """A line on each name: of this topic or, on the API's first page, of all."""

    def table(topic: Path, address: str) -> str:
        rows = [
            [f"[`{name.rpartition('.')[2]}`]({address}{name})", api.summary(name)]
            for name in api.names(topic)
        ]
        return _table(["Name", "Summary"], rows)

    if page in api.topics():
        return table(page, "#")
    return "\n\n".join(
        f"## [{api.title(topic)}](api/{topic.name})\n\n{table(topic, '#')}"
        for topic in api.topics()
    )


def _table(columns: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


_MAKERS: dict[str, Callable[[Path], str]] = {
    "contents": _contents,
    "routes": _routes,
    "beliefs": _beliefs,
    "bibliography": _bibliography,
    "models": _models,
    "names": _names,
}
