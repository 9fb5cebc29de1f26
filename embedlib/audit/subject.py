"""The model under audit, with its tables and heads found once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from embedlib.positions.absolute import LearnedPositions

Table = nn.Embedding | nn.EmbeddingBag | LearnedPositions
ROWS_AT_ONCE = 8192


@dataclass
class Subject:
    model: nn.Module
    optimizers: list[Optimizer]
    vocab_size: int | None

    def modules(self, kind: Any) -> list[tuple[str, Any]]:
        return [
            (name or type(module).__name__, module)
            for name, module in self.model.named_modules()
            if isinstance(module, kind)
        ]

    @cached_property
    def tables(self) -> list[tuple[str, Table]]:
        """Each table once, though several modules may share it."""
        first: dict[int, tuple[str, Table]] = {}
        for name, module in self.modules(Table):
            first.setdefault(id(module.weight), (name, module))
        return list(first.values())

    def tables_with_values(self) -> Iterator[tuple[str, Table, Tensor, int]]:
        """Also each table's rows in this process, and the ID of the first."""
        for name, table in self.tables:
            weight: Any = table.weight
            first = 0
            if hasattr(weight, "to_local"):
                [chunk] = weight.__create_chunk_list__()
                weight, first = weight.to_local(), chunk.offsets[0]
            if not weight.is_meta and weight.numel():
                yield name, table, weight.detach(), first

    def linear_heads(self, table: Table) -> list[tuple[str, nn.Linear]]:
        """The linear layers that have this table's shape."""
        return [
            (name, linear)
            for name, linear in self.modules(nn.Linear)
            if linear.weight.shape == table.weight.shape
        ]

    def has_tied_linear(self, table: Table) -> bool:
        heads = self.linear_heads(table)
        return any(head.weight is table.weight for _, head in heads)


def blocks(weight: Tensor) -> Iterator[Tensor]:
    """A table in float32, a part at a time, so that it is never copied."""
    return (part.float() for part in weight.split(ROWS_AT_ONCE))


def per_row(weight: Tensor, measure: Callable[[Tensor], Tensor]) -> Tensor:
    """One value for each row, measured a block at a time.

    They go into one tensor. Small results kept between large temporary ones
    would stop the allocator from reusing those, and cost a table's memory.
    """
    values = measure(weight[:1].float()).new_empty(len(weight))
    for place, part in zip(
        values.split(ROWS_AT_ONCE), blocks(weight), strict=True
    ):
        place.copy_(measure(part))
    return values


def lengths(weight: Tensor, centre: Tensor | float = 0.0) -> Tensor:
    return per_row(weight, lambda part: (part - centre).norm(dim=1))


def mean_row(weight: Tensor) -> Tensor:
    total = sum(part.sum(dim=0) for part in blocks(weight))
    return torch.as_tensor(total) / len(weight)


def some(rows: Tensor) -> str:
    """A few row numbers, for a message."""
    shown = ", ".join(map(str, rows[:5].tolist()))
    return shown + ", …" if len(rows) > 5 else shown
