"""Checks on how tables are joined to the rest of a model."""

import math
from collections.abc import Iterator
from contextlib import suppress
from statistics import NormalDist
from typing import Any

import torch
from torch import Tensor, nn

from embedlib.audit.findings import Finding
from embedlib.audit.subject import Subject, Table, lengths, mean_row
from embedlib.layers.hashed import HashedEmbedding
from embedlib.layers.quantized import Int8Embedding
from embedlib.layers.tied import TiedHead

_FREQUENCIES = ("inv_freq", "freqs")  # how rotary layers end their names


def vocabulary_size(subject: Subject) -> Iterator[Finding]:
    hashed = subject.modules(HashedEmbedding)  # takes IDs of any size
    kinds = nn.Embedding | nn.EmbeddingBag | Int8Embedding
    names = {t: name for name, t in subject.modules(kinds)}
    if subject.vocab_size is None or hashed or not names:
        return
    table = max(names, key=lambda t: t.num_embeddings)
    model: Any = subject.model
    with suppress(AttributeError, NotImplementedError):
        named = model.get_input_embeddings()
        table = named if named in names else table
    if subject.vocab_size > table.num_embeddings:
        yield Finding(
            "vocabulary-size",
            "error",
            names[table],
            f"There are {subject.vocab_size:,} tokens but "
            f"{table.num_embeddings:,} rows, so the first text with one of "
            "the last tokens will crash. Call resize() or, in transformers, "
            "resize_token_embeddings().",
        )


def rotary_precision(subject: Subject) -> Iterator[Finding]:
    for name, module in subject.modules(nn.Module):
        tensors = {
            **vars(module),
            **dict(module.named_parameters(recurse=False)),
            **dict(module.named_buffers(recurse=False)),
        }
        for key, value in tensors.items():
            if key.endswith(_FREQUENCIES) and _is_half(value):
                error = torch.finfo(value.dtype).eps / 2
                yield Finding(
                    "rotary-precision",
                    "error",
                    f"{name}.{key}",
                    f"The rotary frequencies are {value.dtype}, so each is "
                    f"off by up to {error:.2%}, and angles drift by up to "
                    f"{1000 * error:.1f} radians in 1,000 positions. Casting "
                    "back cannot mend them. Load the model with dtype= "
                    "instead of calling .to() or .half() on it.",
                )
                break


def copied_not_tied(subject: Subject) -> Iterator[Finding]:
    for name, table, weight, _ in subject.tables_with_values():
        for head_name, head in subject.linear_heads(table):
            if head.weight is table.weight or head.weight.is_meta:
                continue
            # Equal constants are two like initialisations, not a copy.
            if _equal(head.weight, weight) and weight.min() < weight.max():
                yield Finding(
                    "copied-not-tied",
                    "warning",
                    head_name,
                    f"Its weight equals {name} but is a separate parameter, "
                    "so the optimizer treats them as two. To tie them, use "
                    "TiedHead or assign head.weight = table.weight.",
                )


def tied_scale(subject: Subject) -> Iterator[Finding]:
    for name, table, weight, _ in subject.tables_with_values():
        scale = _head_scale(subject, table)
        if scale is None or len(weight) < 2:
            continue
        norms = lengths(weight)
        norms = norms[norms > 0]  # a pad
        if not _looks_random(weight, norms):
            continue  # a trained model has learned to live with its scale
        # Against an unrelated, normalised hidden state, logits are normal
        # with this spread. The loss is about the largest of them.
        spread = scale * float(norms.square().mean().sqrt())
        chance = math.log(len(table.weight))
        largest = NormalDist().inv_cdf(1 - 0.56 / len(table.weight))
        if (loss := spread * largest) > 2 * chance:
            yield Finding(
                "tied-scale",
                "warning",
                name,
                f"This untrained table is also a head, and its values have "
                f"std {weight[:1000].float().std():.2g}. After a norm layer "
                f"the first loss would be about {loss:.0f}, against "
                f"ln V = {chance:.1f}. Start it at std 0.02 or D ** -0.5.",
            )


def _head_scale(subject: Subject, table: Table) -> float | None:
    """What multiplies the hidden state before a tied head, if there is one."""
    for _, head in subject.modules(TiedHead):
        if head.weight is table.weight:
            return abs(float(head.scale))
    if not subject.has_tied_linear(table):
        return None
    configs = (getattr(m, "config", None) for m in subject.model.modules())
    if any("t5" in str(getattr(c, "model_type", "")) for c in configs):
        return float(table.weight.shape[1] ** -0.5)
    return 1.0


def _looks_random(weight: Tensor, norms: Tensor) -> bool:
    """Fresh rows have nearly equal lengths, and no common direction."""
    if len(norms) < 2:
        return False
    rows, width = weight.shape
    even = norms.std() < 1.5 * norms.mean() / math.sqrt(2 * width)
    centred = mean_row(weight).norm() < 2 * norms.mean() / math.sqrt(rows)
    return bool(even and centred)


def _equal(a: Tensor, b: Tensor) -> bool:
    if type(a.data) is not Tensor or a.shape != b.shape:  # sharded
        return False
    return torch.equal(a[:1].to(b), b[:1]) and torch.equal(a.to(b), b)


def _is_half(value: object) -> bool:
    half = (torch.float16, torch.bfloat16)
    return isinstance(value, Tensor) and value.dtype in half
