"""Checks for part I: the table."""

import torch
import torch.nn.functional as F
from torch import nn

from embedlib import pad_batch
from embedlib.course.exercises.judge import Attempt, Mistake, compare, exercise


@exercise
def embed_words(attempt: Attempt) -> None:
    vocabulary, table = ["a", "cat", "<unk>", "sat", "on"], torch.randn(5, 3)
    compare(
        attempt(["cat", "purred", "a", "cat"], vocabulary, table),
        table[[1, 2, 0, 1]],
        {
            "you dropped the unknown word.": table[[1, 0, 1]],
            "you assumed that <unk> has ID 0.": table[[1, 0, 0, 1]],
            "you assumed that <unk> comes last.": table[[1, 4, 0, 1]],
            "those are the IDs. Now look them up.": [1, 2, 0, 1],
        },
    )


@exercise
def table_bytes(attempt: Attempt) -> None:
    compare(
        attempt(1000, 30, torch.float16),
        60_000,
        {
            "that counts values, not bytes.": 30_000,
            "not every type takes four bytes.": 120_000,
            "that counts bits, not bytes.": 480_000,
        },
    )
    compare(attempt(7, 5, torch.float64), 280, {})


@exercise
def renumber(attempt: Attempt) -> None:
    table, new_id = torch.randn(4, 3), torch.tensor([2, 0, 3, 1])
    compare(
        attempt(table, new_id),
        table[[1, 3, 0, 2]],
        {
            "you moved the rows the opposite way.": table[new_id],
            "the rows have not moved.": table,
        },
    )


@exercise
def make_one_hot(attempt: Attempt) -> None:
    for ids in (torch.tensor([3, 0, 3]), torch.tensor([[1, 0, 2], [2, 2, 4]])):
        right = F.one_hot(ids, 7).float()
        got = attempt(ids, 7)
        compare(
            got,
            right,
            {
                "the length must be V, whichever IDs occur.": F.one_hot(ids),
                "the new axis belongs at the end.": right.movedim(-1, 0),
            },
        )
        if not torch.as_tensor(got).is_floating_point():
            raise Mistake("make it float, or it cannot multiply a table.")


@exercise
def table_from_linear(attempt: Attempt) -> None:
    linear = nn.Linear(5, 3).requires_grad_(False)
    compare(
        attempt(linear),
        linear(torch.eye(5)),
        {
            "you left out the bias.": linear.weight.T,
            "nn.Linear stores [D, V]: transpose it.": linear.weight,
        },
    )


@exercise
def table_gradient(attempt: Attempt) -> None:
    ids, upstream = torch.tensor([4, 0, 4, 1]), torch.randn(4, 3)
    right = F.one_hot(ids, 6).float().T @ upstream
    overwritten, averaged = right.clone(), right.clone()
    overwritten[4], averaged[4] = upstream[2], right[4] / 2
    compare(
        attempt(ids, upstream, 6),
        right,
        {
            "a repeated ID kept only one of its gradients.": overwritten,
            "a repeated ID's gradients are added, not averaged.": averaged,
        },
    )


@exercise
def masked_max(attempt: Attempt) -> None:
    mask = pad_batch([[1] * 4, [1] * 2])[1]
    x = torch.where(mask[..., None], -1 - torch.rand(2, 4, 3), 5)
    compare(
        attempt(x, mask),
        torch.stack([x[0].amax(0), x[1, :2].amax(0)]),
        {
            "your maximum counts the pads.": x.amax(1),
            "zeroed pads beat negative values.": (x * mask[..., None]).amax(1),
        },
    )


@exercise
def last_real(attempt: Attempt) -> None:
    x, rows = torch.randn(2, 4, 3), [[1] * 4, [1] * 2]
    short = x[[0, 1], [3, 1]]
    compare(
        attempt(x, pad_batch(rows)[1]),
        short,
        {"with right padding, the last column may be a pad.": x[:, -1]},
    )
    compare(
        attempt(x, pad_batch(rows, side="left")[1]),
        x[:, -1],
        {"length - 1 is the last token only with right padding.": short},
    )


@exercise
def count_pads(attempt: Attempt) -> None:
    compare(
        attempt([2, 9, 4, 3, 5, 1, 7, 2], 3),
        23,
        {
            "each batch is padded to its own longest, not to all's.": 39,
            "the last batch is smaller than the others.": 30,
            "you left out the last, smaller batch.": 18,
            "that counts real tokens as well as pads.": 56,
        },
    )


@exercise
def sgd_step(attempt: Attempt) -> None:
    table, upstream = torch.randn(4, 3), torch.randn(3, 3)
    ids = torch.tensor([2, 0, 2])
    change = 0.1 * F.one_hot(ids, 4).float().T @ upstream
    once = table - change
    once[2] = table[2] - 0.1 * upstream[2]
    compare(
        attempt(table, ids, upstream, 0.1),
        table - change,
        {
            "you stepped up the gradient, not down.": table + change,
            "a repeated ID kept only one of its gradients.": once,
        },
    )


@exercise
def clipped_lookup(attempt: Attempt) -> None:
    table = torch.tensor([[3.0, 4.0], [0.6, 0.8]])
    compare(
        attempt(table, torch.tensor([1, 0]), 2.0),
        torch.tensor([[0.6, 0.8], [1.2, 1.6]]),
        {
            "you lengthened the short row.": [[1.2, 1.6], [1.2, 1.6]],
            "limit each row's length, not its values.": [[0.6, 0.8], [2, 2]],
        },
    )


@exercise
def coasting_distance(attempt: Attempt) -> None:
    compare(
        attempt(3.0, 0.1, 0.8),
        1.5,
        {
            "that is only the first step.": 0.3,
            "you left out the first step.": 1.2,
        },
    )
