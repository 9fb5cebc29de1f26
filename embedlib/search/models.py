"""Give both kinds of encoder the one interface that an index needs."""

import math
import os
from functools import cached_property
from typing import Any, Literal

import torch
from torch import Tensor

from embedlib._devices import eval_mode, plain_torch
from embedlib._tokenizer_json import from_tokenizer
from embedlib.texts.encoder import StaticEncoder, load_static_encoder
from embedlib.texts.extra import import_extra
from embedlib.texts.tokenizing import BatchTokenizer

Side = Literal["query", "document"]
# The names under which sentence-transformers looks for each side's prompt.
_PROMPT_NAMES = {
    "query": ["query"],
    "document": ["document", "passage", "corpus"],
}


class TextModel:
    """An encoder, with the prefix that it puts before each kind of text."""

    def __init__(self, encoder: Any, prefixes: dict[Side, str | None]) -> None:
        is_named = isinstance(encoder, str | os.PathLike)
        self.encoder = _load(encoder) if is_named else encoder
        self._is_static = isinstance(self.encoder, StaticEncoder)
        if not self._is_static:
            _require_sentence_transformer(self.encoder)
        self.name = str(encoder) if is_named else self._describe()
        self.prefixes = {
            side: self._own_prefix(side) if prefix is None else prefix
            for side, prefix in prefixes.items()
        }
        for side, prefix in self.prefixes.items():
            if not isinstance(prefix, str):
                raise TypeError(
                    f"{side}_prefix must be a string, got {prefix!r}."
                )

    def embed(self, texts: list[str], side: Side) -> Tensor:
        """Return ``[N, D]`` float32 embeddings, to compare by dot product.

        They have length 1, unless the model was trained to use their length.
        """
        prefix = self.prefixes[side]
        if self._is_static:
            rows: Tensor = self.encoder.encode(texts, prompt=prefix)
        else:
            encode = getattr(self.encoder, f"encode_{side}")
            with eval_mode(self.encoder), plain_torch(self.encoder.device):
                rows = encode(
                    texts,
                    prompt=prefix,
                    convert_to_tensor=True,
                    show_progress_bar=False,
                )
            rows = rows.float().cpu()
            if self.encoder.similarity_fn_name == "cosine":
                rows = torch.nn.functional.normalize(rows)
        if not rows.isfinite().all():
            raise ValueError(
                f"{self.name} gave an embedding that is not finite. If it is "
                "in float16, try bfloat16 or float32."
            )
        return rows

    def token_starts(self, text: str) -> list[int]:
        """Return the character at which each token of a text starts."""
        return self._tokenizer.token_starts(text)

    def max_tokens(self, side: Side) -> float:
        """Count the tokens of a text that are read, or return infinity."""
        if self._is_static:
            limit = self.encoder.max_length or math.inf
        elif _starts_static(self.encoder):
            truncation = self.encoder.tokenizer.truncation or {}
            limit = truncation.get("max_length", math.inf)
        else:
            limit = self.encoder.max_seq_length - self._special_tokens
        prefix = self.prefixes[side]
        if prefix:  # joining it to a text may add tokens, so leave two spare
            limit -= len(self.token_starts(prefix)) + 2
        return float(limit)

    def max_characters(self, side: Side) -> int | None:
        """Count the characters that are read, if the encoder limits them."""
        limit = self._tokenizer.max_characters
        return limit and limit - len(self.prefixes[side])

    @cached_property
    def _tokenizer(self) -> BatchTokenizer:
        if self._is_static:
            tokenizer: BatchTokenizer = self.encoder._tokenizer
            return tokenizer
        return BatchTokenizer(from_tokenizer(self.encoder.tokenizer))

    @cached_property
    def _special_tokens(self) -> int:
        """Count the tokens, such as [CLS], that the model adds to a text."""
        batch = self.encoder.preprocess(["a"], prompt="")
        return int(batch["input_ids"].numel()) - len(self.token_starts("a"))

    def _own_prefix(self, side: Side) -> str:
        names = [*_PROMPT_NAMES[side], self.encoder.default_prompt_name]
        return next(filter(None, map(self.encoder.prompts.get, names)), "")

    def _describe(self) -> str:
        card = getattr(self.encoder, "model_card_data", None)
        origin = getattr(card, "base_model", None)
        return str(origin or f"a {type(self.encoder).__name__}")


def _load(name: str | os.PathLike[str]) -> Any:
    library = import_extra("sentence_transformers", "search")
    model = library.SentenceTransformer(os.path.expanduser(name))
    # sentence-transformers ignores some of model2vec's settings.
    return load_static_encoder(name) if _starts_static(model) else model


def _starts_static(model: Any) -> bool:
    return type(model[0]).__name__ == "StaticEmbedding"


def _require_sentence_transformer(model: Any) -> None:
    library = import_extra("sentence_transformers", "search")
    if not isinstance(model, library.SentenceTransformer):
        raise TypeError(
            "encoder must be a name, a folder, a SentenceTransformer or a "
            f"StaticEncoder, got {type(model).__name__}."
        )
    if model.similarity_fn_name not in ("cosine", "dot"):
        raise ValueError(
            f"this model compares embeddings by {model.similarity_fn_name} "
            "distance, but an index uses the cosine or the dot product. If "
            "that suits the model, set its similarity_fn_name to 'cosine'."
        )
