"""The checks and typical slips of the chapter ``shared_spaces``."""

import zlib
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from embedlib.course.exercises.judge import (
    Attempt,
    Slip,
    compare,
    exercise,
    screen,
)
from embedlib.vectors.geometry import procrustes


@exercise(
    Slip("F.normalize(prompts.mean(dim=1))", "prompts.mean(dim=1)", "length"),
    Slip("prompts.mean(dim=1)", "prompts[:, 0]", "all of"),
)
def zero_shot(attempt: Attempt) -> None:
    pictures = F.normalize(torch.randn(30, 4))
    prompts = F.normalize(torch.randn(5, 3, 4), dim=2)
    cosines = pictures @ F.normalize(prompts.sum(1)).T
    each = torch.einsum("nd,ckd->nck", pictures, prompts)
    compare(
        attempt(pictures, prompts),
        cosines.argmax(1),
        {
            "scale each class's mean to length 1.": each.mean(2).argmax(1),
            "return class numbers, not cosines.": cosines.amax(1),
            "use all of a class's captions.": each[..., 0].argmax(1),
            "take the captions' mean, not the best.": each.amax(2).argmax(1),
        },
    )


@exercise(
    Slip("back[j] == i", "True", "both ways"),
    Slip("X @ U @ Vh @ Y.T", "X @ Y.T", "rotate X"),
    Slip("X @ U @ Vh @ Y.T", "X @ Vh.T @ U.T @ Y.T", "backwards"),
    Slip("U @ Vh", "torch.linalg.pinv(X[in_x]) @ Y[in_y]", "stretches"),
)
def grow_anchors(attempt: Attempt) -> None:
    X, order = F.normalize(torch.randn(60, 16)), torch.randperm(45)
    turn = torch.linalg.qr(torch.randn(16, 16)).Q
    # Some rows of X have no partner, and the partners are not exact.
    Y = F.normalize(X[order] @ turn + 0.02 * torch.randn(45, 16))
    anchors = X[order[:16]], Y[:16]
    W, any_map = procrustes(*anchors).float(), torch.linalg.solve(*anchors)

    def nearest(turned: Tensor, *, mutual: bool = True) -> Tensor:
        cosines = turned @ Y.T
        found = torch.stack([torch.arange(60), cosines.argmax(1)], dim=1)
        is_mutual = cosines.argmax(0)[found[:, 1]] == found[:, 0]
        return found[is_mutual] if mutual else found

    compare(
        attempt(X, Y, [(int(order[j]), j) for j in range(16)]),
        nearest(X @ W).tolist(),
        {
            "some rows have no partner. Ask both ways.": nearest(
                X @ W, mutual=False
            ),
            "that map stretches too, and so fits the anchors' noise. Fit a "
            "rotation.": nearest(X @ any_map),
            "rotate X before you compare.": nearest(X),
            "that rotation runs backwards, from Y to X.": nearest(X @ W.T),
            "put the row of X first.": nearest(X @ W).flip(1),
        },
    )


_SEARCH = "(found == torch.arange(50)).all()"


@exercise(
    Slip(_SEARCH, "torch.allclose(old, new)", "rejects"),
    Slip(_SEARCH, "(old @ old.T - new @ new.T).abs().max() < 0.1", "rotated"),
    Slip(_SEARCH, "(old * new).sum(dim=1).min() > 0.8", "lean"),
)
def index_may_stay(attempt: Attempt) -> None:
    def encoder(seed: int, lean: float = 0) -> Callable[[list[str]], Tensor]:
        def vector(text: str) -> Tensor:
            own = torch.Generator().manual_seed(
                zlib.crc32(text.encode(), seed)
            )
            return torch.randn(64, generator=own) + lean

        return lambda texts: torch.stack([vector(text) for text in texts])

    old, other = encoder(0), encoder(1)
    W = torch.linalg.qr(torch.randn(64, 64)).Q
    screen(
        attempt,
        {
            "the same encoder": (old, old),
            "an encoder with longer vectors": (old, lambda t: 5 * old(t)),
            "an encoder whose index has rows of all lengths": (
                lambda t: old(t) * other(t)[:, :1].mul(2).exp(),
                old,
            ),
            "an encoder that differs a little": (
                old,
                lambda t: old(t) + other(t) / 30,
            ),
        },
        {
            "an unrelated encoder": (old, other),
            "a rotated encoder": (old, lambda t: old(t) @ W),
            "an encoder with the same lean, in which no text finds itself": (
                encoder(0, lean=20),
                encoder(1, lean=20),
            ),
        },
    )
