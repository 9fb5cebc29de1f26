"""Turn a quotation that opens with a known bold label into a box."""

from docutils import nodes
from embedlib.course.exercises.judge import UNANSWERED
from scripts.chapters import VERDICTS, chapters
from scripts.notebooks import NEXT
from sphinx.application import Sphinx

CLASSES = {
    "You will be able to": ["goals"],
    "Run it.": ["run-it"],
    **{f"Part {chapter.part}.": ["part"] for chapter in chapters().values()},
    NEXT: ["route"],
    **{f"{verdict}.": ["verdict", nodes.make_id(verdict)] for verdict in VERDICTS},
}


def make_boxes(_app: Sphinx, doctree: nodes.document) -> None:
    for quote in list(doctree.findall(nodes.block_quote)):
        label = quote.next_node(nodes.strong)
        if classes := label and CLASSES.get(label.astext()):
            box = nodes.container("", *quote.children, classes=["box", *classes], is_div=True)
            quote.replace_self(box)
            if "verdict" in classes:
                label.children = [nodes.Text(label.astext().removesuffix("."))]
            if box.parent[0].astext().startswith("Belief: "):
                _set_label_apart(box.parent)


def _set_label_apart(section: nodes.section) -> None:
    section["classes"].append("belief")
    title = section[0]
    title[0] = nodes.Text(title[0].removeprefix("Belief: "))
    title.insert(0, nodes.inline("", "Belief: ", classes=["belief-label"]))


def hide_unanswered(_app: Sphinx, doctree: nodes.document) -> None:
    """An exercise's stub says that it awaits an answer, but a page has no way to take one."""
    for output in list(doctree.findall(nodes.container)):
        if "cell_output" in output["classes"] and output.astext().strip().endswith(UNANSWERED):
            output.parent.remove(output)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", make_boxes, priority=400)
    app.connect("doctree-read", hide_unanswered)
    app.add_js_file("modules/page.js", type="module")
    return {"parallel_read_safe": True}
