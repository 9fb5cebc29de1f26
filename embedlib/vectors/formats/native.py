"""embedlib's own format: a safetensors file with the tokens inside it.

The book's page on vector files gives the layout of each version.
"""

import tempfile
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

from embedlib.vectors.formats.base import (
    Contents,
    ReadContext,
    VectorFileError,
    not_finite,
)
from embedlib.vectors.formats.stream import Stream
from embedlib.vectors.subwords import MAX_N, Subwords

FORMAT = "embedlib.vectors"
VERSION = 1


def matches(head: bytes) -> bool:
    """A safetensors file opens with the length of its JSON, in 8 bytes."""
    return head[4:9] == b"\0\0\0\0{"


def read(stream: Stream, context: ReadContext) -> Contents:
    if stream.path is not None:
        return _read_path(stream.path, context)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "unpacked")
        with path.open("wb") as file:
            while data := stream.read():
                file.write(data)
                if file.tell() > 2 * context.max_bytes + 2**20:
                    raise VectorFileError(
                        "the file unpacks to far more than max_bytes="
                        f"{context.max_bytes:,}."
                    )
        return _read_path(path, context)


def write(path: Path, contents: Contents) -> None:
    from safetensors.numpy import save_file

    tokens, weight, subwords = contents
    encoded = [token.encode(errors="surrogatepass") for token in tokens]
    arrays = {
        "weight": weight.contiguous().numpy(),
        "token_bytes": np.frombuffer(b"".join(encoded), np.uint8),
        "token_ends": np.fromiter(accumulate(map(len, encoded)), np.int64),
    }
    metadata = {"format": FORMAT, "version": str(VERSION)}
    if subwords is not None:
        arrays["ngrams"] = subwords.weight.cpu().float().contiguous().numpy()
        metadata.update(min_n=str(subwords.min_n), max_n=str(subwords.max_n))
    save_file(arrays, path, metadata)


def _read_path(path: Path, context: ReadContext) -> Contents:
    from safetensors import SafetensorError, safe_open

    try:
        with torch.device("cpu"), safe_open(path, framework="pt") as file:
            return _read_contents(file, context)
    except VectorFileError:
        raise
    except (SafetensorError, KeyError, ValueError) as error:
        raise VectorFileError(
            f"the safetensors file is truncated or damaged ({error})."
        ) from error


def _read_contents(file: Any, context: ReadContext) -> Contents:
    metadata = file.metadata() or {}
    if metadata.get("format") != FORMAT:
        raise VectorFileError(
            "this safetensors file was not saved by Vectors.save, and has no "
            "tokens. For a model's table, use load_token_vectors(folder)."
        )
    if not 1 <= int(metadata["version"]) <= VERSION:
        raise VectorFileError(
            f"the file has format version {metadata['version']}, and this "
            f"embedlib reads up to version {VERSION}. Upgrade embedlib."
        )
    weight = _read_tensor(file, "weight", None, 2)
    rows, dim = context.wanted(len(weight)), weight.shape[1]
    context.require_size(rows, dim, "the header", max_dim=2**31)
    raw = _read_tensor(file, "token_bytes", torch.uint8, 1).numpy().tobytes()
    ends = [0, *_read_tensor(file, "token_ends", torch.int64, 1).tolist()]
    in_order = ends == sorted(ends) and ends[-1] == len(raw)
    if len(ends) != len(weight) + 1 or not in_order:
        raise ValueError("the tokens do not match the rows")
    tokens = [
        raw[start:end].decode(errors="surrogatepass")
        for start, end in pairwise(ends[: rows + 1])
    ]
    if len(set(tokens)) < len(tokens):
        raise ValueError("a token is repeated")
    # Copies, since these tensors are views of the file, which may change.
    values = weight[:rows].to(torch.float32, copy=True).numpy()
    tokens, values = context.keep_finite(
        tokens, values, lambda row: not_finite(row, tokens[row])
    )
    weight = torch.from_numpy(values)
    if "max_n" not in metadata and "ngrams" not in file.keys():  # noqa: SIM118
        return Contents(tokens, weight)
    ngrams = _read_tensor(file, "ngrams", None, 2)
    min_n, max_n = int(metadata["min_n"]), int(metadata["max_n"])
    if ngrams.shape[1] != dim or not len(ngrams) or max_n > MAX_N:
        raise ValueError("the n-grams do not match the table")
    ngrams = ngrams.to(torch.float32, copy=True)
    if not np.isfinite(ngrams.numpy()).all():
        raise ValueError("an n-gram has a value that is not finite")
    return Contents(tokens, weight, Subwords(ngrams, min_n, max_n))


def _read_tensor(
    file: Any, name: str, dtype: torch.dtype | None, ndim: int
) -> torch.Tensor:
    """A tensor of this type or, given None, of any floating-point one."""
    tensor: torch.Tensor = file.get_tensor(name)
    typed = tensor.dtype == dtype if dtype else tensor.is_floating_point()
    if not typed or tensor.dim() != ndim:
        raise ValueError(f"{name} is {tensor.dtype} {list(tensor.shape)}")
    return tensor
