"""Recognize an encoder by the embeddings that it gives to fixed texts.

A name cannot do that: a model keeps its name when it is fine-tuned, and an
encoder that was trained in memory has none.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from embedlib.search.models import Side, TextModel

# The first is embedded again with every batch, to notice a changed encoder. It
# is short, so that it costs little and a prefix changes its embedding greatly.
PROBES = [
    "What is the time?",
    "The committee met on Tuesday to discuss next year's budget of $4,500.",
    "A small dog ran across the wet grass and barked at the children.",
    "def mean(x): return sum(x) / len(x)  # error 404",
    "明日の会議は東京で午後三時に始まります。",
    "我们昨天在图书馆看了很多书。",
]
# The largest distance from a stored embedding, as a share of its length.
# Running a model in bfloat16 moves its embeddings by about 0.01.
TOLERANCE = 0.04


@dataclass(frozen=True)
class Fingerprint:
    """What an index stores about its encoder."""

    name: str
    prefixes: dict[Side, str]
    probes: list[str]
    embeddings: dict[Side, list[list[float]]]

    @classmethod
    def of(cls, model: TextModel) -> "Fingerprint":
        embeddings = {s: model.embed(PROBES, s) for s in model.prefixes}
        if not all(rows.any() for rows in embeddings.values()):
            raise ValueError(
                "the encoder knows no token of the probe texts, so an index "
                "could not tell it from another encoder."
            )
        lists = {side: rows.tolist() for side, rows in embeddings.items()}
        return cls(model.name, model.prefixes, PROBES, lists)

    @property
    def dimensions(self) -> int:
        return len(self.embeddings["document"][0])

    def require_match(self, model: TextModel) -> None:
        """Refuse a model that does not reproduce every stored embedding."""
        for side in self.embeddings:
            self._compare(model, side, model.embed(self.probes, side))

    def embed(self, model: TextModel, texts: list[str], side: Side) -> Tensor:
        """Embed texts, and refuse a model that has changed since opening."""
        rows = model.embed([self.probes[0], *texts], side)
        self._compare(model, side, rows[:1])
        return rows[1:]

    def _compare(self, model: TextModel, side: Side, found: Tensor) -> None:
        stored = found.new_tensor(self.embeddings[side][: len(found)])
        if stored.shape == found.shape:
            distances = torch.linalg.vector_norm(found - stored, dim=1)
            if (distances <= TOLERANCE * stored.norm(dim=1)).all():
                return
        raise ValueError(
            f"this encoder gives other {side} embeddings than the one that "
            "made the index, so a search would be meaningless.\n"
            f"The index's: {_describe(self.name, self.prefixes)}\n"
            f"This one: {_describe(model.name, model.prefixes)}\n"
            "Use the index's encoder and prefixes, with no further training. "
            "To change them, make a new index with "
            "TextIndex(folder, None).reencoded(new_folder, encoder)."
        )


def _describe(name: str, prefixes: dict[Side, str]) -> str:
    given = [f"{side}_prefix={p!r}" for side, p in prefixes.items() if p]
    return f"{name}, with {' and '.join(given) or 'no prefixes'}"
