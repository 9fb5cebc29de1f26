"""Distill a sentence-transformers model into one embedding matrix."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from embedlib._checks import require_positive
from embedlib._devices import plain_torch
from embedlib._tokenizer_json import vocabulary
from embedlib.texts.encoder import StaticEncoder
from embedlib.texts.teacher import Teacher
from embedlib.texts.tokenizing import BatchTokenizer, validate_texts
from embedlib.vectors.geometry import principal_axes

SMOOTHING = 3e-4  # the frequency at which a token's weight is halved
PRIOR = 20_000  # Zipf's law counts as this many tokens of text
EPOCHS, BATCH_SIZE = 3, 256
# Tokens whose IDs say nothing about their frequency. BERT lists its spare
# tokens and non-ASCII letters before its common words.
_UNRANKED = re.compile(r"\[\w+\]|<\w+>|[^\x00-\x7f]")


def distill(
    teacher: Any, texts: Iterable[str] | None = None, *, dim: int = 256
) -> StaticEncoder:
    """Make a static encoder whose cosines imitate a Transformer's.

    The teacher embeds each token as a whole text, with its default prompt and
    chat template if it has them. These embeddings are centred, weighted by
    rarity, and reduced by PCA. Given texts, they are then fitted so that each
    text's mean points where the teacher's embedding does. The student needs no
    prompt, and has a space of its own: do not mix its embeddings with the
    teacher's. The same inputs give the same student.

    Args:
        teacher: A sentence-transformers model: a name on the Hub, a folder,
            or a ``SentenceTransformer``, which runs where it is.
        texts: Texts like those that you will encode; 20,000 are a good start.
            They need no labels. Without them, a token's ID stands for its
            rarity, nothing is fitted, and the result is much worse.
        dim: The embedding dimension, which is at most the teacher's.

    Returns:
        An encoder on the CPU, with the teacher's tokenizer.

    Raises:
        ValueError: No text has a token, or the teacher is not a Transformer.
    """
    require_positive(dim=dim)
    if texts is not None:
        texts = list(dict.fromkeys(validate_texts(texts)))
    with plain_torch("cuda"), torch.inference_mode(False):
        model = Teacher(teacher)
        readable = model.read_tokens(texts) if texts else {}
        bags = list(readable.values())
        if texts is not None and not bags:
            raise ValueError(
                f"none of the {len(texts)} texts has a token that the teacher "
                "knows. To distill without texts, pass None."
            )
        tokens = model.embed_tokens()
        targets = model.embed_texts(list(readable)) if bags else tokens[:0]
        if dim > tokens.shape[1]:
            warnings.warn(
                f"the teacher's embeddings have only {tokens.shape[1]} "
                f"dimensions, so the student's do too, and not {dim}.",
                stacklevel=2,
            )
        frequencies = _token_frequencies(model.tokenizer, bags)[: len(tokens)]
        rows = _fit_embeddings(tokens, frequencies, bags, targets, dim)
        # Tokens that the teacher has no embedding for get zeros.
        rows = F.pad(rows, (0, 0, 0, model.tokenizer.size - len(rows)))
        return StaticEncoder(rows, model.tokenizer)


def _fit_embeddings(
    tokens: Tensor,  # [V, E], the teacher's embedding of each token
    frequencies: Tensor,  # [V]
    bags: list[Tensor],  # the token IDs of each of N texts
    targets: Tensor,  # [N, E], the teacher's embedding of each text
    dim: int,
) -> Tensor:
    """Compute the student's embedding matrix, ``[V, dim]``."""
    centred = tokens - tokens.mean(dim=0)
    weights = SMOOTHING / (SMOOTHING + frequencies)
    # A few texts give poor estimates of the mean and the principal axes. So
    # shrink the mean towards zero, and add a sample of the tokens to the PCA.
    targets = targets - targets.sum(dim=0) / (len(targets) + 100)
    sample = centred[:: 1 + len(centred) // 1000] if bags else centred
    axes = principal_axes(torch.cat([targets, sample]), dim)
    if not bags:
        return weights[:, None] * centred @ axes
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        student = _Student(centred, weights, axes)
        _train(student, bags, targets @ axes)
    with torch.no_grad():
        batches = torch.arange(len(tokens)).split(8192)
        return torch.cat([student(ids) for ids in batches])


class _Student(nn.Module):
    """The teacher's token embeddings, weighted and projected, plus residuals.

    All tokens share the projection and the gate that corrects their weights,
    so training also improves the tokens that occur in no text.
    """

    def __init__(self, centred: Tensor, weights: Tensor, axes: Tensor) -> None:
        super().__init__()
        self.centred, self.weights = centred, weights[:, None]
        self.spread = 2 * centred.std()
        self.axes = nn.Parameter(axes.clone())
        last = nn.Linear(64, 1, bias=False)
        nn.init.zeros_(last.weight)
        self.gate = nn.Sequential(nn.Linear(len(axes), 64), nn.GELU(), last)
        self.residual = nn.Parameter(torch.zeros(len(centred), axes.shape[1]))
        self.float()

    def forward(self, ids: Tensor) -> Tensor:
        rows = self.centred[ids]
        gate: Tensor = self.gate(rows / self.spread).exp()
        residual = F.embedding(ids, self.residual, sparse=True)
        return gate * self.weights[ids] * rows @ self.axes + residual


def _train(student: _Student, bags: list[Tensor], targets: Tensor) -> None:
    optimizers = [
        torch.optim.SparseAdam([student.residual], 1e-3),
        torch.optim.Adam([student.axes], 1e-3),
        torch.optim.Adam(student.gate.parameters(), 3e-3),
    ]
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(bags)).split(BATCH_SIZE):
            some = [bags[n] for n in batch.tolist()]
            lengths = torch.tensor([len(bag) for bag in some])
            ids, places = torch.cat(some).unique(return_inverse=True)
            offsets = lengths.cumsum(dim=0) - lengths
            means = F.embedding_bag(places, student(ids), offsets)
            (-F.cosine_similarity(means, targets[batch]).mean()).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()


def _token_frequencies(
    tokenizer: BatchTokenizer, bags: list[Tensor]
) -> Tensor:
    """Estimate each token's frequency from the texts and from Zipf's law.

    Tokenizers list common tokens first, so a token's ID stands for its rank.
    """
    tokens = vocabulary(tokenizer.spec)
    ranked = [
        n for token, n in tokens.items() if not _UNRANKED.fullmatch(token)
    ]
    is_ranked = torch.zeros(tokenizer.size, dtype=torch.bool)
    is_ranked[ranked] = True
    zipf = is_ranked / (is_ranked.cumsum(dim=0) + 1.0)
    counts = PRIOR * zipf / zipf.sum()
    if bags:
        counts += torch.cat(bags).bincount(minlength=tokenizer.size)
    return (counts / counts.sum()).float()
