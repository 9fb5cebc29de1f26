"""The whole audit of a matrix (D = 768), against finding its cluster from all pairs of rows."""

from collections.abc import Callable
from functools import partial

import torch
from measure import peak_memory, race, versus
from torch import nn

from embedlib import audit

PLANTED = 40


def prepare(rows: int) -> Callable[[], list]:
    return partial(audit, table(rows))


def table(rows: int) -> nn.Embedding:
    torch.manual_seed(0)
    weight = torch.randn(rows, 768)
    weight[torch.randperm(rows)[:PLANTED]] = torch.randn(768) + 0.05 * torch.randn(PLANTED, 768)
    return nn.Embedding.from_pretrained(weight)


def all_pairs(weight: torch.Tensor) -> int:
    """The most rows that lie within a quarter of the usual distance of any one row."""
    radius = (2 * weight.var(dim=0).sum()).sqrt() / 4
    return max(int((torch.cdist(b, weight) < radius).sum(1).max()) for b in weight.split(2048))


if __name__ == "__main__":
    (ours, pairs, large), ([small], count, [big]) = race(
        prepare(25_000), partial(all_pairs, table(25_000).weight), prepare(250_000)
    )
    assert count == PLANTED
    assert all(found.message.startswith(f"{count} rows") for found in (small, big))
    peak, small_peak = peak_memory(prepare, 250_000), peak_memory(prepare, 25_000)
    print("25,000 rows:", versus(ours, pairs, "all pairs"))
    print(f"250,000 rows: {large:.1f} s, peak {peak:.0f} MiB")
    print(f"10× the rows: {large / ours:.1f}× time, {peak / small_peak:.1f}× memory")
