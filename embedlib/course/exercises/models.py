"""Checks for part IV: inside real models."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from torch.overrides import TorchFunctionMode

from embedlib.course.exercises.judge import Attempt, Mistake, compare, exercise


@exercise
def shift_right(attempt: Attempt) -> None:
    compare(
        attempt(torch.tensor([[5, 6, 7], [8, -100, -100]]), 2, 1),
        torch.tensor([[2, 5, 6], [2, 8, 1]]),
        {
            "a -100 is still there.": [[2, 5, 6], [2, 8, -100]],
            "drop the last label.": [[2, 5, 6, 7], [2, 8, 1, 1]],
            "the first column must be start_id.": [[7, 5, 6], [1, 8, 1]],
        },
    )


@exercise
def is_tied(attempt: Attempt) -> None:
    table, head = nn.Embedding(5, 3), nn.Linear(3, 5, bias=False)
    head.load_state_dict(table.state_dict())
    compare(attempt(table, head), False, {"a copy passes your test.": True})
    head.weight = table.weight
    compare(attempt(table, head), True, {"a real tie fails it.": False})


class _Shapes(TorchFunctionMode):
    """Notes the shape of every tensor that is made while it is active."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: set[object] = set()

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        self.shapes.add(getattr(result, "shape", None))
        return result


@exercise
def chunked_loss(attempt: Attempt) -> None:
    hidden, table = torch.randn(7, 3), torch.randn(5, 3)
    targets = torch.randint(5, (7,))
    each = F.cross_entropy(hidden @ table.T, targets, reduction="none")
    means = torch.stack([part.mean() for part in each.split(3)])
    with _Shapes() as made:
        loss = attempt(hidden, table, targets, 3)
    if (7, 5) in made.shapes:
        raise Mistake("you made the logits for all positions at once.")
    compare(
        loss,
        each.mean(),
        {
            "a mean of means gives the short last piece too much weight.": (
                means.mean()
            ),
            "add up each piece's sum, not its mean.": means.sum() / 7,
            "divide by the number of positions.": each.sum(),
        },
    )


@exercise
def segment_ids(attempt: Attempt) -> None:
    compare(
        attempt(torch.tensor([[1, 5, 2, 6, 2], [1, 2, 7, 8, 2]]), 2),
        torch.tensor([[0, 0, 0, 1, 1], [0, 0, 1, 1, 1]]),
        {
            "the first [SEP] belongs to the first segment.": [
                [0, 0, 1, 1, 1],
                [0, 1, 1, 1, 1],
            ],
            "a [SEP] ends its segment; it does not start one.": [
                [0, 0, 1, 1, 2],
                [0, 1, 1, 1, 2],
            ],
        },
    )


@exercise
def layer_norm(attempt: Attempt) -> None:
    x, (scale, shift) = torch.randn(2, 3, 4), torch.randn(2, 4)
    centred = x - x.mean(dim=-1, keepdim=True)

    def over(variance: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(shift, centred / variance.sqrt(), scale)

    plain = x.var(dim=-1, keepdim=True, correction=0)
    compare(
        attempt(x, scale, shift, 0.5),
        F.layer_norm(x, (4,), scale, shift, 0.5),
        {
            "torch.var divides by D - 1; divide by D.": over(
                plain * 4 / 3 + 0.5
            ),
            "eps goes inside the root.": over((plain.sqrt() + 0.5) ** 2),
            "you left out eps.": over(plain),
        },
    )


@exercise
def contexts(attempt: Attempt) -> None:
    runs = torch.tensor([[4, 7], [7, 1], [1, 9], [9, 3]])
    compare(
        attempt(torch.tensor([4, 7, 1, 9, 3]), 2),
        runs[:3],
        {
            "the last run has no token after it.": runs,
            "start at the first token.": runs[1:],
            "the runs overlap: move on by one token.": runs[::2],
        },
    )


@exercise
def word_vectors(attempt: Attempt) -> None:
    states = torch.randn(4, 3)
    a, b, c, d = states
    compare(
        attempt(states, torch.tensor([0, 1, 1, 2])),
        torch.stack([a, (b + c) / 2, d]),
        {
            "divide by the number of pieces.": torch.stack([a, b + c, d]),
            "you kept only each word's first piece.": torch.stack([a, b, d]),
        },
    )
