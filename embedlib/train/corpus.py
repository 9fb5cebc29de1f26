"""A corpus held as token IDs, and the runs of it that trainers take."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from embedlib._checks import require_items, require_positive

Sentences = Iterable[Iterable[str]]
SLAB = 2**19  # tokens handled at once, to keep temporary tensors small
SEGMENT = 2**11  # tokens that stay together when the text is shuffled
# Subsampling treats no word as frequent below this count. In a small text,
# every word would otherwise be frequent, and almost no pair would be left.
MIN_FREQUENT_COUNT = 100
Packed = NDArray[np.int32]


@dataclass(frozen=True)
class Corpus:
    """A text without its rare words, stored in four bytes per word.

    Attributes:
        words: The vocabulary, commonest first.
        counts: ``[V]``, how often each occurs.
        text: ``[N]``, the IDs, with ``~ID`` at the start of each sentence.
        longest: No sentence has more words than this.
    """

    words: list[str]
    counts: Tensor
    text: Packed
    longest: int

    def slabs(
        self, size: int, overlap: int = 0
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the IDs ``size`` at a time, with their sentence numbers."""
        for start in range(0, len(self.text), size):
            yield _unpack(self.text[start : start + size + overlap])

    def shuffled(
        self, generator: torch.Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield slabs that are made of segments from all over the text."""
        slabs = math.ceil(len(self.text) / SLAB)
        if slabs == 1:
            yield from self.slabs(SLAB)
            return
        # The cuts fall elsewhere in each epoch, so no pair is always lost.
        first = -int(torch.randint(SEGMENT, (), generator=generator))
        starts = torch.arange(first, len(self.text), SEGMENT)
        starts = starts[torch.randperm(len(starts), generator=generator)]
        for some in starts.tensor_split(slabs):
            parts = [self.text[max(s, 0) : s + SEGMENT] for s in some.tolist()]
            slab = np.concatenate(parts)
            cuts = np.cumsum([0, *map(len, parts[:-1])])
            slab[cuts] = np.minimum(slab[cuts], ~slab[cuts])
            yield _unpack(slab)

    def keep_probability(self, threshold: float) -> Tensor:
        """Each word's probability of surviving word2vec's subsampling."""
        if not threshold:
            return torch.ones(len(self.words))
        frequent = max(threshold * len(self.text), MIN_FREQUENT_COUNT)
        rarity = frequent / self.counts
        return (rarity.sqrt() + rarity).clamp(max=1)

    def mean_count(self, threshold: float) -> float:
        """How often the average word occurs, after subsampling."""
        return float((self.keep_probability(threshold) * self.counts).mean())

    def repeats(self, threshold: float = 0) -> float:
        """How many copies of a small text are enough to learn from.

        The average word needs about 50 occurrences, after subsampling at
        ``threshold``. A text of a million words is never repeated.
        """
        needed = 50 / self.mean_count(threshold)
        return max(1, min(needed, 1_000_000 / len(self.text)))


def subsample(
    ids: Tensor, sentence: Tensor, chance: Tensor, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Drop words at random, keeping each with its own chance."""
    draw = torch.rand(len(ids), generator=generator)
    stays = (draw < chance.index_select(0, ids)).nonzero()[:, 0]
    return ids.take(stays), sentence.take(stays)


def read_corpus(sentences: Sentences, min_count: int) -> Corpus:
    """Encode the sentences in one pass, so that they may be a generator."""
    require_positive(min_count=min_count)
    names, text, longest = _encode_sentences(sentences)
    slabs = [text[start : start + SLAB] for start in range(0, len(text), SLAB)]
    seen = sum(np.bincount(_ids(s), minlength=len(names)) for s in slabs)
    counts, order = torch.from_numpy(seen).sort(descending=True, stable=True)
    size = int((counts >= min_count).sum())
    if not size:
        raise ValueError(
            f"no word occurs min_count={min_count} times; the commonest "
            f"occurs {counts[0]} time(s). Lower min_count."
        )

    # Renumber by frequency and close the gaps of rare words, in place.
    rank, end = order.argsort().int().numpy(), 0
    begun, last = 0, -1  # the sentences of the last word seen, and last kept
    has_pair = False
    for slab in slabs:
        ids = rank.take(_ids(slab))
        sentence = begun + np.cumsum(slab < 0)
        begun, common = sentence[-1], ids < size
        ids, sentence = ids[common], sentence[common]
        opens = np.diff(sentence, prepend=last) > 0
        text[end : end + len(ids)] = np.where(opens, ~ids, ids)
        end, last = end + len(ids), sentence[-1] if len(ids) else last
        has_pair |= not opens.all()
    if not has_pair:
        raise ValueError(
            f"no sentence has two words that occur min_count={min_count} "
            "times, so no word has a context to learn from."
        )
    words = [names[n] for n in order[:size].tolist()]
    return Corpus(words, counts[:size], text[:end], longest)


def _encode_sentences(sentences: Sentences) -> tuple[list[str], Packed, int]:
    """Return the words, the text as IDs, and the longest sentence's length."""
    require_items(sentences, "sentences")
    seen: dict[str, int] = defaultdict(count().__next__)
    text, longest = array("i"), 0  # it grows in place, unlike a tensor
    for tokens in sentences:
        if type(tokens) is not list:
            require_items(tokens, "each sentence")
        if ids := list(map(seen.__getitem__, tokens)):
            ids[0] = ~ids[0]
            text.fromlist(ids)
            if len(ids) > longest:
                longest = len(ids)
    if not seen:
        raise ValueError(
            "the corpus is empty. If it is a generator or an open file, it "
            "may have been read already."
        )
    for token in seen:
        if not isinstance(token, str):
            raise TypeError(f"tokens must be strings, got {token!r:.60}.")
    return list(seen), np.frombuffer(text, np.int32), longest


def _ids(packed: Packed) -> Packed:
    return np.maximum(packed, ~packed)


def _unpack(packed: Packed) -> tuple[Tensor, Tensor]:
    sentence = torch.from_numpy(packed < 0).cumsum(0, dtype=torch.int32)
    return torch.from_numpy(_ids(packed)), sentence


def runs(
    ids: Tensor, sentence: Tensor, length: int, shift: int, multiple: int = 1
) -> tuple[Tensor, Tensor]:
    """Cut IDs and sentence numbers into runs of ``length`` words.

    Padding fills the first ``shift`` positions, and brings the number of runs
    up to a multiple of ``multiple``. Each pad is a sentence of its own, so it
    forms no pair.
    """
    after = length * multiple - (shift + len(ids)) % (length * multiple)
    alone = -1 - torch.arange(shift + after, dtype=sentence.dtype)
    sentence = torch.cat([alone[:shift], sentence, alone[shift:]])
    ids = F.pad(ids, (shift, after))
    return ids.view(-1, length), sentence.view(-1, length)
