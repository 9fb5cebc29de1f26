"""fastText: skip-gram in which a word is also its character n-grams."""

import torch
import torch.nn.functional as F
from torch import Tensor

from embedlib._checks import require_positive
from embedlib._devices import plain_torch
from embedlib.train.corpus import Sentences, read_corpus
from embedlib.train.loop import (
    Schedule,
    checked_for_divergence,
    random_embeddings,
    train,
)
from embedlib.train.steps import MAX_LOAD, Rows, add_rows, skipgram_step
from embedlib.vectors.subwords import MAX_N, Subwords, ngram_rows
from embedlib.vectors.table import Vectors, with_subwords


def train_fasttext(
    sentences: Sentences,
    *,
    dim: int = 100,
    window: int = 5,
    negatives: int = 5,
    min_count: int = 5,
    subsample: float = 1e-3,
    epochs: int | None = None,
    min_n: int = 3,
    max_n: int = 6,
    buckets: int = 500_000,
    seed: int = 0,
    lr: float = 0.08,
    device: torch.device | str = "cpu",
    progress: bool = True,
) -> Vectors:
    """Learn vectors that can also spell out words never seen.

    A word is the mean of an embedding of its own and the hashed embeddings of
    its n-grams (Bojanowski et al., 2017). Arguments not listed here are those
    of :func:`train_word2vec`.

    Args:
        min_n: The fewest characters in an n-gram.
        max_n: The most. For Japanese or Chinese, try 1 to 3.
        buckets: The rows that all n-grams share, each of ``4 * dim`` bytes.

    Raises:
        FloatingPointError: Training diverged. Lower ``lr``.
        TypeError: A sentence is a string, not a list of tokens.
        ValueError: Nothing is left to learn from, after ``min_count``.

    Example:
        >>> text = [["cats", "purr"], ["dogs", "bark"]] * 5
        >>> vectors = train_fasttext(text, dim=8, buckets=100)
        >>> "cat" in vectors, vectors["cat"].shape
        (False, torch.Size([8]))
    """
    require_positive(dim=dim, min_n=min_n, max_n=max_n, buckets=buckets)
    if not min_n <= max_n <= MAX_N:
        raise ValueError(
            f"max_n must be from min_n={min_n} to {MAX_N}, got {max_n}."
        )
    schedule = Schedule(
        window,
        negatives,
        subsample,
        epochs,
        lr,
        progress,
        negatives_per_draw=22,
    )
    with plain_torch(device):
        corpus = read_corpus(sentences, min_count)
        generator = torch.Generator().manual_seed(seed)
        spelled = [
            word.encode(errors="surrogatepass") for word in corpus.words
        ]
        inputs = SubwordRows(
            random_embeddings(len(spelled), dim, generator).to(device),
            *ngram_rows(spelled, min_n, max_n, buckets),
        )
        train(corpus, inputs, skipgram_step, schedule, generator)
        subwords = Subwords(inputs.table(buckets), min_n, max_n)
        weight = checked_for_divergence(
            subwords.known(spelled, inputs.weight.cpu()), lr
        )
        return with_subwords(Vectors(corpus.words, weight), subwords)


class SubwordRows(Rows):
    """Word embeddings that are the mean of a word's own row and its n-grams'.

    As in fastText, each part receives the word's whole update, so the mean
    moves as far as a plain embedding would. N-grams that occur in exactly the
    same words therefore stay equal, and one row is trained for such a group.
    """

    def __init__(self, weight: Tensor, rows: Tensor, counts: Tensor) -> None:
        """Take ``rows`` and ``counts`` as ``ngram_rows`` returns them."""
        super().__init__(weight)
        owners = torch.repeat_interleave(counts)
        self.buckets, slots = rows.unique(return_inverse=True)
        # Give each word a random number. Two buckets then have the same sum
        # only if they occur in the same words, which makes them one group.
        generator = torch.Generator().manual_seed(0)
        signatures = torch.randint(2**62, counts.shape, generator=generator)
        signatures = add_rows(
            torch.zeros_like(self.buckets), slots, signatures[owners]
        )
        _, self.groups, copies = signatures.unique(
            return_inverse=True, return_counts=True
        )
        first = torch.empty_like(copies).scatter_reduce_(
            0, self.groups, self.buckets, "amin", include_self=False
        )
        groups = self.groups[slots]
        kept = rows == first[groups]
        lengths = owners[kept].bincount(minlength=len(counts))

        # N-grams start at zero, so that one never seen adds no noise.
        self.ngrams = Rows(weight.new_zeros(len(copies), weight.shape[1]))
        self.rows = groups[kept].to(weight.device)
        self.copies = copies.to(weight)
        self.sizes = (counts[:, None] + 1).to(weight)
        self.lengths = lengths.to(weight.device)
        self.starts = self.lengths.cumsum(0) - self.lengths

    def table(self, buckets: int) -> Tensor:
        """``[buckets, D]``: a row for every bucket, on the CPU."""
        trained = self.ngrams.weight.cpu()
        table = trained.new_zeros(buckets, trained.shape[1])
        return table.index_copy_(0, self.buckets, trained[self.groups])

    def read(self, ids: Tensor) -> Tensor:
        words, slots = ids.unique(return_inverse=True)
        lengths = self.lengths[words]
        offsets = lengths.cumsum(0) - lengths
        owners = torch.repeat_interleave(lengths)
        positions = (self.starts[words] - offsets).index_select(0, owners)
        positions += torch.arange(len(owners), device=words.device)
        rows = self.rows.index_select(0, positions)
        self._last_read = words, slots.flatten(), rows, owners
        sums = F.embedding_bag(
            rows,
            self.ngrams.weight,
            offsets,
            mode="sum",
            per_sample_weights=self.copies.index_select(0, rows),
        )
        means = sums.add_(super().read(words)).div_(self.sizes[words])
        return F.embedding(slots, means)

    def add(self, ids: Tensor, change: Tensor, load: Tensor) -> None:
        """Update the words of the last ``read``, whose IDs were ``ids``."""
        words, slots, rows, owners = self._last_read
        change, load = (
            add_rows(x.new_zeros(len(words), x.shape[-1]), slots, x)
            for x in (change.flatten(0, -2), load.reshape(-1, 1))
        )
        super().add(words, change, load)  # this scales `change` in place
        load = load[:, 0].clamp(max=MAX_LOAD).index_select(0, owners)
        self.ngrams.add(rows, F.embedding(owners, change), load)
