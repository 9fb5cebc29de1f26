"""The training loop that word2vec and fastText share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

from embedlib._checks import require_positive
from embedlib._progress import progress_bar
from embedlib.train.corpus import Corpus, runs, subsample
from embedlib.train.steps import Rows

MIN_RUN_LENGTH = 24
# Values stay below about ten, unless training diverges.
MAX_VALUE = 1000.0
Step = Callable[[Rows, Rows, Tensor, Tensor, Tensor, int, float], None]


@dataclass(frozen=True)
class Schedule:
    """The settings of the loop, checked before the corpus is read."""

    window: int
    negatives: int
    subsample: float
    epochs: int | None
    lr: float
    progress: bool
    words_per_step: int = 5000
    sharing: int = 1  # how many runs share one set of negatives
    # How many of word2vec's separate negatives one shared negative replaces.
    # More is faster but noisier, and analogies suffer first.
    negatives_per_draw: int = 44

    def __post_init__(self) -> None:
        require_positive(window=self.window, negatives=self.negatives)
        if self.epochs is not None:
            require_positive(epochs=self.epochs)
        require_learning_rate(self.lr)
        if not 0 <= self.subsample < 1:
            raise ValueError(
                "subsample is a share of the corpus, from 0 (off) to below "
                f"1; got {self.subsample}."
            )

    def epochs_for(self, corpus: Corpus) -> int:
        """The given epochs. The default is five, or more on a small text."""
        return self.epochs or math.ceil(5 * corpus.repeats(self.subsample))


def require_learning_rate(lr: float) -> None:
    if not lr > 0:
        raise ValueError(f"lr must be above 0, got {lr}.")


def checked_for_divergence(
    table: Tensor, lr: float, start: float = 1.0
) -> Tensor:
    """Return the embeddings on the CPU, or raise if training diverged.

    Args:
        start: The largest value that they began with, if above 1.
    """
    if not table.abs().max() < MAX_VALUE * max(start, 1):
        raise FloatingPointError(f"training diverged at lr={lr}. Lower it.")
    return table.cpu()


def random_embeddings(
    rows: int, dim: int, generator: torch.Generator
) -> Tensor:
    """Small random values, as gensim starts with."""
    draws = torch.rand(rows, dim, generator=generator, dtype=torch.float32)
    return (2 * draws - 1) / dim


def window_weights(window: int, longest: int) -> Tensor:
    """``[L, L]``: the weight of each pair of positions in a run.

    word2vec draws a window size for each word, and a pair's weight is the
    probability that such a window holds it. Cutting the text into runs at
    random loses some pairs, so the others are weighted up to compensate. The
    ``longest`` sentence bounds the length that a run needs.
    """
    length = max(MIN_RUN_LENGTH, 4 * min(window, longest - 1))
    distance = (torch.arange(length)[:, None] - torch.arange(length)).abs()
    in_window = ((window + 1 - distance) / window).clamp(min=0)
    return in_window * (distance > 0) * length / (length - distance)


def pair_weights(sentence: Tensor, weights: Tensor) -> Tensor:
    """``[R, L, L]``: the weights, without the pairs across sentences."""
    sentence = sentence.to(weights.device)
    same = sentence[:, :, None] == sentence[:, None]
    return same.view(torch.uint8).to(weights).mul_(weights)  # bool is slower


def train(
    corpus: Corpus,
    inputs: Rows,
    step: Step,
    schedule: Schedule,
    generator: torch.Generator,
) -> None:
    """Train ``inputs`` in place, as the learning rate falls to nearly 0."""
    outputs = Rows(torch.zeros_like(inputs.weight))
    epochs = schedule.epochs_for(corpus)
    total, done = epochs * len(corpus.text), 0.0
    device = inputs.weight.device
    batches = _batches(corpus, schedule, epochs, generator, device)
    with progress_bar(schedule.progress, "training", total=total) as bar:
        for batch in batches:
            lr = schedule.lr * max(1 - done / total, 0.004)
            step(inputs, outputs, *batch[:3], schedule.negatives, lr)
            done += batch.words
            bar.update(int(batch.words))


class _Batch(NamedTuple):
    text: Tensor  # [R, L]
    near: Tensor  # [R, L, L]
    noise: Tensor  # [R / sharing, K]
    words: float  # the words of the text that it covers, before subsampling


def _batches(
    corpus: Corpus,
    schedule: Schedule,
    epochs: int,
    generator: torch.Generator,
    device: torch.device,
) -> Iterator[_Batch]:
    weights = (
        window_weights(schedule.window, corpus.longest).float().to(device)
    )
    table, length = unigram_table(corpus.counts), len(weights)
    chance = corpus.keep_probability(schedule.subsample)
    # A small text takes small batches, so that it still gets many steps. It
    # also has too few words to share negatives between runs.
    count = int((chance * corpus.counts).sum()) // length
    full = 1 + schedule.words_per_step // length
    size = min(full, 1 + count // 256)
    sharing = schedule.sharing if size == full > schedule.sharing else 1

    def draw(limit: int, *shape: int) -> Tensor:
        return torch.randint(limit, shape, generator=generator)

    slabs = (corpus.shuffled(generator) for _ in range(epochs))
    for ids, owners in chain.from_iterable(slabs):
        kept = subsample(ids, owners, chance, generator)
        text, sentence = runs(*kept, length, int(draw(length)), sharing)
        order = torch.randperm(len(text), generator=generator)
        # Short sentences have fewer pairs, and need fewer negatives.
        sample = pair_weights(sentence[order[:full]], weights)
        pairs = float(sample.sum()) / len(sample)
        draws = pairs * schedule.negatives / schedule.negatives_per_draw
        # Matrix products are fastest on multiples of 8.
        shared = min(8 * max(1, round(draws / 8)), 4 * length)
        groups = order.view(-1, sharing)
        for group in groups.tensor_split(math.ceil(len(text) / size)):
            noise = table.take(draw(len(table), len(group), shared))
            rows = group.flatten()
            yield _Batch(
                text.index_select(0, rows).to(device, torch.int64),
                pair_weights(sentence.index_select(0, rows), weights),
                noise.to(device, torch.int64),
                len(ids) * len(rows) / len(text),
            )


def unigram_table(counts: Tensor) -> Tensor:
    """IDs to draw from, each in proportion to its count to the power 3/4."""
    shares = counts.double() ** 0.75
    copies = (shares * min(16 / shares[-1], 2**24 / shares.sum())).round()
    return torch.repeat_interleave(copies.int().clamp(min=1))
