"""Turn texts into the flat token IDs and offsets of ``embedding_bag``."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedlib._checks import checked_strings
from embedlib._tokenizer_json import (
    TokenizerJson,
    affixes,
    unknown_id,
    vocabulary,
)
from embedlib.texts.extra import import_extra

TEXTS_AT_ONCE = 4096
CHARACTERS_AT_ONCE = 2**20


class BatchTokenizer:
    """A tokenizer that adds no special tokens and no padding.

    Args:
        spec: The contents of its ``tokenizer.json``.
        max_length: How many tokens of a text count, or None for all.
        skip_unknown: Leave out the unknown token, after truncating.
        cut_characters: Truncate as model2vec does, which first keeps only as
            many characters as ``max_length`` tokens of median length have.
    """

    def __init__(
        self,
        spec: TokenizerJson,
        max_length: int | None = None,
        skip_unknown: bool = True,
        cut_characters: bool = False,
    ) -> None:
        self.spec = spec | {"padding": None, "truncation": None}
        self.max_length = max_length
        self.skip_unknown, self.cut_characters = skip_unknown, cut_characters
        text = json.dumps(self.spec)
        backend = import_extra("tokenizers").Tokenizer.from_str(text)
        # From version 1.0 of tokenizers on, only a compiled tokenizer encodes.
        is_compiled = not hasattr(backend, "compile")
        self._backend = backend if is_compiled else backend.compile()
        tokens = vocabulary(spec)
        self.size = max(tokens.values(), default=-1) + 1
        self.skipped_id = unknown_id(spec) if skip_unknown else None
        self._median_token_length = int(median(map(len, tokens)))
        self._fast_backend = None
        if _is_bert_tokenizer(spec):
            # This implementation gives the same IDs many times faster, but it
            # always leaves out the unknown token.
            fast = import_extra("model2vec_rs").Tokenizer
            self._fast_backend = fast.from_str(text)
            prefix, _ = affixes(spec)
            self._letter_counts = {
                n: len(token.removeprefix(prefix).replace(" ", ""))
                for token, n in tokens.items()
                if token.isascii()
            }

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self.max_length, self.skip_unknown, self.cut_characters
        return BatchTokenizer, (self.spec, *settings)

    @property
    def max_characters(self) -> int | None:
        """How many characters of a text count, or None for all."""
        if self.cut_characters and self.max_length:
            return self.max_length * self._median_token_length
        return None

    def token_starts(self, text: str) -> list[int]:
        """Return the character at which each token starts, with no limit."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        return [start for start, _ in encoding.offsets]

    def __call__(self, texts: list[str]) -> tuple[Tensor, Tensor]:
        """Return all token IDs ``[T]``, and where each text starts ``[N]``."""
        # Given a max_length, the fast backend always cuts characters too.
        cuts_alike = self.cut_characters or not self.max_length
        if self._fast_backend and self.skip_unknown and cuts_alike:
            ids, bounds = self._fast_backend.tokenize(texts, self.max_length)
        else:
            ids, bounds = self._tokenize(texts)
        return torch.from_numpy(ids).long(), torch.from_numpy(bounds[:-1])

    def _tokenize(self, texts: list[str]) -> tuple[Any, Any]:
        """Return the IDs, and the ``N + 1`` bounds of the texts, as arrays."""
        if limit := self.max_characters:
            texts = [text[:limit] for text in texts]
        lists = [ids[: self.max_length] for ids in self._all_ids(texts)]
        ids = np.fromiter(chain.from_iterable(lists), np.int64)
        bounds = np.cumsum([0, *map(len, lists)], dtype=np.int64)
        is_skipped = ids == self.skipped_id
        bounds -= np.flatnonzero(is_skipped).searchsorted(bounds)
        return ids[~is_skipped], bounds

    def _all_ids(self, texts: list[str]) -> list[list[int]]:
        """Return each text's IDs, with the unknown token among them."""
        found = {}
        if self._fast_backend:
            flat, bounds = self._fast_backend.tokenize(texts)
            for n, (start, end) in enumerate(pairwise(bounds)):
                ids = flat[start:end].tolist()
                if self._covers_text(ids, texts[n]):
                    found[n] = ids
        rest = {n: text for n, text in enumerate(texts) if n not in found}
        backend = self._backend
        encode = getattr(backend, "encode_batch_fast", backend.encode_batch)
        encodings = encode(list(rest.values()), add_special_tokens=False)
        found.update(zip(rest, (each.ids for each in encodings), strict=True))
        return [found[n] for n in range(len(texts))]

    def _covers_text(self, ids: list[int], text: str) -> bool:
        """Whether the IDs cover every letter, so that no token was left out.

        Only ASCII can be counted, because normalizing lengthens other text.
        """
        letters = len(text) - sum(map(text.count, " \t\r\n"))
        counts = (self._letter_counts.get(n, 0) for n in ids)
        return text.isascii() and sum(counts) == letters


Splitter = BatchTokenizer  # its name inside encoders that were saved whole


def validate_texts(texts: Iterable[str]) -> Iterator[str]:
    """Yield each text, or raise at the first that cannot be tokenized."""
    for index, text in enumerate(checked_strings(texts, "texts")):
        try:
            text.isascii() or text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(
                f"text {index} has a lone surrogate at character "
                f"{error.start}. Read its file again, with the right encoding."
            ) from None
        yield text


def batch_texts(texts: Iterable[str]) -> Iterator[list[str]]:
    """Group texts into batches of a bounded count and total length."""
    batch: list[str] = []
    characters = 0
    for text in texts:
        batch.append(text)
        characters += len(text)
        if len(batch) == TEXTS_AT_ONCE or characters >= CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _is_bert_tokenizer(spec: TokenizerJson) -> bool:
    stages = ("normalizer", "pre_tokenizer", "model")
    kinds = [(spec.get(stage) or {}).get("type") for stage in stages]
    return kinds == ["BertNormalizer", "BertPreTokenizer", "WordPiece"]
