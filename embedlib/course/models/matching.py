"""The task of the chapters on texts: find the definition of some words."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from embedlib import StaticEncoder, contrastive_loss
from embedlib.course.datasets import wordnet
from embedlib.course.effort import EFFORT, SEED
from embedlib.course.models.batching import by_length
from embedlib.course.models.descent import adam, descend

HELD_OUT = 3000  # the first so many senses are never trained on


def held_out(count: int) -> tuple[list[str], list[str]]:
    """Queries to test on, and in the same order their definitions."""
    return _pairs(wordnet.senses()[:HELD_OUT][:count])


def training(count: int) -> tuple[list[str], list[str]]:
    """Other queries and definitions, to train on."""
    return _pairs(wordnet.senses()[HELD_OUT:][:count])


def reciprocal_ranks(scores: Tensor) -> Tensor:
    """One over the rank of ``scores[i, i]`` in each row. It loses all ties.

    Example:
        >>> reciprocal_ranks(torch.tensor([[3, 1], [2, 2]])).tolist()
        [1.0, 0.5]
    """
    if scores.isnan().any():  # its rank would be 0, and beat any other model's
        raise ValueError("a score is NaN, so the documents have no order.")
    return 1 / (scores >= scores.diag()[:, None]).sum(dim=1).cpu()


def mrr(queries: Tensor, documents: Tensor) -> float:
    """The mean reciprocal rank, by the cosines of these vectors."""
    q, d = map(torch.nn.functional.normalize, (queries, documents))
    return float(reciprocal_ranks(q.detach() @ d.detach().T).mean())


def encode_by_length(model: Any, texts: Sequence[str]) -> Tensor:
    """A sentence-transformers model's embeddings, ``[N, D]`` on the CPU."""
    encode = partial(model.encode, convert_to_tensor=True)
    return torch.stack(by_length(encode, texts, model.tokenizer)).cpu()


def stems(text: str) -> list[str]:
    """Lower-case words, with their endings cut off by Porter's rules.

    Example:
        >>> stems("Running dogs!")
        ['run', 'dog']
    """
    from gensim.parsing.porter import PorterStemmer

    return list(map(PorterStemmer().stem, re.findall(r"\w+", text.lower())))


def keyword_scores(queries: Sequence[str], documents: Sequence[str]) -> Tensor:
    """BM25 on stems, ``[queries, documents]``, from bm25s."""
    import bm25s

    index = bm25s.BM25()
    index.index(list(map(stems, documents)), show_progress=False)
    # bm25s refuses both [] and [""], and ignores "?", which is never a stem.
    rows = (index.get_scores(stems(query) or ["?"]) for query in queries)
    return torch.stack(list(map(torch.from_numpy, rows)))


def fit(
    encoder: StaticEncoder,
    pairs: tuple[list[str], list[str]],
    steps: int,
    lr: float,
    **options: Any,
) -> StaticEncoder:
    """Train on batches of 512 pairs, with ``contrastive_loss`` and options."""
    optimizer = adam(encoder.parameters(), lr)
    generator = torch.Generator().manual_seed(SEED)
    for step in range(steps := steps * EFFORT):
        optimizer.param_groups[0]["lr"] = lr * (1 - step / steps)
        order = torch.randperm(len(pairs[0]), generator=generator)
        batch = order[:512].tolist()
        both = encoder([side[n] for side in pairs for n in batch]).chunk(2)
        descend(optimizer, contrastive_loss(*both, **options))
    return encoder


def _pairs(senses: list[wordnet.Sense]) -> tuple[list[str], list[str]]:
    return [s.query for s in senses], [s.definition for s in senses]
