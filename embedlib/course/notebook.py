"""Give every chapter the same start."""

import gc
import logging
import os
import warnings
from collections.abc import Iterable

import torch
from IPython.display import clear_output

from embedlib.course.display.style import use_style
from embedlib.course.hub.catalogue import Needs
from embedlib.course.hub.download import download


def setup(
    *,
    models: Iterable[str] = (),
    tables: Iterable[str] = (),
    tokenizers: Iterable[str] = (),
    configs: Iterable[str] = (),
) -> torch.device:
    """Download what a chapter needs, set the book's style, choose a device.

    Args:
        models: The published models that the chapter runs.
        tables: Those of which it reads only the input layer and tokenizer.
        tokenizers: Those of which it reads only the tokenizer and config.
        configs: Those of which it reads only the config.

    Returns:
        Where models train: ``EMBEDLIB_DEVICE`` if it is set, else a CUDA GPU
        if there is one that this PyTorch can use, else the CPU.
    """
    torch.set_printoptions(precision=2, sci_mode=False, linewidth=76)
    use_style()
    _quieten()
    _collect_less_often()
    if download(Needs(models, tables, tokenizers, configs)):
        clear_output()  # of what the progress bars leave
    return choose_device()


def choose_device() -> torch.device:
    """``EMBEDLIB_DEVICE``, or else a CUDA GPU that works, or else the CPU."""
    if name := os.environ.get("EMBEDLIB_DEVICE"):
        try:
            return _tried(name)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise ValueError(
                f"EMBEDLIB_DEVICE={name} is not a device that PyTorch can "
                "use here. Try cpu or cuda."
            ) from error
    if torch.cuda.is_available():
        try:
            return _tried("cuda")
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            print(f"Using the CPU, since PyTorch cannot use the GPU: {cause}")
    return torch.device("cpu")


def _tried(name: str) -> torch.device:
    """Run a kernel: PyTorch also lists GPUs that it was not compiled for."""
    return (torch.ones(1, device=name) + 1).device


def _collect_less_often() -> None:
    """Space out the garbage collector's passes over long-lived objects.

    Once PyTorch and transformers are imported, each such pass takes about half
    a second and frees almost nothing. Young objects are collected as before.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 200)


def _quieten() -> None:
    """A first run must print what a later one does: no download chatter."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    warnings.filterwarnings("ignore", "IProgress not found")
    for library in ("huggingface_hub", "transformers"):  # if already imported
        logging.getLogger(library).setLevel(logging.ERROR)
