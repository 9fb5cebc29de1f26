"""Run a sentence-transformers model on single tokens and on texts."""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from embedlib._devices import eval_mode
from embedlib._progress import progress_bar
from embedlib._tokenizer_json import from_tokenizer
from embedlib.texts.extra import import_extra
from embedlib.texts.tokenizing import BatchTokenizer
from embedlib.vectors.search import unit_rows

BATCH_SIZE = 512


class Teacher:
    """A model whose embeddings are normalized, float32 and on the CPU.

    Attributes:
        tokenizer: The model's tokenizer, as the student uses it.
        vocab_size: How many token IDs the model has an embedding for. Some
            tokenizers have more, such as a placeholder for an image.
    """

    def __init__(self, model: Any) -> None:
        kind = import_extra("sentence_transformers").SentenceTransformer
        if isinstance(model, str | os.PathLike):
            model = kind(os.path.expanduser(model))
        if not isinstance(model, kind):
            raise TypeError(
                "teacher must be a name, a folder or a SentenceTransformer, "
                f"got {type(model).__name__}."
            )
        if not hasattr(getattr(model, "tokenizer", None), "backend_tokenizer"):
            raise ValueError(
                f"the teacher starts with {type(model[0]).__name__}, not a "
                "Transformer with a tokenizer.json. If it is a static model "
                "already, open it with load_static_encoder()."
            )
        self.model = model
        self.tokenizer = BatchTokenizer(from_tokenizer(model.tokenizer))
        config = model.transformers_model.config.get_text_config()
        self.vocab_size: int = min(self.tokenizer.size, config.vocab_size)
        self._placeholder, self._position = self._find_placeholder()

    def read_tokens(self, texts: list[str]) -> dict[str, Tensor]:
        """Map each text to the known tokens that the model reads of it.

        The student must not learn from tokens that the model truncates. Texts
        with no such token, or that the model cannot encode, are left out.
        """
        tokenizer = BatchTokenizer(self.tokenizer.spec, skip_unknown=False)
        overhead = self._input_length(self._placeholder) - 1
        room = self.model.max_seq_length - overhead
        is_left = self.model.tokenizer.truncation_side == "left"
        bags = {}
        for text in texts:
            ids = tokenizer([text])[0].tolist()
            ids = ids[-room:] if is_left else ids[:room]
            ids = [n for n in ids if n != self.tokenizer.skipped_id]
            if ids and max(ids) < self.vocab_size:
                bags[text] = torch.tensor(ids)
        return bags

    def embed_tokens(self) -> Tensor:
        """Embed each known token as if it were a whole text: ``[V, D]``."""
        to_device = import_extra("sentence_transformers.util").batch_to_device

        def embed(ids: Tensor) -> Any:
            batch = self._preprocess([self._placeholder] * len(ids))
            batch["input_ids"].view(len(ids), -1)[:, self._position] = ids
            output = self.model(to_device(batch, self.model.device))
            return output["sentence_embedding"]

        return self._in_batches(embed, torch.arange(self.vocab_size), "tokens")

    def embed_texts(self, texts: list[str]) -> Tensor:
        """Return ``[N, D]``. Batches are sorted by length, to save padding."""

        def embed(indices: Tensor) -> Any:
            batch = [texts[n] for n in indices.tolist()]
            return self.model.encode(
                batch, convert_to_tensor=True, show_progress_bar=False
            )

        order = torch.tensor([*map(len, texts)]).argsort(stable=True)
        return self._in_batches(embed, order, "texts")[order.argsort()]

    @torch.no_grad()
    def _in_batches(
        self, embed: Callable[[Tensor], Any], indices: Tensor, label: str
    ) -> Tensor:
        parts = []
        bar = progress_bar(True, label, total=len(indices))
        with bar, eval_mode(self.model):
            for batch in indices.split(BATCH_SIZE):
                parts.append(embed(batch).cpu())
                bar.update(len(batch))
        rows = torch.cat(parts)[:, : self.model.truncate_dim]
        return unit_rows(rows.float())

    def _find_placeholder(self) -> tuple[str, int]:
        """Find a word of one token, and its position in the model's input.

        The model surrounds a text with special tokens, a prompt or a chat
        template. Where the inputs for two words differ is where the text goes.
        """
        sample = range(0, self.vocab_size, 1 + self.vocab_size // 500)
        texts = self.model.tokenizer.batch_decode([[n] for n in sample])
        words = [text.strip() for text in texts if text.strip().isalnum()]
        words.sort(key=self._input_length)
        for word in words[1:]:
            if self._input_length(word) > self._input_length(words[0]):
                break
            a, b = self._preprocess([words[0], word])["input_ids"].view(2, -1)
            if len(positions := (a != b).nonzero()) == 1:
                return words[0], int(positions)
        raise ValueError(
            "no two words give the teacher inputs that differ in one token. "
            "Check that max_seq_length leaves room for a text after its "
            "prompt or chat template."
        )

    def _preprocess(self, texts: list[str]) -> Any:
        """Make the model's input, as its own ``encode`` does."""
        prompt = self.model.prompts.get(self.model.default_prompt_name)
        return self.model.preprocess(texts, prompt=prompt)

    def _input_length(self, text: str) -> int:
        """Count the tokens of the model's input for a text, without pads."""
        batch = self._preprocess([text])
        everything = torch.ones_like(batch["input_ids"])
        return int(batch.get("attention_mask", everything).sum())
