"""Data and training for a model that spells a word from its subwords."""

from collections import Counter

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedlib import Vocab, pad_batch
from embedlib.course.models.descent import adam, descend

LETTERS = Vocab(["^", "$", *"abcdefghijklmnopqrstuvwxyz"], pad="<pad>")
Examples = tuple[Tensor, Tensor]


def common_pieces(words: list[str], count: int = 150) -> Vocab:
    """The single letters, and the commonest runs of two to four."""
    runs = Counter(
        word[i : i + n]
        for word in words
        for n in (2, 3, 4)
        for i in range(len(word) - n + 1)
    )
    pieces = [piece for piece, _ in runs.most_common(count)]
    return Vocab([*LETTERS.tokens[3:], *pieces], pad="<pad>")


def cut(word: str, pieces: Vocab) -> list[str]:
    """Take the longest known piece off the front, until nothing is left."""
    if not word:
        return []
    first = next(word[:n] for n in (4, 3, 2, 1) if word[:n] in pieces)
    return [first, *cut(word[len(first) :], pieces)]


def encode(words: list[str], pieces: Vocab, device: torch.device) -> Examples:
    """Padded pieces, and padded letters between ``^`` and ``$``."""
    source = pad_batch(pieces.encode(cut(word, pieces)) for word in words)[0]
    target = pad_batch(LETTERS.encode(list(f"^{word}$")) for word in words)[0]
    return source.to(device), target.to(device)


def fit(model: nn.Module, examples: Examples, steps: int) -> nn.Module:
    source, target = examples
    model.to(source.device)
    optimizer = adam(model.parameters(), lr=0.01)
    decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    lengths = source.count_nonzero(dim=1).cpu()
    for _ in range(steps):
        rows = torch.randint(len(source), (64,))
        longest = int(lengths[rows].max())  # later columns hold only pads
        logits = model(source[rows, :longest], target[rows, :-1])
        loss = F.cross_entropy(logits.mT, target[rows, 1:], ignore_index=0)
        descend(optimizer, loss)
        decay.step()
    return model


@torch.no_grad()
def accuracy(model: nn.Module, examples: Examples) -> float:
    """The share of words with every letter right."""
    source, target = examples
    right = model(source, target[:, :-1]).argmax(dim=-1) == target[:, 1:]
    return float((right | (target[:, 1:] == 0)).all(dim=1).float().mean())
