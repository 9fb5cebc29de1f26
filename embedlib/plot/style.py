"""One set of colours and fonts, and tokens made safe to draw."""

import html
from functools import cache
from typing import Any

from matplotlib import font_manager
from noto_cjk_sans_jp_regular import FONT_PATH

# Okabe and Ito's palette, whose colours stay distinct with colour blindness.
# The red is deeper than their vermilion, which looks orange in dark mode.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#CC2A1A"
PINK, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#777777", "#222222"
COLORS = [BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY]
DIVERGING = "RdBu_r"


@cache
def fonts() -> list[str]:
    """The font families to draw with. The second is for CJK characters."""
    font_manager.fontManager.addfont(str(FONT_PATH))
    return ["DejaVu Sans", "Noto Sans CJK JP"]


def as_text() -> dict[str, Any]:
    """Options under which matplotlib draws ``$x$`` as it is written."""
    return {"fontfamily": fonts(), "parse_math": False, "usetex": False}


def visible(token: str) -> str:
    """Spell out what would draw as nothing, such as a line break."""
    if not token.strip(" "):
        return repr(token)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in token)


def for_plotly(token: str) -> str:
    """Escape a label, which plotly would read as HTML, and ``$x$`` as TeX."""
    return html.escape(visible(token), quote=False).replace("$", "&#36;")


def plotly_layout() -> dict[str, Any]:
    axis = {"gridcolor": "#E8E8E8", "zeroline": False, "automargin": True}
    # The title's font goes in the template: setting a title would reset it.
    titled = {"title": {"font": {"size": 13}, "standoff": 8}}
    return {
        "template": {"layout": {"xaxis": titled, "yaxis": titled}},
        "colorway": COLORS,
        "font": {"family": "DejaVu Sans, Verdana", "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 55, "r": 15, "t": 30, "b": 50},
        "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"},
        "height": 440,
        "xaxis": axis,
        "yaxis": axis,
    }
