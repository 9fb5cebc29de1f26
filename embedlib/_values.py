"""Read a tensor's values from Python, in the modes that allow it."""

from typing import Any

import torch
from torch import Tensor

Ranges = list[tuple[Any, Any]]


def column_ranges(columns: Tensor) -> Ranges:
    """Return the least and greatest value in each column of ``[..., C]``.

    On a GPU this waits once. The list is empty if there are no values to
    see: on ``meta``, in a graph that is being recorded, or in a DTensor.
    """
    if not _is_readable(columns):
        return []
    found: Ranges = _Ranges.apply(columns.detach())  # type: ignore[no-untyped-call]
    return found


def first_outside(indices: Tensor, size: int) -> int | None:
    """Return an index outside ``range(size)``, or None if none is found."""
    if not _is_readable(indices):
        return None
    for low, high in column_ranges(indices[..., None]):
        if low < 0 or high >= size:
            return int(low if low < 0 else high)
    return None


def is_zero_on_cpu(table: Tensor, row: int) -> bool:
    """Whether a row is known to be zero, without waiting for any device."""
    visible = _is_readable(table) and table.is_cpu
    return visible and column_ranges(table[row, :, None]) == [(0, 0)]


def is_recording() -> bool:
    """Whether a graph is being recorded, rather than run."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]


def is_meta_or_fake(tensor: Tensor) -> bool:
    """Whether a tensor has a shape but no values."""
    return tensor.untyped_storage().device.type == "meta"


def _is_readable(tensor: Any) -> bool:
    is_tensor = isinstance(tensor, Tensor)  # torch.fx passes a Proxy
    return not is_recording() and is_tensor and not hasattr(tensor, "to_local")


class _Ranges(torch.autograd.Function):
    """Under vmap, only an autograd.Function can read the whole batch."""

    @staticmethod
    def forward(columns: Tensor) -> Ranges:
        if not columns.numel():
            return []
        rows = columns.reshape(-1, columns.shape[-1])
        both = torch.stack(rows.aminmax(dim=0), dim=1)
        return [] if is_meta_or_fake(both) else list(map(tuple, both.tolist()))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, dims: tuple[int], columns: Tensor) -> Any:
        return _Ranges.apply(columns.movedim(dims[0], 0)), None  # type: ignore[no-untyped-call]
