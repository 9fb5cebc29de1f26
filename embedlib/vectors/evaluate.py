"""Score vectors on word-pair and analogy benchmarks, as gensim does."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from embedlib._checks import require_positive
from embedlib._devices import plain_torch
from embedlib.vectors.formats.evaluation_sets import read_analogies, read_pairs
from embedlib.vectors.search import unit_rows
from embedlib.vectors.table import Vectors

ROWS_AT_ONCE = 512
QUESTIONS_AT_ONCE = 2048


@dataclass(frozen=True)
class SimilarityScore:
    """How well cosines rank word pairs the way people did.

    Attributes:
        spearman: The rank correlation over the answered pairs; NaN if there
            are fewer than two.
        answered: The pairs of which both words have a vector.
        total: All the pairs in the file.
    """

    spearman: float
    answered: int
    total: int

    @property
    def coverage(self) -> float:
        """The share of pairs that were answered."""
        return self.answered / self.total


@dataclass(frozen=True)
class AnalogyScore:
    """How many analogies the nearest token answers rightly.

    Attributes:
        correct: The questions answered rightly.
        answered: The questions of which all four words have a vector.
        total: All the questions.
        sections: The same score for each section of the file, by name.
    """

    correct: int
    answered: int
    total: int
    sections: dict[str, "AnalogyScore"] = field(
        default_factory=dict, repr=False
    )

    @property
    def accuracy(self) -> float:
        """The share of answered questions that were right; 0 if none."""
        return self.correct / max(self.answered, 1)

    @property
    def coverage(self) -> float:
        """The share of questions that were answered."""
        return self.answered / self.total


def evaluate_similarity(
    vectors: Vectors,
    path: str | os.PathLike[str],
    *,
    fold_case: bool = True,
    limit: int = 300_000,
    column: str | int | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> SimilarityScore:
    """Compare cosines with people's ratings of word pairs.

    If there is no correlation to give, a warning says why.

    Args:
        vectors: What to score. Words that are not ``in`` it are unanswered.
        path: Rows of two words and a rating, separated by tabs, semicolons,
            commas or spaces. See :doc:`/book/reference/formats`.
        fold_case: Ignore case; of several spellings the first is used.
        limit: Use only this many of the first tokens.
        column: The ratings' column: its name, or its number from 0. By
            default, one with a name such as ``score``, or else the first with
            numbers after the two words. Messages count columns from 1.
        encoding: The file's encoding, unless it has a byte order mark.
        errors: What to do with bad bytes, as in ``bytes.decode``.

    Raises:
        ValueError: The file is empty, or a line is bad. The message gives its
            number.
    """
    fold, rows = _rows_by_word(vectors, fold_case, limit)
    pairs = read_pairs(path, column, encoding, errors)
    known = [
        (rows[fold(a)], rows[fold(b)], rating)
        for a, b, rating in pairs
        if fold(a) in rows and fold(b) in rows
    ]
    if len(known) < 2:
        words = (w for pair in pairs for w in pair[:2] if fold(w) not in rows)
        _warn_unanswered(path, len(known), len(pairs), next(words, None))
        return SimilarityScore(math.nan, len(known), len(pairs))
    left, right, ratings = map(list, zip(*known, strict=True))
    table = vectors.weight
    cosines = (unit_rows(table[left]) * unit_rows(table[right])).sum(dim=1)
    ranks = torch.stack([_ranks(cosines.tolist()), _ranks(ratings)])
    if not ranks.diff().any(dim=1).all():
        warnings.warn(
            f"{path}: the ratings, or the cosines, of the answered pairs are "
            "all equal, so they have no correlation.",
            stacklevel=2,
        )
    return SimilarityScore(
        float(ranks.corrcoef()[0, 1]), len(known), len(pairs)
    )


def evaluate_analogies(
    vectors: Vectors,
    path: str | os.PathLike[str],
    *,
    fold_case: bool = True,
    limit: int = 300_000,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> AnalogyScore:
    """Answer "a is to b as c is to d" with :meth:`Vectors.analogy`'s rule.

    Args:
        vectors: What to score. Words that are not ``in`` it are unanswered.
        path: Rows of four words, under section lines such as ``: family``,
            or beside a column of sections. See :doc:`/book/reference/formats`.
        fold_case: Ignore case; of several spellings the first is used in a
            question, and any counts as the answer.
        limit: Use only this many of the first tokens.
        encoding: The file's encoding, unless it has a byte order mark.
        errors: What to do with bad bytes, as in ``bytes.decode``.

    Raises:
        ValueError: The file is empty, or a line is bad. The message gives its
            number.
    """
    fold, rows = _rows_by_word(vectors, fold_case, limit)
    asked = read_analogies(path, encoding, errors)
    row_of = cache(lambda word: rows.get(fold(word), -1))
    sections = {
        name: torch.tensor([list(map(row_of, words)) for words in its])
        for name, its in asked.items()
    }
    table = vectors.weight[:limit]
    questions = torch.cat(list(sections.values())).to(table.device)
    # Spellings that differ in case are one word, named by its first row.
    words = questions.new_tensor(
        [rows[fold(token)] for token in vectors.tokens[:limit]]
    )
    answered = (questions >= 0).all(dim=1)
    correct = torch.zeros_like(answered)
    if answered.any():
        with plain_torch(table.device):
            guesses = _best_words(table, words, questions[answered, :3])
        correct[answered] = guesses == questions[answered, 3]
    else:
        first = next(iter(asked.values()))[0]
        missing = next(word for word in first if row_of(word) < 0)
        _warn_unanswered(path, 0, len(questions), missing)

    sizes = [len(section) for section in sections.values()]
    parts = zip(
        sections, correct.split(sizes), answered.split(sizes), strict=True
    )
    by_section = {
        name: AnalogyScore(int(right.sum()), int(tried.sum()), len(tried))
        for name, right, tried in parts
    }
    return AnalogyScore(
        int(correct.sum()), int(answered.sum()), len(questions), by_section
    )


def _best_words(table: Tensor, words: Tensor, abc: Tensor) -> Tensor:
    """The word nearest to b - a + c for each question, or -1 if none is left.

    Questions share few words, and the score is a sum of three cosines. So
    each word is compared with the table once, and the results are added up.
    """
    asked, slots = abc.unique(return_inverse=True)
    slots[:, 0] += len(asked)  # a is subtracted, so it reads -cosines
    probes = unit_rows(table[asked])
    best = table.new_full((len(abc),), -math.inf)
    guesses = abc.new_full((len(abc),), -1)
    # Answers tend to be among the asked words. Trying those first sets a
    # high bar, and most blocks can then be skipped for most questions.
    every_row = torch.arange(len(table), device=table.device)
    for block in torch.cat([asked, every_row]).split(ROWS_AT_ONCE):
        cosines = probes @ unit_rows(F.embedding(block, table)).T
        signed = torch.cat([cosines, -cosines])
        own = torch.isin(words[block], asked).nonzero()[:, 0]
        slot = torch.searchsorted(asked, words[block[own]])
        signed[slot, own] = signed[slot + len(asked), own] = -math.inf
        ceiling = signed.amax(dim=1).take(slots).sum(dim=1) + 1e-6
        for part in (ceiling > best).nonzero()[:, 0].split(QUESTIONS_AT_ONCE):
            scores = F.embedding_bag(slots[part], signed, mode="sum")
            top = scores.amax(dim=1)  # far cheaper than argmax
            better = top > best[part]
            best[part[better]] = top[better]
            guesses[part[better]] = words[block[scores[better].argmax(1)]]
    return guesses


def _warn_unanswered(
    path: str | os.PathLike[str], answered: int, total: int, word: str | None
) -> None:
    example = "" if word is None else f" There is no vector for {word!r}."
    warnings.warn(
        f"{path}: only {answered} of {total} could be answered, which gives "
        f"no score.{example}",
        stacklevel=3,
    )


def _rows_by_word(
    vectors: Vectors, fold_case: bool, limit: int
) -> tuple[Callable[[str], str], dict[str, int]]:
    """The function that folds case, and each folded word's first row."""
    require_positive(limit=limit)
    # Use lower(): casefold() would merge ß with ss, and upper() ı with i.
    fold: Callable[[str], str] = str.lower if fold_case else str
    rows: dict[str, int] = {}
    for row, token in enumerate(vectors.tokens[:limit]):
        rows.setdefault(fold(token), row)
    return fold, rows


def _ranks(values: list[float]) -> Tensor:
    """Rank the values from 1. Equal values share the mean of their ranks."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return torch.from_numpy((ties.cumsum() - (ties - 1) / 2)[which])
