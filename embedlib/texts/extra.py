"""The packages that only an extra brings."""

from importlib import import_module
from typing import Any

from embedlib._commands import install_command


def import_extra(name: str, extra: str = "texts") -> Any:
    """Import a package, or raise an error that says how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}. Run: {install_command(extra)}",
            name=error.name,
        ) from error
