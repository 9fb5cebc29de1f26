"""Outputs that look the same on the site and in JupyterLab."""

import ast
import html
import inspect
import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Any

import plotly.graph_objects as go
from IPython.display import display
from torch import Tensor

from embedlib.plot.style import plotly_layout


def show_source(function: Any) -> None:
    """Show the library's real source of a function, without its docstring."""
    source = textwrap.dedent(inspect.getsource(function))
    lines = source.splitlines()
    definition = ast.parse(source).body[0]
    if isinstance(definition, ast.FunctionDef) and function.__doc__:
        docstring = definition.body[0]
        del lines[docstring.lineno - 1 : docstring.end_lineno]
    where = f"# {function.__module__}: {function.__qualname__}"
    code = "\n".join([where, *lines])
    display({"text/markdown": f"```python\n{code}\n```"}, raw=True)


def show_table(
    columns: Sequence[Any],
    rows: Mapping[Any, Iterable[Any]],
    formats: str | Sequence[str] = "",
) -> None:
    """Show a table. Its cells are text, whatever they hold.

    Args:
        columns: The headings, the first for the rows' labels.
        rows: Each row's label, and its other cells. A cell that is a list or
            a vector is written with commas.
        formats: How to write values, such as ``".2f"``: one for all the
            columns after the first, or one for each.
    """
    if isinstance(formats, str):
        formats = [formats] * (len(columns) - 1)

    def line(cells: Sequence[Any], tag: str) -> str:
        inner = (f"<{tag}>{html.escape(str(c))}</{tag}>" for c in cells)
        return f"<tr>{''.join(inner)}</tr>\n"

    body = "".join(
        line([label, *starmap(_cell, zip(cells, formats, strict=True))], "td")
        for label, cells in rows.items()
    )
    table = (
        '<table class="results tex2jax_ignore mathjax_ignore">\n'
        f"<thead>{line(columns, 'th')}</thead>\n<tbody>\n{body}</tbody>"
        "</table>"
    )
    # JupyterLab finds formulas by their dollar signs, before it reads classes.
    table = table.replace("$", "<span>$</span>")
    display({"text/html": table}, raw=True)


def _cell(value: Any, spec: str) -> str:
    value = value.tolist() if isinstance(value, Tensor) else value
    values = value if isinstance(value, list | tuple) else [value]
    return ", ".join(format(item, spec) for item in values)


def show_figure(figure: go.Figure, alt: str) -> None:
    """Show a plotly figure: JupyterLab draws the JSON, the site the HTML."""
    spec = json.loads(figure.to_json())
    spec["config"] = {"displayModeBar": False, "responsive": True}
    data = json.dumps(spec, separators=(",", ":")).replace("<", "\\u003c")
    page = (
        f'<div class="interactive" role="figure" '
        f'aria-label="{html.escape(alt)}">'
        f'<script type="application/json">{data}</script></div>'
    )
    display(
        {"application/vnd.plotly.v1+json": spec, "text/html": page}, raw=True
    )


def slider(
    steps: Mapping[Any, Sequence[Any]],
    prefix: str,
    start: Any = None,
    **layout: Any,
) -> go.Figure:
    """A figure that shows one list of traces at a time, chosen by a slider.

    It opens at the step called ``start``, or else at the first.
    """
    active = 0 if start is None else list(steps).index(start)
    figure = go.Figure(layout=plotly_layout())
    owners = [n for n, traces in enumerate(steps.values()) for _ in traces]
    figure.add_traces([trace for step in steps.values() for trace in step])
    for trace, owner in zip(figure.data, owners, strict=True):
        trace.visible = owner == active
    stops = [
        {
            "label": str(label),
            "method": "restyle",
            "args": [{"visible": [owner == n for owner in owners]}],
        }
        for n, label in enumerate(steps)
    ]
    control = {
        "steps": stops,
        "active": active,
        "currentvalue": {"prefix": prefix},
        "pad": {"t": 65, "b": 10},
    }
    return figure.update_layout(sliders=[control], dragmode=False, **layout)


@contextmanager
def raises(kind: type[Exception]) -> Iterator[None]:
    """Print the error that a block raises. If it raises none, fail."""
    try:
        yield
    except kind as error:
        message = error.args[0] if isinstance(error, KeyError) else error
        for line in f"{type(error).__name__}: {message}".splitlines():
            print(textwrap.fill(line, 76))
    else:
        raise AssertionError(f"expected {kind.__name__}, but the block ran")
