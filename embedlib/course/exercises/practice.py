"""Checks for part VI: in practice."""

import torch
import torch.nn.functional as F

from embedlib import masked_mean
from embedlib.course.exercises.judge import Attempt, compare, exercise


@exercise
def owner(attempt: Attempt) -> None:
    ids = torch.arange(10)
    compare(
        attempt(ids, 10, 3),
        ids // 4,
        {
            "round the share up, or the last ID has no owner.": ids // 3,
            "the last process gets fewer rows, not more.": (ids // 3).clamp(
                max=2
            ),
            "each process holds one unbroken range.": ids % 3,
        },
    )
    compare(attempt(ids, 10, 2), ids // 5, {})


@exercise
def sharded_loss(attempt: Attempt) -> None:
    logits, targets = torch.randn(4, 6), torch.tensor([0, 5, 2, 2])
    sums = logits.view(4, 2, 3).logsumexp(dim=2).T
    wanted = logits[range(4), targets]
    compare(
        attempt(sums, wanted),
        F.cross_entropy(logits, targets),
        {
            "the pieces are logarithms: do not just add them.": (
                sums.sum(dim=0) - wanted
            ).mean(),
            "the pieces are logarithms: undo those before you add.": (
                sums.sum(dim=0).log() - wanted
            ).mean(),
        },
    )


@exercise
def unmoved_rows(attempt: Attempt) -> None:
    before = torch.ones(5, 2)
    change = torch.tensor([[0, 0], [0, 1], [2, -2], [0, 0], [1e-6, 1e-6]])
    compare(
        attempt(before, before + change),
        torch.tensor([0, 3]),
        {
            "a row has moved if any one value has.": [0, 1, 3],
            "changes can cancel in a sum.": [0, 2, 3],
            "a small change is still a change.": [0, 3, 4],
            "those are the rows that moved.": [1, 2, 4],
        },
    )


@exercise
def padding_leaks(attempt: Attempt) -> None:
    table, ids = torch.randn(5, 3), torch.tensor([[3, 1, 4]])
    compare(
        attempt(lambda ids, mask: masked_mean(table[ids], mask), ids),
        False,
        {"you blame a sound model: is the mask False on the pads?": True},
    )
    compare(
        attempt(lambda ids, mask: table[ids].mean(dim=1), ids),
        True,
        {"you pass a model that ignores its mask.": False},
    )
