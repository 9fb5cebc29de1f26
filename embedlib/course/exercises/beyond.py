"""Checks for part V: beyond words."""

import torch
import torch.nn.functional as F

from embedlib.course.exercises.judge import Attempt, compare, exercise


@exercise
def recommend(attempt: Attempt) -> None:
    films = torch.tensor([[-3.0, 0], [5, 1], [-1, 0], [2, 0], [-9, 9]])
    seen = torch.tensor([False, True, False, False, False])
    compare(
        attempt(torch.tensor([1.0, 0.5]), films, seen, 2),
        torch.tensor([3, 2]),
        {
            "you recommend a film that they have seen.": [1, 3],
            "a seen film's score of 0 beats negative scores.": [3, 1],
            "those are places in a shortened list, not IDs.": [2, 1],
            "rank by the dot product: a film's length counts.": [3, 4],
        },
    )


@exercise
def fold_rare(attempt: Attempt) -> None:
    compare(
        attempt(torch.tensor([4, 2, 4, 3, 2, 4]), 2),
        torch.tensor([4, 2, 4, 0, 2, 4]),
        {"an ID seen exactly min_count times stays.": [4, 0, 4, 0, 0, 4]},
    )


@exercise
def to_patches(attempt: Attempt) -> None:
    image = torch.randn(3, 4, 6)
    right = F.unfold(image, 2, stride=2).T
    compare(
        attempt(image, 2),
        right,
        {
            "a plain reshape gives strips, not squares.": image.view(6, 12),
            "the channel comes first.": right.view(6, 3, 4).mT.flatten(1),
            "patches go row by row.": right[[0, 3, 1, 4, 2, 5]],
        },
    )


@exercise
def quantize(attempt: Attempt) -> None:
    codebook = torch.tensor([[1.0, 0], [0, 1], [9, 8]])
    compare(
        attempt(torch.tensor([[0.1, 2], [2, 0.1]]), codebook),
        torch.tensor([1, 0]),
        {"use the smallest distance, not the largest product.": [2, 2]},
    )
    compare(
        attempt(torch.tensor([[1.2, 1.0]]), codebook),
        torch.tensor([0]),
        {"use the distance, not the cosine.": [2]},
    )
