"""Offer the library, the notebooks and the source from the site, and say how to run a chapter."""

import html
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import nbformat
from book._ext.figures import raw
from docutils import nodes
from embedlib import __version__
from scripts import copies, notebooks, workbook
from scripts.chapters import ROOT, Chapter, chapters
from sphinx.application import Sphinx

WHEEL = f"embedlib-{__version__}-py3-none-any.whl"
PINS = ["requirements.txt", "constraints.txt"]
SOURCE = [
    *(".ci", ".github", "benchmarks", "book", "embedlib", "scripts", "tests"),
    *(".gitattributes", ".gitignore", "_config.yml", "_toc.yml", "pyproject.toml", *PINS),
    *("CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "Makefile", "README.md", "deno.json"),
]
# The sections that ask the reader to run something, and how each leads to the notebook.
INVITATIONS = {"your-turn": "To try your own input", "exercises": "To answer these exercises"}
_CACHES = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints", ".*_cache")


def add_instructions(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    root = "../" * docname.count("/")
    for box in doctree.findall(
        lambda node: "run-it" in getattr(node, "attributes", {}).get("classes", [])
    ):
        options = app.config.html_theme_options
        chapter = chapters()[Path(docname).name]
        repository = options["repository_url"], options["repository_branch"]
        box.children = [raw(run_box(chapter, root, *repository))]
        for section in list(doctree.findall(nodes.section)):
            if purpose := INVITATIONS.get(section["ids"][0]):
                section.insert(1, raw(_invitation(purpose, chapter, root, *repository)))
    for mark in list(doctree.findall(nodes.raw)):
        if mark.astext().strip() == "<!-- downloads -->":
            mark.replace_self(raw(_install_command(root) + _file_list(root)))


def run_box(chapter: Chapter, root: str, repository: str, branch: str) -> str:
    """The HTML of a chapter's "Run it" box; ``root`` leads to the top of the site."""
    needs = chapter.needs
    downloads = f"Downloads {needs.describe()}" if needs else "Downloads no model"
    return (
        f"<details><summary><strong>Run it.</strong> {html.escape(downloads)}.</summary>"
        f"{_steps(chapter, root, repository, branch)}</details>"
    )


def _invitation(purpose: str, chapter: Chapter, root: str, repository: str, branch: str) -> str:
    link = _notebook_link(chapter, root, "download this chapter&rsquo;s notebook")
    return (
        f'<div class="box run-it invitation"><p>{purpose}, {link}.</p><details>'
        f"<summary>How to run it</summary>{_steps(chapter, root, repository, branch)}"
        "</details></div>"
    )


def _notebook_link(chapter: Chapter, root: str, text: str) -> str:
    notebook = chapter.path.relative_to(ROOT).as_posix()
    return f'<a href="{root}_sources/{notebook}" download>{text}</a>'


def _steps(chapter: Chapter, root: str, repository: str, branch: str) -> str:
    notebook = chapter.path.relative_to(ROOT).as_posix()
    more = f'<a href="{root}book/reference/running.html">All the notebooks, and the source</a>.'
    if repository := repository.rstrip("/"):
        source = f"{repository}/blob/{branch}/{chapter.source.relative_to(ROOT).as_posix()}"
        more += f' <a href="{source}">This chapter\'s source</a>.'
    if repository.startswith("https://github.com/"):
        name = repository.removeprefix("https://github.com/")
        colab = f"https://colab.research.google.com/github/{name}/blob/{branch}/{notebook}"
        more += (
            f' Or <a href="{colab}">open it in Colab</a>, and first run '
            f'<code>%pip install "embedlib[notebooks] @ git+{repository}"</code>.'
        )
    return (
        f"<ol><li>{_notebook_link(chapter, root, 'Download the notebook')}.</li>"
        f"<li>In a new environment with Python 3.11 to 3.13, run:{_install_command(root)}</li>"
        "<li>Start <code>jupyter lab</code>, and open the notebook.</li>"
        "<li>Choose <strong>Run All Cells</strong> from the Run menu. After that, you can change "
        "a cell, and run it again with Shift+Enter.</li>"
        f"</ol><p>{more}</p>"
    )


def _install_command(root: str) -> str:
    """``page.js`` writes each address out in full, since only the browser knows the site's."""
    pins, wheel = (
        f'<span class="address">{root}downloads/{name}</span>' for name in ("pins.txt", WHEEL)
    )
    return (
        '<div class="highlight install"><pre>'
        f'pip install -c {pins} "embedlib[notebooks] @ {wheel}"</pre></div>'
    )


def _file_list(root: str) -> str:
    offered = {
        "notebooks.zip": "all the chapters, numbered and linked to each other",
        WHEEL: "the library, for <code>pip install</code>",
        "source.zip": "the book's and the library's source, with the tests",
    }
    items = (
        f'<li><a href="{root}downloads/{n}">{n}</a>: {what}.</li>' for n, what in offered.items()
    )
    return f"<p>The site also offers:</p><ul>{''.join(items)}</ul>"


def link_notebooks_to_the_site(app: Sphinx, error: Exception | None) -> None:
    """A notebook that is downloaded alone has no other chapter beside it to link to."""
    if error is not None:
        return
    for chapter in chapters().values():
        if _docname(chapter.path) in app.env.found_docs:
            notebook = nbformat.read(chapter.path, as_version=4)
            address = partial(_site_address, app, _docname(chapter.path))
            for cell in notebook.cells:
                if cell.cell_type == "markdown":
                    cell.source = copies.relinked(cell.source, chapter.path, address)
            notebooks.write(notebook, Path(app.outdir, "_sources", chapter.path.relative_to(ROOT)))


def _site_address(app: Sphinx, docname: str, target: Path, anchor: str | None) -> str:
    """It is absolute if ``html.baseurl`` is set. Otherwise ``notebook.js`` makes it so."""
    other = _docname(target)
    address = app.builder.get_target_uri(other)
    if base := app.config.html_baseurl:
        address = urljoin(f"{base.rstrip('/')}/", address)
    else:
        address = "../" * docname.count("/") + address
    # A heading's ID on the site is not always the slug by which Markdown names it.
    headings = app.env.metadata.get(other, {}).get("myst_slugs", {})
    anchor = headings[anchor][1] if anchor in headings else anchor
    return f"{address}#{anchor}" if anchor else address


def _docname(page: Path) -> str:
    return page.relative_to(ROOT).with_suffix("").as_posix()


def write_files(app: Sphinx, error: Exception | None) -> None:
    if error is not None:
        return
    target = Path(app.outdir, "downloads")
    target.mkdir(exist_ok=True)
    lines = (line for name in PINS for line in (ROOT / name).read_text("utf-8").splitlines())
    (target / "pins.txt").write_text("".join(f"{n}\n" for n in lines if "==" in n), "utf-8")
    with TemporaryDirectory() as folder:
        workbook.update(Path(folder, "notebooks"))
        Path(folder, "notebooks", workbook.LOCK).unlink(missing_ok=True)
        shutil.make_archive(str(target / "notebooks"), "zip", folder, "notebooks")

        source = Path(folder, "embedlib")
        source.mkdir()
        for name in SOURCE:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / name, ignore=_CACHES)
            else:
                shutil.copy(ROOT / name, source)
        shutil.make_archive(str(target / "source"), "zip", folder, "embedlib")
        wheel = ["wheel", "-q", "--no-deps", "--no-build-isolation", "--no-index", "-w", target]
        subprocess.run([sys.executable, "-m", "pip", *wheel, source], check=True)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", add_instructions)
    app.connect("build-finished", link_notebooks_to_the_site)
    app.connect("build-finished", write_files)
    return {"parallel_read_safe": True}
