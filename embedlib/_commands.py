"""Commands for error messages, written so that they work as they are typed.

A new terminal has not activated this program's environment, and may have other
settings. So a command names this very Python, and the settings that matter.
"""

import os
import shlex
import sys
from pathlib import Path

_IS_WINDOWS = os.name == "nt"
_CACHE_SETTINGS = ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE")
TERMINAL = "PowerShell" if _IS_WINDOWS else "a terminal"


def python_command(module: str, *arguments: str, **settings: str) -> str:
    """Run a module with this Python, and with these environment variables."""
    words = [sys.executable, "-m", module, *arguments]
    if _IS_WINDOWS:
        lead = [f"$env:{k}={_quoted(v)};" for k, v in settings.items()]
        return " ".join([*lead, "&", *map(_quoted, words)])
    lead = [f"{k}={shlex.quote(v)}" for k, v in settings.items()]
    return " ".join([*lead, shlex.join(words)])


def hub_command(module: str, *arguments: str) -> str:
    """Run a module that reaches the Hub, and uses this program's cache."""
    from huggingface_hub import constants

    settings = {"HF_HUB_OFFLINE": "0"} if constants.HF_HUB_OFFLINE else {}
    for name in filter(os.environ.get, _CACHE_SETTINGS):
        settings[name] = os.path.abspath(getattr(constants, name))
    return python_command(module, *arguments, **settings)


def hf_command(*arguments: str) -> str:
    """Run ``hf``, which is on the path only in an activated environment."""
    return hub_command("huggingface_hub.cli.hf", *arguments)


def install_command(extra: str) -> str:
    """Add an extra to this copy of embedlib, be it a clone or a wheel."""
    clone = Path(__file__).resolve().parents[1]
    if (clone / "pyproject.toml").is_file():
        return python_command("pip", "install", "-e", f"{clone}[{extra}]")
    return python_command("pip", "install", f"embedlib[{extra}]")


def _quoted(word: str) -> str:
    """Quote a word for PowerShell."""
    return "'" + word.replace("'", "''") + "'"
