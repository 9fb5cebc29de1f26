"""``Vectors``: an embedding matrix with a token for each row."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from embedlib._checks import require_positive
from embedlib._devices import plain_torch
from embedlib.layers.token import TokenEmbedding
from embedlib.vectors.alignment import fit_rotation, known_pairs
from embedlib.vectors.formats.base import Contents
from embedlib.vectors.formats.saving import write_file
from embedlib.vectors.geometry import principal_axes
from embedlib.vectors.search import (
    Lengths,
    all_cosines,
    top_cosines,
    unit_rows,
)
from embedlib.vectors.subwords import Subwords
from embedlib.vectors.vocab import Vocab


class Vectors:
    """Tokens, each with a vector.

    ``len()``, ``in`` and iteration go over the tokens, and ``vectors["cat"]``
    is a copy of one row. Vectors from fastText also answer for a word that is
    not ``in`` them, from its character n-grams.

    Args:
        tokens: V distinct strings.
        weight: ``[V, D]``. Kept as float32, and not copied if it already is.

    Attributes:
        tokens: The tokens, by row. It is a new list each time, so take it
            once, outside any loop.
        weight: The embedding matrix, ``[V, D]`` float32.

    Raises:
        KeyError: A token that is asked for has no vector. The message offers
            close spellings.
        ValueError: A token is repeated, or the weight has another number of
            rows.

    Example:
        >>> pets = Vectors(["cat", "dog", "car"], [[1, 0], [4, 3], [0, 1]])
        >>> pets["dog"]
        tensor([4., 3.])
        >>> [(token, round(cos, 2)) for token, cos in pets.nearest("cat")]
        [('dog', 0.8), ('car', 0.0)]
    """

    _lengths: Lengths | None = None

    def __init__(
        self, tokens: Iterable[str], weight: Tensor | ArrayLike
    ) -> None:
        self._vocab = Vocab(tokens)
        self._subwords: Subwords | None = None
        self.weight = _as_tensor(weight).to(torch.float32)
        shape = list(self.weight.shape)
        if len(shape) != 2 or shape[0] != len(self) or not shape[1]:
            raise ValueError(
                f"{len(self)} tokens need a weight of shape [{len(self)}, D], "
                f"got {shape}."
            )

    @property
    def tokens(self) -> list[str]:
        return self._vocab.tokens

    def nearest(
        self, query: str | Tensor | ArrayLike, k: int = 10
    ) -> list[tuple[str, float]]:
        """The ``k`` tokens of highest cosine, with their cosines, best first.

        Args:
            query: A token, which is left out of the result, or a vector.
            k: How many to return, if there are that many.
        """
        if isinstance(query, str):
            return self._nearest(self[query], k, {query})
        vector = _as_tensor(query)
        if vector.shape != self.weight.shape[1:]:
            raise ValueError(
                f"query must be a token or a vector of {self.weight.shape[1]} "
                f"values, got shape {list(vector.shape)}. For many queries, "
                "use search()."
            )
        return self._nearest(vector, k, set())

    def analogy(
        self, a: str, b: str, c: str, k: int = 10
    ) -> list[tuple[str, float]]:
        """Answer "``a`` is to ``b`` as ``c`` is to what?", as :meth:`nearest`.

        The three are scaled to length 1 and left out of the result.
        """
        va, vb, vc = unit_rows(torch.stack([self[a], self[b], self[c]]))
        return self._nearest(vb - va + vc, k, {a, b, c})

    def search(
        self, queries: Tensor | ArrayLike, k: int = 10
    ) -> tuple[Tensor, Tensor]:
        """Find the exact ``k`` nearest rows of many vectors at once.

        Memory does not grow with N × V. A zero vector has cosine 0 with all.

        Args:
            queries: ``[N, D]``.
            k: How many rows for each; more than V returns all.

        Returns:
            Cosines and row numbers, each ``[N, k]``, best first.

        Raises:
            ValueError: The queries have another dimension, or a vector is not
                finite.
        """
        require_positive(k=k)
        batch = _as_tensor(queries).to(self.weight)
        if batch.shape[1:] != self.weight.shape[1:]:
            raise ValueError(
                f"queries must be [N, {self.weight.shape[1]}], got "
                f"{list(batch.shape)}."
            )
        with plain_torch(batch.device):
            if len(batch) != 1 or batch.dtype != torch.float32:
                return top_cosines(batch, self.weight, k)
            cosines, self._lengths = all_cosines(
                batch[0], self.weight, self._lengths
            )
        best = cosines[None].topk(min(k, len(cosines)))
        return best.values.clamp(-1, 1), best.indices

    def centered(self) -> "Vectors":
        """A copy with the mean vector subtracted from every vector."""
        mean = self.weight.mean(dim=0)
        return self._transformed(lambda rows: rows - mean)

    def without_top_components(self, count: int) -> "Vectors":
        """A centred copy without the ``count`` directions of most variance.

        This is "all-but-the-top" (Mu and Viswanath, 2018).
        """
        dim = self.weight.shape[1]
        if not 0 <= count < dim:
            raise ValueError(
                f"count must be from 0 to {dim - 1}, got {count}."
            )
        centered = self.centered()
        top = principal_axes(centered.weight, count)  # [D, count]
        return centered._transformed(lambda rows: rows - rows @ top @ top.T)

    def aligned_to(
        self,
        other: "Vectors",
        pairs: Iterable[tuple[str, str]] | Mapping[str, str] | None = None,
    ) -> "Vectors":
        """Make a copy that is rotated into the space of ``other``.

        Embeddings that were trained apart have unrelated axes. This finds the
        orthogonal matrix that brings paired vectors closest in squared
        distance (orthogonal Procrustes). Lengths and cosines within the copy
        are unchanged.

        Centre both sides first, as in the example, and search the centred
        target. The embeddings of one model, above all of a sentence encoder,
        share an offset that a rotation cannot remove. For two encoders, use
        texts as the tokens, and include your queries among the source's.

        Args:
            other: Vectors of the same dimension, D.
            pairs: Tokens of these vectors, each with its match in ``other``,
                as in a dictionary. By default, the tokens that both have. At
                least D pairs are needed, and more are better. A warning
                counts the pairs that lack a vector.

        Raises:
            ValueError: The dimensions differ; the pairs are too few or too
                alike to determine a rotation; or the vectors need centring.

        Example:
            >>> source = Vectors(["a", "b", "c"], [[9, 8], [8, 9], [7, 7]])
            >>> target = Vectors(["a", "b", "c"], [[0, 1], [1, 0], [-1, -1]])
            >>> target = target.centered()
            >>> aligned = source.centered().aligned_to(target)
            >>> target.nearest(aligned["c"], 1)[0][0]
            'c'
        """
        if pairs is None:
            pairs = [(token, token) for token in self if token in other]
        left, right = known_pairs(pairs, self._vocab, other._vocab)
        with plain_torch(self.weight.device):
            rotation = fit_rotation(self.weight, other.weight, left, right)
        return self._transformed(lambda rows: rows @ rotation.to(rows))

    def to_embedding(
        self,
        vocab: Vocab | Iterable[str] | Mapping[str, int] | None = None,
        *,
        freeze: bool = True,
    ) -> TokenEmbedding:
        """Copy the vectors into a layer, in the order of your vocabulary.

        A warning reports the tokens that have no vector. Their embeddings, and
        the unknown token's, are drawn with each dimension's own mean and
        standard deviation. The padding token's is zero.

        Args:
            vocab: The tokens, by ID. By default these vectors' own.
            freeze: Keep the embeddings out of training.

        Raises:
            ValueError: No token has a vector, apart from the special ones.
        """
        if vocab is None:
            return TokenEmbedding.from_pretrained(self.weight.clone(), freeze)
        vocab = vocab if isinstance(vocab, Vocab) else Vocab(vocab)
        weight = self.weight.new_zeros(len(vocab), self.weight.shape[1])
        missing = []
        for row, token in enumerate(vocab):
            if row == vocab.padding_idx:
                continue
            # The n-grams of "<unk>" say nothing about what it stands for.
            use_ngrams = row != vocab.unknown_idx
            if (vector := self._find(token, use_ngrams)) is None:
                missing.append(row)
            else:
                weight[row] = vector
        names = vocab.decode(r for r in missing if r != vocab.unknown_idx)
        special = {vocab.padding_idx, vocab.unknown_idx} - {None}
        if names and len(names) == len(vocab) - len(special):
            raise ValueError(
                f"none of the {len(names)} tokens has a vector. They begin "
                f"with {names[:5]}, and the vectors' with {self.tokens[:5]}: "
                "check their case, and any mark for the start of a word."
            )
        if missing:
            std, mean = torch.std_mean(self.weight, dim=0, correction=0)
            noise = torch.randn(len(missing), len(mean)).to(weight)
            weight[missing] = mean + std * noise
        if names:
            warnings.warn(
                f"{len(names)} of {len(vocab)} tokens have no vector and got "
                f"random embeddings, such as {names[:5]}.",
                stacklevel=2,
            )
        return TokenEmbedding.from_pretrained(
            weight, freeze, vocab.padding_idx
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that :func:`load_vectors` gives back exactly.

        The suffix sets the format: ``.safetensors`` (any token, and fastText's
        n-grams), ``.txt`` or ``.vec`` (word2vec text), or ``.bin`` (word2vec
        binary). An existing file is replaced only once the new one is whole.
        A warning comes first if the format has no room for the n-grams.
        :doc:`/book/reference/formats` describes each format.

        Raises:
            VectorFileError: A value is not finite, or the format cannot hold a
                token.
            ValueError: The suffix names no format.
        """
        weight = self.weight.detach().to("cpu", torch.float32)
        if weight.dim() != 2 or len(weight) != len(self):
            raise ValueError(
                f"weight is now {list(weight.shape)}, which does not fit "
                f"{len(self)} tokens."
            )
        contents = Contents(self.tokens, weight, self._subwords)
        write_file(Path(path).expanduser(), contents)

    def __getitem__(self, token: str) -> Tensor:
        vector = self._find(token) if isinstance(token, str) else None
        if vector is None:  # let the vocabulary raise its error
            vector = self.weight[self._vocab[token]]
        return vector.clone()

    def __contains__(self, token: object) -> bool:
        return token in self._vocab

    def __iter__(self) -> Iterator[str]:
        return iter(self._vocab)

    def __len__(self) -> int:
        return len(self._vocab)

    def __repr__(self) -> str:
        dimensions = self.weight.shape[1]
        return f"Vectors({len(self):,} tokens, {dimensions} dimensions)"

    def _find(self, token: str, use_ngrams: bool = True) -> Tensor | None:
        if token in self._vocab:
            return self.weight[self._vocab[token]]
        if use_ngrams and self._subwords is not None:
            vector = self._subwords.unseen(token)
            return None if vector is None else vector.to(self.weight)
        return None

    def _nearest(
        self, vector: Tensor, k: int, left_out: set[str]
    ) -> list[tuple[str, float]]:
        require_positive(k=k)
        cosines, rows = self.search(vector[None], k + len(left_out))
        pairs = zip(
            self._vocab.decode(rows[0]), cosines[0].tolist(), strict=True
        )
        return [pair for pair in pairs if pair[0] not in left_out][:k]

    def _transformed(self, affine: Callable[[Tensor], Tensor]) -> "Vectors":
        """Apply an affine map to a copy of the words and of their n-grams.

        A word is a mean of n-grams, and an affine map preserves means.
        """
        subwords = self._subwords
        with plain_torch(self.weight.device):
            weight = affine(self.weight)
            if subwords is not None:
                ngrams = affine(subwords.weight.to(self.weight))
                subwords = replace(subwords, weight=ngrams)
        return with_subwords(Vectors(self.tokens, weight), subwords)


def with_subwords(vectors: Vectors, subwords: Subwords | None) -> Vectors:
    """Let ``vectors`` answer for unseen words."""
    vectors._subwords = subwords
    return vectors


def _as_tensor(values: Tensor | ArrayLike) -> Tensor:
    """Convert an array, a data frame or a list of tensors to one tensor."""
    if isinstance(values, list | tuple):
        if values and all(isinstance(row, Tensor) for row in values):
            values = torch.stack(list(values))
    elif not isinstance(values, Tensor):
        values = np.require(values, np.float32, ["C", "W", "E"])
    return torch.as_tensor(values).detach()
