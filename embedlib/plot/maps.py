"""Tokens and texts as points on a plane."""

from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Real

import numpy as np
import plotly.graph_objects as go
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from embedlib.plot.grids import token_list, unit_vectors
from embedlib.plot.style import for_plotly, plotly_layout
from embedlib.plot.wrapping import COLUMNS, is_wider, wrapped
from embedlib.vectors.geometry import principal_axes
from embedlib.vectors.table import Vectors

_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "star"]
_LONGEST_NAME = 100  # columns


def token_map(
    vectors: Vectors,
    tokens: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    *,
    labels: bool | None = None,
    coordinates: Tensor | ArrayLike | None = None,
) -> go.Figure:
    """Draw tokens or texts as points on a plane.

    By default it is the plane along which their directions differ most (PCA),
    and the axes say how much of the variance they hold. Any plane loses much,
    so hovering over a point shows its true nearest neighbours. A long text is
    wrapped and cut there.

    Args:
        vectors: Where to look the tokens up.
        tokens: The tokens, or lists of them by the name of a group, each in
            its own colour. By default the first 500, or all of them if
            there are ``coordinates``.
        labels: Write each token by its point. By default, if there are at
            most 40 and none is a long text.
        coordinates: ``[N, 2]``, a layout such as t-SNE's or UMAP's to draw in
            place of PCA. It has a point for each entry of ``vectors``, in
            that order, whichever ``tokens`` are drawn.

    Returns:
        The figure, from plotly. Call its ``show()`` or ``write_html(path)``.

    Raises:
        ValueError: ``coordinates`` has another shape, or is not finite.

    Example:
        >>> texts = ["The cat sleeps.", "A dog barks.", "Prices rose."]
        >>> vectors = Vectors(texts, [[1, 0], [4, 3], [0, 1]])
        >>> layout = [[0, 0], [1, 0], [5, 4]]
        >>> [points] = token_map(vectors, coordinates=layout).data
        >>> points.x
        (0.0, 1.0, 5.0)
        >>> points.hovertext[0].split("<br>")
        ['<b>The cat sleeps.</b>', 'A dog barks. 0.80', 'Prices rose. 0.00']
    """
    if tokens is None:
        tokens = vectors.tokens[: 500 if coordinates is None else None]
    groups = _groups(tokens)
    names = list(chain(*groups.values()))
    unit = unit_vectors(vectors, names)
    if coordinates is None:
        points, titles = _principal_plane(unit)
    else:
        points = _given_points(coordinates, vectors, names)
        titles = "first coordinate", "second coordinate"
    # A layout is usually of texts, and PCA of names, which are kept whole.
    uncut_width = _LONGEST_NAME if coordinates is None else COLUMNS
    hover = _neighbour_lists(vectors, names, unit, uncut_width)
    if labels is None:
        labels = len(names) <= 40 and not any(
            is_wider(n, uncut_width) for n in names
        )

    figure = go.Figure(layout=plotly_layout())
    start = 0
    for n, (group, members) in enumerate(groups.items()):
        part = slice(start, start + len(members))
        start = part.stop
        x, y = points[part].T.tolist()
        figure.add_scatter(
            x=x,
            y=y,
            name=for_plotly(str(group)),
            mode="markers+text" if labels else "markers",
            marker={"size": 9, "symbol": _SYMBOLS[n % len(_SYMBOLS)]},
            text=[wrapped(token, 1, uncut_width) for token in members],
            textposition="top center",
            cliponaxis=False,
            hovertext=hover[part],
            hoverinfo="text",
        )
    return figure.update_layout(
        showlegend=list(groups) != [""],
        hovermode="closest",
        xaxis_title=titles[0],
        yaxis_title=titles[1],
    )


def _principal_plane(unit: Tensor) -> tuple[Tensor, tuple[str, str]]:
    """The points ``[N, 2]`` that PCA gives, and the titles of their axes."""
    centered = F.pad(unit - unit.mean(dim=0), (0, 1))  # a plane needs D > 1
    points = centered @ principal_axes(centered, 2)
    shares = points.square().sum(0) / centered.square().sum().clamp(min=1e-12)
    return points.double().round(decimals=4), (
        f"first component ({shares[0]:.0%} of variance)",
        f"second component ({shares[1]:.0%})",
    )


def _given_points(
    coordinates: Tensor | ArrayLike, vectors: Vectors, names: list[str]
) -> Tensor:
    """Check a layout of all the entries, and pick the points of some."""
    if not isinstance(coordinates, Tensor):
        coordinates = torch.from_numpy(np.array(coordinates, dtype=float))
    points = coordinates.detach().cpu().double()
    if points.shape != (len(vectors), 2):
        raise ValueError(
            f"coordinates must be [{len(vectors)}, 2], with a point for each "
            f"entry of vectors in its order, got {list(points.shape)}."
        )
    if bad := (~points.isfinite().all(dim=1)).nonzero().flatten().tolist():
        raise ValueError(
            f"coordinates must be finite, but point {bad[0]}, for "
            f"{vectors.tokens[bad[0]][:40]!r}, is {points[bad[0]].tolist()}."
        )
    rows = {token: row for row, token in enumerate(vectors.tokens)}
    if unknown := [name for name in names if name not in rows]:
        raise ValueError(
            f"{unknown[0]!r} has no coordinates, since its vector is built "
            "from subwords. Draw only entries of vectors."
        )
    return points[[rows[name] for name in names]]


def _groups(tokens: Iterable[str]) -> dict[str, list[str]]:
    """The tokens of each group. A map from token to ID is a single group."""
    if isinstance(tokens, Mapping) and not any(
        isinstance(value, Real) for value in tokens.values()
    ):
        return {name: token_list(group) for name, group in tokens.items()}
    return {"": token_list(tokens)}


def _neighbour_lists(
    vectors: Vectors, names: list[str], unit: Tensor, uncut_width: int
) -> list[str]:
    cosines, rows = (found.tolist() for found in vectors.search(unit, 4))
    texts, tokens = [], vectors.tokens
    for name, its_cosines, its_rows in zip(names, cosines, rows, strict=True):
        lines = [
            f"{wrapped(tokens[row], 1, uncut_width)} {cosine:.2f}"
            for cosine, row in zip(its_cosines, its_rows, strict=True)
            if tokens[row] != name
        ]
        title = f"<b>{wrapped(name, 5, uncut_width)}</b>"
        texts.append("<br>".join([title, *lines[:3]]))
    return texts
