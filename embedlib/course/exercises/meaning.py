"""Checks for part II: meaning."""

from collections import Counter

import torch
import torch.nn.functional as F

from embedlib import Vectors
from embedlib.course.exercises.judge import Attempt, compare, exercise


@exercise
def cosine_matrix(attempt: Attempt) -> None:
    a, b = torch.randn(2, 4), torch.randn(3, 4)
    compare(
        attempt(a, b),
        F.cosine_similarity(a[:, None], b[None], dim=-1),
        {
            "those are dot products: divide by the lengths.": a @ b.T,
            "you scaled A's rows but not B's.": F.normalize(a) @ b.T,
            "you scaled the columns, not the rows.": (
                F.normalize(a, dim=0) @ F.normalize(b, dim=0).T
            ),
        },
    )


@exercise
def odd_one_out(attempt: Attempt) -> None:
    rows = torch.tensor([[0.1, 0.0], [9.0, 3.0], [0.0, 2.0], [8.0, -1.0]])
    compare(
        attempt(rows),
        2,
        {
            "a short row fooled you: use cosines, not dot products.": 0,
            "that is the most typical row, not the least.": 1,
        },
    )
    compare(attempt(rows.roll(1, dims=0)), 3, {})
    compare(
        attempt(torch.tensor([[10.0, 0.0], [0.0, 1.0], [0.1, 1.0]])),
        0,
        {"a long row drags the mean: scale all to length 1 first.": 1},
    )


@exercise
def remove_direction(attempt: Attempt) -> None:
    table, direction = torch.randn(4, 3), torch.tensor([3.0, 0.0, 4.0])
    along = torch.outer(table @ direction, direction)
    compare(
        attempt(table, direction),
        table - along / 25,
        {
            "scale the direction to length 1 first.": table - along,
            "each row must lose its own amount.": table - direction / 5,
            "that is the part to remove, not what is left.": along / 25,
        },
    )


@exercise
def text_coverage(attempt: Attempt) -> None:
    compare(
        attempt(Counter(the=7, zany=1, film=2), {"the", "film", "a", "of"}),
        0.9,
        {
            "you counted distinct words, not occurrences.": 2 / 3,
            "that is the share that is missing.": 0.1,
            "return a share from 0 to 1, not a percentage.": 90.0,
        },
    )


@exercise
def vector_or_fallback(attempt: Attempt) -> None:
    rows = torch.randn(3, 4)
    vectors = Vectors(["Apple", "apple", "pear"], rows)
    lowered = {"try the exact spelling before the lower-case one.": rows[1]}
    compare(attempt(vectors, "Apple"), rows[0], lowered)
    mean = rows.mean(dim=0)
    skipped = {"try lower case before giving up.": mean}
    compare(attempt(vectors, "PEAR"), rows[2], skipped)
    scalar = {"average over the rows only: dim=0.": rows.mean()}
    compare(attempt(vectors, "plum"), mean, scalar)


@exercise
def spare_copied_rows(attempt: Attempt) -> None:
    gradient, copied = torch.randn(4, 3), torch.tensor([1, 0, 1, 1]).bool()
    kept = gradient * copied[:, None]
    compare(
        attempt(gradient, copied),
        gradient - kept,
        {"you froze the new rows, and train the copied ones.": kept},
    )


@exercise
def skipgram_pairs(attempt: Attempt) -> None:
    right = [(a, b) for a, b in ("aa", "aa", "ab", "ba")]
    compare(
        attempt(["a", "a", "b"], 1),
        right,
        {
            "a word may be next to itself: compare places.": right[2:],
            "look to the left as well as the right.": right[::2],
            "a word `window` places away still counts.": [],
        },
    )
    wide = [(a, b) for a in "xyz" for b in "xyz" if a != b]
    compare(attempt(["x", "y", "z"], 2), wide, {})


@exercise
def pair_loss(attempt: Attempt) -> None:
    u, v, noise = torch.randn(4), torch.randn(4), torch.randn(3, 4)
    real, made_up = F.softplus(-u @ v), F.softplus(noise @ u)
    compare(
        attempt(u, v, noise),
        real + made_up.sum(),
        {
            "negatives must score low: negate their dot products.": (
                real + F.softplus(-noise @ u).sum()
            ),
            "add up the negatives; do not average.": real + made_up.mean(),
            "the loss is minus the logarithm.": -real - made_up.sum(),
        },
    )


@exercise
def noise_distribution(attempt: Attempt) -> None:
    counts, powers = torch.tensor([1, 16, 81]), torch.tensor([1.0, 8, 27])
    compare(
        attempt(counts),
        powers / 36,
        {
            "raise the counts to the power 3/4.": counts / 98,
            "divide by the sum of the powers, not of the counts.": powers / 98,
        },
    )


@exercise
def glove_weight(attempt: Attempt) -> None:
    compare(
        attempt(torch.tensor([0.0, 2.0, 512.0]), 32),
        torch.tensor([0, 1 / 8, 1]),
        {
            "the weight stops growing at 1.": [0, 1 / 8, 8],
            "you left out the power of 3/4.": [0, 1 / 16, 1],
        },
    )


@exercise
def shared_trigrams(attempt: Attempt) -> None:
    compare(
        attempt("singing", "sing"),
        {"<si", "sin", "ing", "ng>"},
        {
            "mark the ends with < and >.": {"sin", "ing"},
            "you missed the last n-gram.": {"<si", "sin", "ing"},
        },
    )
