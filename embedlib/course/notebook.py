"""Give every chapter the same start."""

import logging
import os
import warnings

import matplotlib as mpl
import torch
from cycler import cycler

from embedlib.plot.style import COLORS, INK, fonts


def setup() -> torch.device:
    """Seed PyTorch, set the book's style, and choose where models train.

    That is ``EMBEDLIB_DEVICE`` if it is set, else a CUDA GPU if there is one,
    else the CPU.
    """
    torch.manual_seed(0)
    torch.set_printoptions(precision=2, sci_mode=False, linewidth=76)
    use_style()
    _quieten()
    best = "cuda" if torch.cuda.is_available() else "cpu"
    name = os.environ.get("EMBEDLIB_DEVICE") or best
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"EMBEDLIB_DEVICE={name} is not a device that PyTorch can use "
            "here. Try cpu or cuda."
        ) from error


def use_style() -> None:
    """Narrow figures with large type, which a phone can still show."""
    mpl.rc("figure", figsize=(6.2, 3.3), dpi=120, facecolor="white")
    mpl.rc("figure.constrained_layout", use=True)
    mpl.rc("font", family=fonts(), size=12.5)
    mpl.rc("text", color=INK)
    mpl.rc("axes", prop_cycle=cycler(color=COLORS), titlesize=12.5)
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("lines", linewidth=2)
    mpl.rc("legend", frameon=False, handlelength=1.8, columnspacing=1.2)


def _quieten() -> None:
    """A first run must print what a later one does: no download chatter."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    warnings.filterwarnings("ignore", "IProgress not found")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
