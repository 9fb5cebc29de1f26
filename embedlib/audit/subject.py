"""The model under audit, with its tables and heads found once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.optim import Optimizer

from embedlib.layers.categorical import CategoricalEmbedding
from embedlib.layers.hashed import HashedEmbedding
from embedlib.layers.quantized import Int8Embedding
from embedlib.layers.stack import InputEmbedding
from embedlib.layers.tables import FloatTable

BLOCK_ROWS = 8192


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
    def tables(self) -> list[tuple[str, FloatTable]]:
        """List each table once, even if several modules share its weight."""
        # Key by the tensor and not by its id(): a weight that is computed on
        # demand would be freed, and the next one could reuse its id.
        first: dict[Tensor, tuple[str, FloatTable]] = {}
        for name, module in self.modules(FloatTable):
            first.setdefault(module.weight, (name, module))
        return list(first.values())

    @cached_property
    def token_table(self) -> tuple[str, Any] | None:
        """The table in ``get_input_embeddings()``, or else the longest.

        Tables that are known to take other IDs than tokens' do not count.
        """
        others = self.modules(HashedEmbedding | CategoricalEmbedding)
        parts = [layer for _, layer in others]
        for _, layer in self.modules(InputEmbedding):
            parts += [layer.positions, layer.segments]
        excluded = {m for part in parts for m in _submodules(part)}
        tables = self.modules(nn.Embedding | nn.EmbeddingBag | Int8Embedding)
        declared = _submodules(self.call_if_defined("get_input_embeddings"))
        tables = [pair for pair in tables if pair[1] in declared] or tables
        tables = [pair for pair in tables if pair[1] not in excluded]
        return max(tables, key=lambda p: p[1].num_embeddings, default=None)

    def call_if_defined(self, method: str) -> Any:
        """Call a method that transformers' models have, or return None."""
        try:
            return getattr(self.model, method)()
        except (AttributeError, NotImplementedError):
            return None

    def tables_with_values(
        self,
    ) -> Iterator[tuple[str, FloatTable, Tensor, int]]:
        """Yield each name, table, local rows, and the first local row's ID."""
        for name, table in self.tables:
            if local := local_rows(table.weight):
                rows, first = local
                yield name, table, rows, first

    def linears(self) -> list[tuple[str, nn.Linear]]:
        """List the linear layers, except lazy ones that have no shape yet."""
        found = self.modules(nn.Linear)
        return [pair for pair in found if not is_lazy(pair[1].weight)]

    def has_tied_linear(self, table: FloatTable) -> bool:
        weight = table.weight
        return any(head.weight is weight for _, head in self.linears())


def _submodules(module: object) -> set[nn.Module]:
    return set(module.modules()) if isinstance(module, nn.Module) else set()


def local_rows(weight: Any) -> tuple[Tensor, int] | None:
    """Return the rows that this process holds and the first's ID, or None."""
    first = 0
    if hasattr(weight, "to_local"):
        [chunk] = weight.__create_chunk_list__()
        weight, first = weight.to_local(), chunk.offsets[0]
    if weight.is_meta or not weight.numel():
        return None
    return weight.detach(), first


def float_blocks(weight: Tensor) -> Iterator[Tensor]:
    """Yield blocks of rows in float32, so as never to copy the whole table."""
    return (part.float() for part in weight.split(BLOCK_ROWS))


def measure_rows(
    weight: Tensor, measure: Callable[[Tensor], Tensor]
) -> Tensor:
    """Compute one value for each row, a block at a time.

    The results are written into one tensor. Keeping a small tensor for each
    block would fragment memory, and cost as much as a copy of the table.
    """
    values = measure(weight[:1].float()).new_empty(len(weight))
    for out, part in zip(
        values.split(BLOCK_ROWS), float_blocks(weight), strict=True
    ):
        out.copy_(measure(part))
    return values


def row_norms(weight: Tensor, centre: Tensor | float = 0.0) -> Tensor:
    return measure_rows(weight, lambda part: (part - centre).norm(dim=1))


def mean_row(weight: Tensor) -> Tensor:
    total = torch.zeros_like(weight[0], dtype=torch.float32)
    for part in float_blocks(weight):
        total += part.sum(dim=0)
    return total / len(weight)


def format_ids(rows: Tensor) -> str:
    """Format the first five IDs for a message."""
    shown = ", ".join(map(str, rows[:5].tolist()))
    return shown + ", …" if len(rows) > 5 else shown
