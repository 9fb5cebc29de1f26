"""What a static encoder requires of the module that embeds its tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from embedlib._devices import eval_mode, plain_torch
from embedlib._values import is_meta_or_fake
from embedlib.layers.token import TokenEmbedding


def as_table(table: Any, size: int) -> nn.Module:
    """Check a module, or wrap a copy of a tensor, for ``size`` token IDs."""
    if isinstance(table, Tensor):
        if table.dim() != 2 or not table.is_floating_point():
            raise TypeError(
                "a table must be a floating-point tensor [V, D], got "
                f"{table.dtype} {list(table.shape)}."
            )
        dtype = torch.promote_types(table.dtype, torch.float32)
        rows = table.detach().to(dtype, copy=True)
        table = TokenEmbedding.from_pretrained(rows, freeze=False)
    if isinstance(table, nn.EmbeddingBag) or not isinstance(table, nn.Module):
        raise TypeError(
            "table must be a module that maps IDs to embeddings, or a tensor, "
            f"got {type(table).__name__}. If it has a weight, pass that."
        )
    if (count := getattr(table, "num_embeddings", size)) < size:
        raise ValueError(
            f"the tokenizer has {size} IDs, but the embedding matrix has "
            f"{count} rows."
        )
    with checked_inference(table, size):  # entering the block runs the check
        return table


@contextmanager
def checked_inference(table: nn.Module, size: int) -> Iterator[int]:
    """Use a table in eval mode and without gradients, and yield its dimension.

    It is checked each time, because training can make it depend on position.
    """
    with torch.no_grad(), plain_torch(table_device(table)), eval_mode(table):
        yield _probe(table, size)


def _probe(table: nn.Module, size: int) -> int:
    """Check that four tokens get the same embeddings in two contexts."""
    ids = (torch.arange(8) * (size - 1) // 7).to(table_device(table))
    advice = "Pass only the token embedding layer, with a row for each ID."
    try:
        first = table(ids)[3:7]
        second = table(ids[3:7])
        _, dim = second.shape
        difference = (first - second).float().norm()
    except Exception as error:  # the module is the caller's own code
        raise ValueError(
            f"the layer must map IDs [N] below {size} to embeddings [N, D], "
            f"but it failed: {error}\n{advice}"
        ) from error
    rounding = max(2e-3, 2 * torch.finfo(first.dtype).eps)
    is_different = difference > rounding * first.float().norm()
    if not is_meta_or_fake(is_different) and is_different:
        raise ValueError(
            "the layer's embedding of a token changes with its position, with "
            "the other tokens, or at random, so a text's embedding would "
            f"depend on its batch. {advice}"
        )
    return int(dim)


def require_trainable(table: nn.Module) -> None:
    """Refuse to compute gradients for float16 parameters."""
    dtypes = {p.dtype for p in table.parameters() if p.requires_grad}
    if torch.is_grad_enabled() and torch.float16 in dtypes:
        raise ValueError(
            "the layer has float16 parameters, which Adam turns to NaN "
            "because its epsilon rounds to zero. Call encoder.float() before "
            "training. To embed texts without training, call encode()."
        )


def treats_repeats_alike(table: nn.Module) -> bool:
    """Whether one lookup can serve all the occurrences of a token.

    In training it cannot if the module has dropout, or counts occurrences.
    """
    if isinstance(table, nn.Embedding):
        return not (table.scale_grad_by_freq and torch.is_grad_enabled())
    return not table.training


def table_device(table: nn.Module) -> torch.device:
    tensors = chain(table.parameters(), table.buffers())
    return next((tensor.device for tensor in tensors), torch.device("cpu"))
