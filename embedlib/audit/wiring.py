"""Checks on how tables are connected to the rest of a model."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import torch
from torch import Tensor, nn

from embedlib.audit.findings import Finding, Severity
from embedlib.audit.subject import Subject, mean_row, row_norms
from embedlib.layers.hashed import HashedEmbedding
from embedlib.layers.tables import AnyTable, FloatTable, float_values
from embedlib.layers.tied import TiedHead

_FREQUENCY_NAMES = ("inv_freq", "freqs")  # suffixes, in rotary layers


def vocabulary_size(subject: Subject) -> Iterator[Finding]:
    if subject.vocab_size is None or subject.token_table is None:
        return
    name, table = subject.token_table
    if subject.vocab_size > table.num_embeddings:
        # If the tokens may be hashed, a short table may be for something else.
        is_guess = (
            subject.modules(HashedEmbedding)
            and subject.call_if_defined("get_input_embeddings") is None
            and 2 * table.num_embeddings < subject.vocab_size
        )
        yield Finding(
            "vocabulary-size",
            "warning" if is_guess else "error",
            name,
            f"There are {subject.vocab_size:,} tokens but "
            f"{table.num_embeddings:,} rows, so the first text with one of "
            "the last tokens will crash. Call resize() or, in transformers, "
            "resize_token_embeddings().",
        )


def head_size(subject: Subject) -> Iterator[Finding]:
    """A head that did not grow with its table cannot score the new tokens."""
    if subject.token_table is None:
        return
    name, table = subject.token_table
    rows = table.num_embeddings
    sizes = {len(float_values(t)) for _, t in subject.modules(AnyTable)}
    named = subject.call_if_defined("get_output_embeddings")
    linears = subject.linears()
    weight = float_values(table)
    tied = [pair for pair in linears if pair[1].weight is weight]
    short: list[tuple[str, int, Severity]] = [
        (head_name, len(head.bias), "error")
        for head_name, head in [*subject.modules(TiedHead), *tied]
        if head.bias is not None and len(head.bias) < len(head.weight)
    ]
    for head_name, head in linears:
        count, width = head.weight.shape
        if count >= rows or count in sizes:  # it may score another table
            continue
        is_similar = width == table.embedding_dim and 4 * count >= 3 * rows
        start = weight[:1]
        if head is named or (is_similar and _equal(head.weight[:1], start)):
            short.append((head_name, count, "error"))
        elif (
            is_similar
            and head is linears[-1][1]
            and count != width
            and not hasattr(subject.model, "get_output_embeddings")
        ):
            short.append((head_name, count, "warning"))
    for head_name, count, severity in short:
        yield Finding(
            "head-size",
            severity,
            head_name,
            f"It scores {count:,} tokens, but {name} has {rows:,} rows. If it "
            "is the head, the last tokens cannot be predicted, and as targets "
            "they crash. Resize it too, and tie it again if it was tied.",
        )


def stale_head(subject: Subject) -> Iterator[Finding]:
    modules = set(subject.model.modules())
    parameters = set(subject.model.parameters())
    for name, head in subject.modules(TiedHead):
        held = head.embedding in modules or head.weight in parameters
        if not held and head is not subject.model:
            yield Finding(
                "stale-head",
                "error",
                name,
                "It is tied to an embedding layer that is not in the model, "
                "so that layer is neither trained, moved nor saved. If the "
                "model's embedding layer was replaced, make a new TiedHead "
                "from the new one.",
            )


def rotary_precision(subject: Subject) -> Iterator[Finding]:
    for name, module in subject.modules(nn.Module):
        tensors = {
            **vars(module),
            **dict(module.named_parameters(recurse=False)),
            **dict(module.named_buffers(recurse=False)),
        }
        for key, value in tensors.items():
            if key.endswith(_FREQUENCY_NAMES) and _is_half(value):
                error = torch.finfo(value.dtype).eps / 2
                yield Finding(
                    "rotary-precision",
                    "error",
                    f"{name}.{key}",
                    f"The rotary frequencies are {value.dtype}, so each is "
                    f"off by up to {error:.2%}, and angles drift by up to "
                    f"{1000 * error:.1f} radians in 1,000 positions. Casting "
                    "back cannot fix them. Load the model with dtype= "
                    "instead of calling .to() or .half() on it.",
                )
                break


def copied_not_tied(subject: Subject) -> Iterator[Finding]:
    for name, table, weight, _ in subject.tables_with_values():
        shape = table.weight.shape
        for head_name, head in subject.linears():
            if head.weight.shape != shape or head.weight is table.weight:
                continue
            # Two constant matrices were initialized alike, and not copied.
            if _equal(head.weight, weight) and weight.min() < weight.max():
                yield Finding(
                    "copied-not-tied",
                    "warning",
                    head_name,
                    f"Its weight equals {name} but is a separate parameter, "
                    "so the optimizer treats them as two. To tie them, use "
                    "TiedHead or assign head.weight = embedding.weight.",
                )


def tied_scale(subject: Subject) -> Iterator[Finding]:
    for name, table, weight, _ in subject.tables_with_values():
        scale = _head_scale(subject, table)
        if scale is None:
            continue
        norms = row_norms(weight)
        norms = norms[norms > 0]  # leave out the pad's row
        if not _looks_random(weight, norms):
            continue  # a trained model has adapted to its scale
        # Against an unrelated, normalised hidden state, logits are normal
        # with this spread. The loss is about the largest of them.
        spread = scale * float(norms.square().mean().sqrt())
        chance = math.log(len(table.weight))
        largest = NormalDist().inv_cdf(1 - 0.56 / len(table.weight))
        # Along a residual path, the state is the token's own row, normalised.
        own_logit = spread * math.sqrt(weight.shape[1])
        if (loss := spread * largest) > 2 * chance:
            yield Finding(
                "tied-scale",
                "warning",
                name,
                "This untrained embedding matrix is also an output head, "
                f"and its values have std {weight[:1000].float().std():.2g}. "
                "After a norm layer the first loss would be about "
                f"{loss:.0f}, or up to {max(own_logit, loss):.0f} in a model "
                f"with a residual path, against ln V = {chance:.1f}. Start it "
                "at std 0.02 or D ** -0.5.",
            )


def _head_scale(subject: Subject, table: FloatTable) -> float | None:
    """Return the scale of the table's tied head, or None if it has none."""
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
    """Untrained rows have nearly equal norms, and no common direction."""
    if len(norms) < 2:
        return False
    rows, width = weight.shape
    even = norms.std() < 1.5 * norms.mean() / math.sqrt(2 * width)
    centred = mean_row(weight).norm() < 2 * norms.mean() / math.sqrt(rows)
    return bool(even and centred)


def _equal(a: Tensor, b: Tensor) -> bool:
    unreadable = any(hasattr(x, "to_local") or x.is_meta for x in (a, b))
    if unreadable or a.shape != b.shape:
        return False
    return torch.equal(a[:1].to(b), b[:1]) and torch.equal(a.to(b), b)


def _is_half(value: object) -> bool:
    half = (torch.float16, torch.bfloat16)
    return isinstance(value, Tensor) and value.dtype in half
