"""Find silent faults in any model's embeddings. Each check is a function."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.optim import Optimizer

from embedlib._checks import require_positive
from embedlib._devices import plain_torch
from embedlib.audit import rows, training, wiring
from embedlib.audit.findings import Findings
from embedlib.audit.subject import Subject

_CHECKS = [
    rows.non_finite,
    wiring.vocabulary_size,
    wiring.head_size,
    wiring.stale_head,
    training.not_in_optimizer,
    training.sparse_optimizer,
    wiring.rotary_precision,
    wiring.copied_not_tied,
    wiring.tied_scale,
    rows.untrained_rows,
    rows.padding_row,
]


def audit(
    model: nn.Module,
    *,
    optimizer: Optimizer | Iterable[Optimizer] | None = None,
    vocab_size: int | None = None,
) -> Findings:
    """Find faults in a model's embeddings, without running or changing it.

    It checks every ``nn.Embedding``, ``nn.EmbeddingBag``,
    :class:`LearnedPositions` and :class:`Int8Embedding`, which are called
    embedding layers here. Values on ``meta`` are not checked, and of a sharded
    layer only this process's rows are. The :doc:`/book/reference/api/audit`
    page lists the checks.

    Args:
        model: Any module.
        optimizer: Its optimizer, or all of them if it has several.
        vocab_size: The tokenizer's ``len()``, to compare with the model's
            ``get_input_embeddings()`` or else its largest embedding layer.
            Hashed and categorical layers are not compared with it.

    Returns:
        A list of findings, worst first, which prints as a table. It is empty
        for a healthy model. :meth:`Findings.raise_for_errors` can gate a CI
        run.

    Example:
        >>> [f.code for f in audit(nn.Embedding(10, 4), vocab_size=12)]
        ['vocabulary-size']
    """
    if not isinstance(model, nn.Module):
        raise TypeError(
            f"audit needs an nn.Module, got {type(model).__name__}."
        )
    if vocab_size is not None:
        require_positive(vocab_size=vocab_size)
    if optimizer is None:
        optimizer = []
    several = optimizer if isinstance(optimizer, Iterable) else [optimizer]
    subject = Subject(model, list(several), vocab_size)
    device = next((p.device for p in model.parameters()), "cpu")
    with torch.no_grad(), plain_torch(device):
        found = [finding for check in _CHECKS for finding in check(subject)]
    return Findings(sorted(found, key=lambda f: f.severity != "error"))
