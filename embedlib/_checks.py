"""Checks on arguments that the whole library shares."""

from collections.abc import Iterable, Iterator, Mapping

import torch
from torch import Tensor

from embedlib._values import first_outside


def require_positive(**sizes: int) -> None:
    """Refuse a size that is not a whole number of at least 1."""
    for name, size in sizes.items():
        if isinstance(size, bool) or not hasattr(size, "__index__"):
            raise TypeError(f"{name} must be an integer, got {size!r}.")
        if size < 1:
            raise ValueError(f"{name} must be at least 1, got {size}.")


def require_items(items: object, name: str) -> None:
    """Refuse a container that a loop would not read item by item.

    A loop over a string gives its characters, one over a mapping gives its
    keys, and one over a data frame gives its columns or their names.
    """
    if isinstance(items, str | bytes):
        raise TypeError(
            f"{name} must be a list, got the single string {items[:40]!r}, "
            "which would be read one character at a time. Put it in a list, "
            "or split it into one."
        )
    if isinstance(items, Mapping):
        raise TypeError(
            f"{name} must be a list, got a mapping ({type(items).__name__}). "
            "Pass its .values(), or its .keys() if you mean those."
        )
    if hasattr(type(items), "columns"):  # pandas, polars, Arrow and others
        raise TypeError(
            f"{name} must be a list, got a data frame. Pass one of its "
            'columns, such as frame["text"].'
        )


def checked_strings(items: Iterable[str], name: str) -> Iterator[str]:
    """Yield each item, or raise at the first that is not a string."""
    require_items(items, name)
    for index, item in enumerate(items):
        if not isinstance(item, str):
            raise TypeError(
                f"{name} must hold strings, but item {index} is "
                f"{item!r:.40}. Convert it, or fill in or drop missing values."
            )
        yield item


def require_indices(indices: Tensor, name: str) -> None:
    """Refuse anything that cannot number the rows of a table."""
    if isinstance(indices, torch.fx.Proxy):  # being traced: it has no dtype
        return
    if not isinstance(indices, Tensor):
        raise TypeError(
            f"{name} must be a tensor, got {type(indices).__name__}. "
            "Wrap a list of integers in torch.tensor()."
        )
    if indices.dtype == torch.bool:
        raise TypeError(
            f"{name} must be integers, got a mask (torch.bool). For the "
            "positions of its tokens, pass position_ids(mask)."
        )
    if indices.dtype not in (torch.int64, torch.int32):
        raise TypeError(
            f"{name} must be torch.int64 or torch.int32, got "
            f"{indices.dtype}. Make them as int64 from the start: a cast "
            "cannot undo rounding or overflow."
        )


def as_mask(mask: Tensor) -> Tensor:
    """Convert booleans, or a tokenizer's zeros and ones, to a boolean mask."""
    if not isinstance(mask, Tensor):
        raise TypeError(
            f"mask must be a tensor, got {type(mask).__name__}. From a "
            "tokenizer, ask for return_tensors='pt'."
        )
    if mask.is_floating_point():
        raise TypeError(
            f"mask must be boolean, True on real tokens, got {mask.dtype}. "
            "In a float mask 0 may mean either 'keep' or 'drop'."
        )
    if mask.dtype == torch.bool:
        return mask
    if torch.compiler.is_compiling():  # only the graph will see the values
        is_binary = ((mask == 0) | (mask == 1)).all()
        torch._assert_async(is_binary, "mask must hold only 0 and 1.")
    elif (bad := first_outside(mask.long(), 2)) is not None:
        raise ValueError(
            f"mask must hold only 0 and 1, got {bad}. For an additive mask, "
            "pass mask == 0. For token IDs, pass ids != padding_idx."
        )
    return mask.bool()
