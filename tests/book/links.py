"""The links of a notebook, found by other means than those that rewrite them."""

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt


def links_in(cells):
    """The addresses of the links and images in a notebook's cells, as they are stored in JSON."""
    prose = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    page = BeautifulSoup(MarkdownIt().render(prose), "html.parser")
    return [tag.get("href") or tag["src"] for tag in page.select("[href], [src]")]
