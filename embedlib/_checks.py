"""Checks on arguments that several layers share."""

import torch
from torch import Tensor


def require_positive(**sizes: int) -> None:
    """Refuse a size that is not a whole number of at least 1."""
    for name, size in sizes.items():
        if isinstance(size, bool) or not hasattr(size, "__index__"):
            raise TypeError(f"{name} must be an integer, got {size!r}.")
        if size < 1:
            raise ValueError(f"{name} must be at least 1, got {size}.")


def require_indices(indices: Tensor, name: str) -> None:
    """Refuse anything that cannot number the rows of a table."""
    if not isinstance(indices, Tensor):
        raise TypeError(
            f"{name} must be a tensor, got {type(indices).__name__}. "
            "Wrap a list of integers in torch.tensor()."
        )
    if indices.dtype not in (torch.int64, torch.int32):
        raise TypeError(
            f"{name} must be torch.int64 or torch.int32, got "
            f"{indices.dtype}. Make them as int64 from the start: a cast "
            "cannot undo rounding or overflow."
        )


def readable(tensor: Tensor) -> Tensor | None:
    """The tensor if Python may branch on its values, else None.

    It may not on ``meta``, nor while a graph is being recorded.
    """
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        return None
    # Under vmap, look at the whole batch behind the one example.
    return None if tensor.is_meta else torch.func.debug_unwrap(tensor)


def first_outside(indices: Tensor, size: int) -> int | None:
    """An index outside ``range(size)``, or None if none can be seen."""
    values = readable(indices)
    if values is None or values.numel() == 0:
        return None
    low, high = torch.stack(values.aminmax()).tolist()
    if low < 0:
        return int(low)
    return int(high) if high >= size else None


def as_mask(mask: Tensor) -> Tensor:
    """A boolean mask, from booleans or a tokenizer's zeros and ones."""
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
    return mask.bool()


def precise(positions: Tensor, device: torch.device | None = None) -> Tensor:
    """Positions in the widest float of a device (Apple's has 32 bits)."""
    if not isinstance(positions, Tensor):
        raise TypeError(
            f"positions must be a tensor, got {type(positions).__name__}. "
            "For a sequence of length S, pass torch.arange(S)."
        )
    positions = positions.to(device)
    return positions.float() if positions.is_mps else positions.double()
