"""A corpus held as token IDs, and the runs of it that trainers take."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from embedlib._checks import require_positive
from embedlib.vectors.vocab import not_a_string

Sentences = Iterable[Iterable[str]]
SLAB = 2**22  # tokens handled at once, to keep temporary tensors small


@dataclass(frozen=True)
class Corpus:
    """Text without its rare words.

    Attributes:
        words: The vocabulary, commonest first.
        counts: ``[V]``, how often each occurs.
        ids: ``[N]`` int32, the text.
        sentence: ``[N]`` int32, the number of each token's sentence.
    """

    words: list[str]
    counts: Tensor
    ids: Tensor
    sentence: Tensor

    def slabs(self, overlap: int = 0) -> Iterator[tuple[Tensor, Tensor]]:
        for start in range(0, len(self.ids), SLAB):
            part = slice(start, start + SLAB + overlap)
            yield self.ids[part], self.sentence[part]

    def thinned(
        self, threshold: float, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """``ids`` and ``sentence`` with common words dropped at random."""
        if not threshold:
            return self.ids, self.sentence
        rarity = threshold * len(self.ids) / self.counts
        chance = rarity.sqrt() + rarity  # of staying, as in word2vec's code
        kept = []
        for ids, sentence in self.slabs():
            draw = torch.rand(len(ids), generator=generator)
            stays = (draw < chance.index_select(0, ids)).nonzero()[:, 0]
            kept.append((ids.take(stays), sentence.take(stays)))
        ids, sentence = map(torch.cat, zip(*kept, strict=True))
        return ids, sentence


def read_corpus(sentences: Sentences, min_count: int) -> Corpus:
    """Go through the sentences once, so that a generator will do."""
    require_positive(min_count=min_count)
    if isinstance(sentences, str | bytes):
        raise TypeError(
            "sentences must be lists of tokens, got one string. For a file, "
            "pass (line.split() for line in open(path))."
        )
    seen: dict[str, int] = defaultdict(count().__next__)
    lengths = array("q")
    tokens = chain.from_iterable(_measured(sentences, lengths))
    raw = torch.from_numpy(
        np.fromiter(map(seen.__getitem__, tokens), np.int32)
    )
    if not seen:
        raise ValueError(
            "the corpus is empty. If it is a generator or an open file, it "
            "may have been read already."
        )
    for token in seen:
        if not isinstance(token, str):
            raise TypeError(f"tokens must be strings, got {token!r:.60}.")

    counts, order = raw.bincount().sort(descending=True, stable=True)
    size = int((counts >= min_count).sum())
    if not size:
        raise ValueError(
            f"no word occurs min_count={min_count} times; the commonest "
            f"occurs {counts[0]} time(s). Lower min_count."
        )
    ids = order.argsort().int().index_select(0, raw).numpy()
    sentence = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
    common = ids < size
    ids, sentence = ids[common], sentence[common]
    if not (sentence[1:] == sentence[:-1]).any():
        raise ValueError(
            f"no sentence has two words that occur min_count={min_count} "
            "times, so no word has a context to learn from."
        )
    names = list(seen)
    return Corpus(
        [names[n] for n in order[:size].tolist()],
        counts[:size],
        torch.from_numpy(ids),
        torch.from_numpy(sentence),
    )


def _measured(
    sentences: Sentences, lengths: "array[int]"
) -> Iterator[list[str]]:
    for tokens in sentences:
        if type(tokens) is not list:
            tokens = list(not_a_string(tokens, "each sentence"))
        lengths.append(len(tokens))
        yield tokens


def runs(
    ids: Tensor, sentence: Tensor, length: int, shift: int
) -> tuple[Tensor, Tensor]:
    """Cut IDs and sentence numbers into rows, ``shift`` places late.

    The filling at the two ends is in no sentence with any other token.
    """
    after = length - (shift + len(ids)) % length
    alone = -1 - torch.arange(shift + after, dtype=sentence.dtype)
    sentence = torch.cat([alone[:shift], sentence, alone[shift:]])
    ids = F.pad(ids, (shift, after))
    return ids.view(-1, length), sentence.view(-1, length)
