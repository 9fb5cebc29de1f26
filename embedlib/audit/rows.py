"""Checks on the values in a table's rows."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from embedlib.audit.findings import Finding
from embedlib.audit.subject import (
    BLOCK_ROWS,
    Subject,
    float_blocks,
    format_ids,
    local_rows,
    mean_row,
    measure_rows,
    row_norms,
)
from embedlib.layers.tables import AnyTable, float_values

NEARLY_EQUAL = 0.25  # as a share of the usual distance between two rows
MIN_CLUSTER_SIZE = 8
MIN_DIMENSION = 16  # in fewer dimensions, rows are close by chance
PROBES = 128  # how many rows of each kind are tried as a cluster's centre


def non_finite(subject: Subject) -> Iterator[Finding]:
    seen: set[Tensor] = set()
    for name, table in subject.modules(AnyTable):
        # Under weight_norm, ``weight`` may lag behind what it is made from.
        parts = {float_values(table), *table.parameters()} - seen
        seen |= parts
        rows = len(float_values(table))
        found = [_non_finite_rows(part, rows) for part in parts]
        if found and len(bad := torch.cat(found).unique()):
            yield Finding(
                "non-finite",
                "error",
                name,
                f"{len(bad)} row(s) hold NaN or infinity "
                f"(IDs {format_ids(bad)}). Any batch that uses one gets a NaN "
                "loss, and with a tied head every batch does. Go back to an "
                "earlier checkpoint, or set those rows to the mean of the "
                "others.",
            )


def _non_finite_rows(values: Tensor, rows: int) -> Tensor:
    """Find the IDs of the rows that hold NaN or infinity."""
    if (local := local_rows(values)) is None:
        return torch.arange(0)
    own, first = local
    if values.shape[:1] != (rows,):  # all rows share these values
        return torch.arange(0 if own.isfinite().all() else rows)
    own = own.reshape(len(own), -1)
    finite = measure_rows(own, lambda part: part.isfinite().all(dim=1))
    return (~finite).nonzero()[:, 0].cpu() + first


def padding_row(subject: Subject) -> Iterator[Finding]:
    for name, table, weight, first in subject.tables_with_values():
        # An EmbeddingBag skips the pad, and zero_padding returns zeros for it.
        zeroed = getattr(table, "zero_padding", False)
        pad = table.padding_idx if isinstance(table, nn.Embedding) else None
        if zeroed or pad is None or not 0 <= pad - first < len(weight):
            continue
        if (row := weight[pad - first].float()).any():
            yield Finding(
                "padding-row",
                "note",
                name,
                f"The pad's row (ID {pad}) has length {row.norm():.3g}, so "
                "pads reach any sum or mean that has no mask. Mask them. "
                "Zero the row only in a model that you are about to train.",
            )


def untrained_rows(subject: Subject) -> Iterator[Finding]:
    for name, _, weight, first in subject.tables_with_values():
        count, dim = weight.shape
        if count < 4 * MIN_CLUSTER_SIZE or dim < MIN_DIMENSION:
            continue
        rows, spread = _largest_cluster(weight)
        if len(rows) >= MIN_CLUSTER_SIZE:
            yield Finding(
                "untrained-rows",
                "warning",
                name,
                f"{len(rows)} rows are nearly equal "
                f"(IDs {format_ids(rows + first)}): "
                f"they lie {spread:.0%} as far apart as rows usually do. That "
                "is the mark of tokens that training seldom or never saw or "
                "predicted, which a model may confuse. Train on text that has "
                "them, or keep them out of its input, apart from special "
                "tokens that it expects.",
            )


def _largest_cluster(weight: Tensor) -> tuple[Tensor, float]:
    """Find the largest group of nearly equal rows, and its relative spread.

    Comparing all pairs would be too slow, so only a few rows are tried as its
    centre: those nearest the mean, and those that have many neighbours.
    """
    nothing = torch.empty(0), 0.0
    mean = mean_row(weight)
    from_mean = row_norms(weight, mean)
    usual = float(from_mean.square().mean().mul(2).sqrt())
    head = weight[:BLOCK_ROWS].float()
    steps = (head[1:] - head[:-1]).norm(dim=1)
    steps = steps[steps > 0]  # equal rows are no sign of smoothness
    # In a table of positions, each row is rightly close to the next.
    smooth = len(steps) and not steps.quantile(0.99) > usual / 2
    if not usual > 0 or smooth:
        return nothing

    central = from_mean.topk(min(PROBES, len(weight)), largest=False).indices
    likely = torch.cat([central, _rows_of_crowded_buckets(weight, mean)])
    probes = weight[likely].float() - mean
    radius = NEARLY_EQUAL * usual
    counts = torch.zeros_like(probes[:, 0])
    for part in float_blocks(weight):
        counts += torch.cdist(probes, part - mean).lt_(radius).sum(dim=1)
    centre = probes[counts.argmax()] + mean
    distances = row_norms(weight, centre)
    rows = (distances < radius).nonzero()[:, 0]
    return rows, float(distances[rows].median()) / usual


def _rows_of_crowded_buckets(weight: Tensor, mean: Tensor) -> Tensor:
    """Hash the rows by random hyperplanes, and sample the fullest buckets."""
    bits = len(weight).bit_length() + 2
    generator = torch.Generator().manual_seed(0)
    planes = torch.randn(len(mean), bits, generator=generator).to(mean)
    digits = 2 ** torch.arange(bits, device=mean.device)
    cells, order = measure_rows(
        weight, lambda part: (((part - mean) @ planes > 0) * digits).sum(dim=1)
    ).sort(stable=True)
    sizes = cells.unique_consecutive(return_counts=True)[1]
    starts = sizes.cumsum(0) - sizes
    fullest = sizes.sort(descending=True, stable=True).indices[: PROBES // 3]
    picks = [starts[fullest] + sizes[fullest] * n // 4 for n in (1, 2, 3)]
    return order[torch.cat(picks)]
