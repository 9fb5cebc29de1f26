"""Figures that respond to the reader, drawn by plotly."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
from IPython.display import display

from embedlib.plot.style import plotly_layout

PLOTLY = "application/vnd.plotly.v1+json"
_ZOOM_TOOLS = {
    "displayModeBar": True,
    "displaylogo": False,
    "modeBarButtons": [["zoom2d", "pan2d", "zoomOut2d", "resetScale2d"]],
}


def show_figure(figure: go.Figure) -> None:
    """Show a figure as plotly's JSON, which JupyterLab and the site draw."""
    figure = go.Figure(figure)
    # A finger on the figure must scroll the page, so dragging zooms only once
    # that tool is chosen. The site's script can tell a finger from a mouse.
    fixed = all(trace.type == "bar" for trace in figure.data)
    figure.update_layout(
        dragmode=False, xaxis_fixedrange=fixed, yaxis_fixedrange=fixed
    )
    spec = json.loads(
        figure.to_json(), parse_float=lambda digits: round(float(digits), 3)
    )
    # Not "responsive": in JupyterLab, that collapses a figure when it redraws.
    spec["config"] = {"displayModeBar": False, "doubleClick": False}
    if not fixed:
        spec["config"] |= _ZOOM_TOOLS
    display({PLOTLY: spec, "text/plain": "<Interactive figure>"}, raw=True)


def slider(
    steps: Mapping[Any, Sequence[Any]],
    prefix: str,
    start: Any = None,
    **layout: Any,
) -> go.Figure:
    """A figure whose traces change with a slider.

    Each step stores only the values that differ between steps. An axis along
    which they differ gets one range that holds them all, unless ``layout``
    gives it another.

    Args:
        steps: Each step's label and its traces, the same number in each.
        prefix: Written before the current label.
        start: The label at which it opens. By default the first.
        layout: As for plotly's ``update_layout``.
    """
    frames = [[t.to_plotly_json() for t in step] for step in steps.values()]
    changing = [
        key
        for key in frames[0][0]
        if any(_values(f, key) != _values(frames[0], key) for f in frames)
    ]
    stops = [
        {
            "label": str(label),
            "method": "restyle",
            "args": [{key: _values(frame, key) for key in changing}],
        }
        for label, frame in zip(steps, frames, strict=True)
    ]
    active = 0 if start is None else list(steps).index(start)
    control = {
        "steps": stops,
        "active": active,
        "currentvalue": {"prefix": prefix},
        "pad": {"t": 65, "b": 10},
    }
    figure = go.Figure(frames[active], plotly_layout())
    for axis in {"x", "y"}.intersection(changing):
        values = [v for frame in frames for t in frame for v in t[axis]]
        if not isinstance(values[0], str):
            if frames[0][0]["type"] == "bar":  # bars start from zero
                values.append(0)
            low, high = min(values), max(values)
            margin = 0.08 * (high - low)
            figure.layout[f"{axis}axis"].range = low - margin, high + margin
    return figure.update_layout(sliders=[control], **layout)


def _values(frame: list[dict[str, Any]], key: str) -> list[Any]:
    return [trace[key] for trace in frame]
