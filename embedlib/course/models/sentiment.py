"""A sentiment classifier small enough to train in a second."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedlib import Vocab, pad_batch
from embedlib.course.datasets.data import Labelled
from embedlib.course.models.descent import adam, descend
from embedlib.train.steps import add_rows

Batch = tuple[Tensor, Tensor, Tensor]


class MeanClassifier(nn.Module):
    """Average a sentence's vectors, and score that with one linear layer."""

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        self.table = table
        self.score = nn.Linear(table.embedding_dim, 2)

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        # This is masked_mean, but the pads, which are most, are never read.
        vectors, lengths = self.table(ids[mask]), mask.sum(dim=1)  # [N, D]
        sums = vectors.new_zeros(len(ids), vectors.shape[1])  # [B, D]
        add_rows(sums, torch.repeat_interleave(lengths), vectors)
        logits: Tensor = self.score(sums / lengths.clamp(min=1)[:, None])
        return logits


def encode(data: Labelled, vocab: Vocab, device: torch.device) -> Batch:
    """IDs, mask and labels."""
    ids, mask = pad_batch(map(vocab.encode, data.sentences))
    labels = torch.tensor(data.labels, device=device)
    return ids.to(device), mask.to(device), labels


def fit(
    model: nn.Module,
    data: Batch,
    *,
    steps: int = 200,
    lr: float = 0.01,
    table_lr: float | None = None,
) -> nn.Module:
    """Train with Adam on random batches of 64, and return the model."""
    ids, mask, labels = data
    model.to(ids.device)
    rates = {"table.weight": table_lr or lr}
    groups = [
        {"params": [parameter], "lr": rates.get(name, lr)}
        for name, parameter in model.named_parameters()
    ]
    optimizer = adam(groups, lr)
    for _ in range(steps):
        rows = torch.randint(len(ids), (64,))
        loss = F.cross_entropy(model(ids[rows], mask[rows]), labels[rows])
        descend(optimizer, loss)
    return model


@torch.no_grad()
def accuracy(model: nn.Module, data: Batch) -> float:
    ids, mask, labels = data
    return float((model(ids, mask).argmax(dim=1) == labels).float().mean())
