"""Put a chapter's models in the Hugging Face cache before it needs them."""

import os
import re
import sys
from typing import Any

from tqdm import tqdm

from embedlib._commands import TERMINAL
from embedlib.checkpoints.files import Checkpoint
from embedlib.course.advice import Advice
from embedlib.course.hub.catalogue import MODELS, WEIGHTS, Extent, Needs


def download(needs: Needs) -> bool:
    """Download what is not cached; return whether there was any.

    Raises:
        Advice: A file cannot be had.
    """
    fetched = False
    for name in needs:
        try:
            # Tensors first: reading them may move the cache to a new commit.
            if needs[name] == Extent.TABLES:
                fetched |= _download_tensors(name)
            fetched |= _download_files(name, needs.files(name))
        except Exception as error:  # its HTTP client's errors are no OSError
            raise Advice(
                f"{MODELS[name].title} could not be downloaded, because "
                f"{_cause(error)}. This needs {needs.describe()}. To fetch "
                f"what is missing, run this once in {TERMINAL}, with a "
                f"network:\n    {needs.command()}"
            ) from error
    return fetched


def table_keys(checkpoint: Checkpoint) -> list[str]:
    """List the tensors that chapters read when they need only the input."""
    pattern = re.compile(MODELS[checkpoint.name].table_keys)
    return list(filter(pattern.search, checkpoint.shards))


def _cause(error: BaseException) -> str:
    """Say what went wrong first, under the errors that were raised for it."""
    from huggingface_hub import constants
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    if constants.HF_HUB_OFFLINE:
        older = "TRANSFORMERS_OFFLINE"  # read only if the other is not set
        is_older = os.environ.get(older) and not os.getenv("HF_HUB_OFFLINE")
        return f"{older if is_older else 'HF_HUB_OFFLINE'} is set"
    while error.__cause__ and not isinstance(error, httpx.HTTPError):
        error = error.__cause__
    hub = f"the Hugging Face Hub at {httpx.URL(constants.ENDPOINT).host}"
    if isinstance(error, httpx.HTTPError) and hasattr(error, "response"):
        return f"{hub} answered with HTTP {error.response.status_code}"
    said = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    if isinstance(error, httpx.HTTPError):
        return f"{hub} cannot be reached ({said})"
    return f"of this error: {said}"


def _download_files(name: str, files: list[str]) -> bool:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if all(isinstance(try_to_load_from_cache(name, f), str) for f in files):
        return False
    for file in files:  # the cached ones too, in case there is a new commit
        hf_hub_download(name, file, tqdm_class=_bar(MODELS[name].title))
    return True


def _download_tensors(name: str) -> bool:
    checkpoint, sizes = Checkpoint(name), []

    def progress(size: int) -> Any:
        sizes.append(size)
        bar = _bar(MODELS[name].title)
        return bar(total=size, unit="B", unit_scale=True)

    hub: Any = checkpoint.source
    hub.progress = progress
    for key in table_keys(checkpoint):
        hub.tensor_file(WEIGHTS, key)
    return bool(sizes)


def _bar(title: str) -> Any:
    """A plain text bar, which needs no widgets, and erases itself."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            own = {"desc": title, "file": sys.stdout, "leave": False}
            super().__init__(**options | own)

    return Bar
