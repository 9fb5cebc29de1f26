"""A two-way map between tokens and their IDs."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self

from torch import Tensor

from embedlib._checks import checked_strings, require_items
from embedlib._pickles import restore_vocab


class Vocab:
    """A vocabulary: the tokens, in the order of their IDs.

    Args:
        tokens: Distinct strings, the first with ID 0; or a tokenizer's map
            from token to ID.
        pad: The padding token. Put first unless ``tokens`` holds it.
        unknown: The token that :meth:`encode` gives for any it lacks. Put
            after the pad unless ``tokens`` holds it.

    Attributes:
        tokens: The tokens, by ID: a new list each time that it is read.
        padding_idx: The pad's ID, or None.
        unknown_idx: The unknown token's ID, or None.
        counts: How often :meth:`from_corpus` saw each token that it kept.

    Raises:
        TypeError: ``tokens`` is a string or a set, or holds other than
            strings.
        ValueError: A token is repeated.

    Example:
        >>> vocab = Vocab(["cat", "sat"], pad="<pad>", unknown="<unk>")
        >>> vocab.encode(["cat", "purred"])
        [2, 1]
        >>> vocab.decode([2, 3, 0])
        ['cat', 'sat', '<pad>']
    """

    def __init__(
        self,
        tokens: Iterable[str] | Mapping[str, int],
        *,
        pad: str | None = None,
        unknown: str | None = None,
    ) -> None:
        given = tokens_by_id(tokens)
        special = dict.fromkeys(t for t in (pad, unknown) if t is not None)
        added = [token for token in special if token not in given]
        if added and isinstance(tokens, Mapping):
            raise ValueError(
                f"{added[0]!r} is not in the map, and adding it would move "
                "every ID."
            )
        self._tokens = added + given
        self._ids = _ids_by_token(self._tokens)
        self.padding_idx = None if pad is None else self._ids[pad]
        self.unknown_idx = None if unknown is None else self._ids[unknown]
        self.counts: Counter[str] = Counter()

    @property
    def tokens(self) -> list[str]:
        return self._tokens.copy()

    @classmethod
    def from_corpus(
        cls,
        sentences: Iterable[Iterable[str]],
        *,
        min_count: int = 1,
        max_size: int | None = None,
        pad: str | None = "<pad>",
        unknown: str | None = "<unk>",
    ) -> Self:
        """Count tokens and keep the commonest, ties in the order first seen.

        Args:
            sentences: Lists of tokens, or a ``Counter`` for each sentence.
            min_count: Leave out tokens seen fewer times than this.
            max_size: The most tokens to keep, special ones included.
            pad: The padding token, or None for none.
            unknown: The unknown token, or None for none.

        Example:
            >>> Vocab.from_corpus([["a", "b"], ["b"]]).tokens
            ['<pad>', '<unk>', 'b', 'a']
        """
        counts: Counter[str] = Counter()
        require_items(sentences, "sentences")
        for sentence in sentences:
            if not isinstance(sentence, Counter):  # a bag of words
                require_items(sentence, "each sentence")
            counts.update(sentence)
        special = {pad, unknown} - {None}
        if max_size is not None and max_size < len(special):
            raise ValueError(
                f"max_size={max_size} leaves no room for the "
                f"{len(special)} special tokens."
            )
        common = [
            token
            for token, count in counts.most_common()
            if count >= min_count and token not in special
        ]
        room = None if max_size is None else max_size - len(special)
        vocab = cls(common[:room], pad=pad, unknown=unknown)
        vocab.counts = Counter({t: counts[t] for t in vocab if t in counts})
        return vocab

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Each token's ID, or else the unknown token's, or a ``KeyError``."""
        tokens = checked_strings(tokens, "tokens")
        if self.unknown_idx is None:
            return [self[token] for token in tokens]
        return [self._ids.get(token, self.unknown_idx) for token in tokens]

    def decode(self, ids: Iterable[int] | Tensor) -> list[str]:
        """The token of each ID, special ones included.

        Raises:
            IndexError: An ID has no token.
            TypeError: ``ids`` is a boolean mask, or holds other than integers.
        """
        require_items(ids, "ids")
        numbers = ids.tolist() if isinstance(ids, Tensor) else ids
        return [self._tokens[_checked_id(n, len(self))] for n in numbers]

    def __getitem__(self, token: str) -> int:
        """A token's own ID, or a ``KeyError`` with close spellings."""
        if not isinstance(token, str):
            raise TypeError(f"a token is a string, got {token!r:.60}.")
        if token not in self._ids:
            error = MissingToken(f"{token!r} is not in the vocabulary.")
            error.hint = partial(close_spellings, token, self._tokens)
            raise error
        return self._ids[token]

    def __contains__(self, token: object) -> bool:
        return token in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._tokens)

    def __len__(self) -> int:
        return len(self._tokens)

    __setstate__ = restore_vocab

    def __repr__(self) -> str:
        return f"Vocab({len(self):,} tokens)"


class MissingToken(KeyError):
    """A KeyError that searches for close spellings only when it is printed."""

    hint: Callable[[], list[str]] = list

    def __str__(self) -> str:
        message, close = str(self.args[0]), self.hint()
        return f"{message} Close spellings: {close}." if close else message


def _checked_id(number: Any, size: int) -> int:
    if hasattr(number, "tolist"):  # from NumPy or PyTorch
        number = number.tolist()
    if isinstance(number, bool) or not isinstance(number, int):
        raise TypeError(
            f"an ID must be an integer, got {number!r:.60}. Decode a batch "
            "one sequence at a time, and a boolean mask as its nonzero()."
        )
    if not 0 <= number < size:
        raise IndexError(
            f"ID {number} is outside a vocabulary of {size} tokens."
        )
    return number


def close_spellings(token: str, tokens: list[str]) -> list[str]:
    """Up to three tokens like this one, those that differ in case first."""
    folded = token.casefold()
    same = [other for other in tokens if other.casefold() == folded]
    # difflib is slow, and files list their common tokens first.
    close = difflib.get_close_matches(token, tokens[:100_000], cutoff=0.7)
    return list(dict.fromkeys(same + close))[:3]


def tokens_by_id(tokens: Iterable[str] | Mapping[str, int]) -> list[str]:
    """List tokens in the order given, or a map's in the order of its IDs."""
    if isinstance(tokens, set | frozenset):
        raise TypeError(
            "a set has another order in each process, so its IDs would "
            "change. Pass sorted(tokens)."
        )
    if not isinstance(tokens, Mapping):
        require_items(tokens, "tokens")
        return list(tokens)
    if sorted(tokens.values()) != list(range(len(tokens))):
        raise ValueError(
            f"a map of {len(tokens)} tokens must give each ID from 0 to "
            f"{len(tokens) - 1} once. To use only its keys, pass list(map)."
        )
    return sorted(tokens, key=tokens.__getitem__)


def _ids_by_token(tokens: list[str]) -> dict[str, int]:
    for kind in set(map(type, tokens)):
        if not issubclass(kind, str):
            raise TypeError(f"tokens must be strings, got {kind.__name__}.")
    ids = dict(zip(tokens, range(len(tokens)), strict=True))
    if len(ids) < len(tokens):
        for n, token in enumerate(tokens):
            if ids[token] != n:
                raise ValueError(
                    f"token {token!r} is repeated, at {n} and {ids[token]}."
                )
    return ids
