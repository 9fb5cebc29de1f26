"""Figures of embeddings. These need the ``plot`` extra.

Tokens are always drawn as plain text, in Japanese and Chinese too.
"""

from embedlib._commands import install_command

try:
    from embedlib.plot.grids import similarity_grid, table_heatmap
    from embedlib.plot.maps import token_map
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"embedlib.plot needs {error.name}. Run: {install_command('plot')}",
        name=error.name,
    ) from error

__all__ = ["similarity_grid", "table_heatmap", "token_map"]
