"""Rotary positions: rotate queries and keys by an angle for each position."""

import copy
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

import torch
from torch import Tensor, nn

from embedlib._checks import require_positive
from embedlib._pickles import restore_rotary_positions
from embedlib.positions.angles import as_float64
from embedlib.positions.scaling import adjusted_for_length, scaled_frequencies

Layout = Literal["half", "interleaved"]


def _read_only(name: str) -> Any:
    """Make a read-only property for the attribute ``_name``."""

    def read(layer: nn.Module) -> Any:
        value = getattr(layer, f"_{name}")
        return MappingProxyType(value) if isinstance(value, dict) else value

    def refuse(layer: nn.Module, value: Any) -> None:
        raise AttributeError(
            f"{name} is fixed when the layer is made. For other settings, "
            "make a new RotaryPositions."
        )

    return property(read, refuse)


class RotaryPositions(nn.Module):
    """RoPE (Su et al., 2021). Apply it to queries and to keys, not values.

    Called with ``x`` of shape ``[B, H, S, head_dim]`` and ``positions`` of
    shape ``[S]`` or ``[B, S]``, by default 0 to S - 1. It stores no tensor,
    so casting the module does not round its angles. The arguments below are
    also read-only attributes.

    Args:
        head_dim: The dimension of one attention head.
        base: A larger base gives the last pairs lower frequencies.
        layout: Which dimensions are a pair. ``"half"`` pairs ``i`` with
            ``i + head_dim / 2``, as transformers' Llama does;
            ``"interleaved"`` pairs ``2i`` with ``2i + 1``, as the paper does.
        scaling: Lowers the frequencies, for texts longer than in training. A
            dict as in a transformers config, with a ``factor`` and a
            ``rope_type`` of ``"linear"``, ``"ntk"`` (a fixed, larger base),
            ``"yarn"``, ``"llama3"``, ``"dynamic"`` or ``"longrope"``. The last
            four also need ``original_max_position_embeddings``, the trained
            length, and ``"longrope"`` needs ``short_factor`` and
            ``long_factor``. The last two define their frequencies by the
            largest position in a call, so past the trained length, cached
            keys must be rotated afresh to match new queries.
        rotary_dim: Rotate only this many dimensions, the first ones, and pair
            them among themselves. By default all. The number must be even.

    Attributes:
        frequencies: Each pair's angle for one position, in radians, within
            the trained length. It is read-only.

    Raises:
        ValueError: The scaling has an unknown type or key, or lacks a key; or
            a shape does not fit.
        TypeError: ``positions`` is a boolean mask.

    Example:
        >>> x = torch.tensor([1.0, 0.0]).expand(1, 1, 2, 2)
        >>> RotaryPositions(2)(x)[0, 0].round(decimals=2)
        tensor([[1.0000, 0.0000],
                [0.5400, 0.8400]])
    """

    head_dim = _read_only("head_dim")
    base = _read_only("base")
    layout = _read_only("layout")
    scaling = _read_only("scaling")
    rotary_dim = _read_only("rotary_dim")
    frequencies = _read_only("frequencies")
    __setstate__ = restore_rotary_positions

    def __init__(
        self,
        head_dim: int,
        *,
        base: float = 10_000.0,
        layout: Layout = "half",
        scaling: Mapping[str, Any] | None = None,
        rotary_dim: int | None = None,
    ) -> None:
        super().__init__()
        _require_layout(layout)
        _require_dimensions(head_dim, rotary_dim)
        if not base > 1:
            raise ValueError(f"base must be above 1, got {base}.")
        self._frequencies, self._gain = scaled_frequencies(
            head_dim, rotary_dim or head_dim, base, scaling
        )
        self._head_dim = head_dim
        self._base = base
        self._layout = layout
        self._scaling = copy.deepcopy(dict(scaling)) if scaling else None
        self._rotary_dim = rotary_dim

    def forward(self, x: Tensor, positions: Tensor | None = None) -> Tensor:
        p = self._checked_positions(x, positions)  # float64, [(B, 1,) S]
        frequencies, gain = adjusted_for_length(
            self._frequencies, self._gain, self._scaling, p
        )
        angles = p[..., None] * frequencies
        dtype = torch.promote_types(x.dtype, torch.float32)
        cos = (angles.cos() * gain).to(dtype).to(x.device)
        sin = (angles.sin() * gain).to(dtype).to(x.device)
        rotate = _rotate_halves if self.layout == "half" else _rotate_adjacent
        if self.rotary_dim in (None, self.head_dim):
            return rotate(x.to(dtype), cos, sin).to(x.dtype)
        rotated = rotate(x[..., : self.rotary_dim].to(dtype), cos, sin)
        return torch.cat([rotated.to(x.dtype), x[..., self.rotary_dim :]], -1)

    def convert_weight(self, weight: Tensor, *, source: Layout) -> Tensor:
        """Reorder a query or key projection for this layer's layout.

        If both projections are converted, attention scores stay the same.

        Args:
            weight: A weight ``[H * head_dim, D]`` or bias ``[H * head_dim]``.
            source: The layout that it was trained with.

        Example:
            >>> rope = RotaryPositions(4, layout="half")
            >>> rope.convert_weight(torch.arange(4), source="interleaved")
            tensor([0, 2, 1, 3])
        """
        _require_layout(source)
        if not weight.dim() or len(weight) % self.head_dim:
            raise ValueError(
                f"a weight of shape {list(weight.shape)} does not hold whole "
                f"heads of {self.head_dim} rows."
            )
        if source == self.layout:
            return weight.clone()
        size = self.rotary_dim or self.head_dim
        order = torch.arange(self.head_dim, device=weight.device)
        pairs = order[:size].view((2, -1) if source == "half" else (-1, 2))
        order = torch.cat([pairs.T.flatten(), order[size:]])
        heads = weight.reshape(-1, self.head_dim, *weight.shape[1:])
        return heads[:, order].flatten(0, 1)

    def extra_repr(self) -> str:
        scaling = "" if self.scaling is None else f", scaling={self.scaling}"
        options = f"base={self.base}, layout={self.layout!r}{scaling}"
        if self.rotary_dim is not None:
            options += f", rotary_dim={self.rotary_dim}"
        return f"{self.head_dim}, {options}"

    def _checked_positions(
        self, x: Tensor, positions: Tensor | None
    ) -> Tensor:
        if x.dim() != 4 or x.shape[-1] != self.head_dim:
            raise ValueError(
                f"x must be [B, H, S, {self.head_dim}], got {list(x.shape)}."
            )
        if not x.is_floating_point():
            raise TypeError(f"x must be floating point, got {x.dtype}.")
        batch, _, length, _ = x.shape
        if positions is None:
            where = "cpu" if x.is_mps else x.device
            positions = torch.arange(length, device=where)
        p = as_float64(positions, x)
        if p.shape not in ((length,), (1, length), (batch, length)):
            raise ValueError(
                f"x of shape {list(x.shape)} needs positions of shape "
                f"[{length}] or [{batch}, {length}], got {list(p.shape)}."
            )
        return p if p.dim() == 1 else p[:, None]


def _rotate_halves(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotate each pair (a, b) to (a cos - b sin, b cos + a sin)."""
    half = x.shape[-1] // 2
    rotated = x * torch.cat([cos, cos], dim=-1)
    rotated[..., :half].addcmul_(x[..., half:], sin, value=-1)
    rotated[..., half:].addcmul_(x[..., :half], sin)
    return rotated


def _rotate_adjacent(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotate adjacent pairs by multiplying them as complex numbers."""
    pairs = x.unflatten(-1, (-1, 2))
    if torch.compiler.is_compiling():  # it cannot fuse complex arithmetic
        a, b = pairs.unbind(-1)
        rotated = torch.stack([a * cos - b * sin, b * cos + a * sin], dim=-1)
        return rotated.flatten(-2)
    # A complex view needs each pair to be adjacent and aligned in memory.
    odd = any(n % 2 for n in (x.storage_offset(), *pairs.stride()[:-1]))
    if odd or x.stride(-1) != 1:
        pairs = pairs.clone(memory_format=torch.contiguous_format)
    rotated = torch.view_as_complex(pairs) * torch.complex(cos, sin)
    return torch.view_as_real(rotated).flatten(-2)


def _require_dimensions(head_dim: int, rotary_dim: int | None) -> None:
    require_positive(head_dim=head_dim)
    if rotary_dim is None and head_dim % 2:
        raise ValueError(f"head_dim must be even, got {head_dim}.")
    if rotary_dim is not None:
        require_positive(rotary_dim=rotary_dim)
        if rotary_dim % 2 or rotary_dim > head_dim:
            raise ValueError(
                f"rotary_dim must be even, and at most head_dim={head_dim}; "
                f"got {rotary_dim}."
            )


def _require_layout(layout: str) -> None:
    if layout not in ("half", "interleaved"):
        raise ValueError(
            f"a layout is 'half' or 'interleaved', got {layout!r}."
        )
