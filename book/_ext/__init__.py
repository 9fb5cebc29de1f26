"""The book's Sphinx extensions. Chapters are plain Markdown, and these give them their look."""

from sphinx.application import Sphinx


def setup(app: Sphinx) -> dict[str, bool]:
    names = "api", "boxes", "chapter_map", "downloads", "figures", "fonts", "playgrounds", "search"
    for name in names:
        app.setup_extension(f"{__name__}.{name}")
    return {"parallel_read_safe": True}
