"""Keep only the tokens that some texts need."""

import copy
from collections.abc import Iterable
from functools import partial
from typing import Any

from embedlib._checks import checked_strings
from embedlib._progress import progress_bar
from embedlib.vocabulary.chat import chat_texts
from embedlib.vocabulary.outputs import changed_output, wrong_output
from embedlib.vocabulary.pruning import needed_ids, prune_tokenizer
from embedlib.vocabulary.settings import (
    map_ids,
    named_ids,
    reconfigure,
    vocab_size,
)
from embedlib.vocabulary.tensors import (
    require_transformers,
    select_rows,
    token_tensors,
    unsupported,
)

TEXTS_AT_ONCE = 1000


def trim_vocabulary(
    model: Any, tokenizer: Any, texts: Iterable[str]
) -> tuple[Any, Any]:
    """Make a smaller model and tokenizer, with the tokens that texts use.

    The texts keep their tokens, under new IDs, and give the same hidden states
    and the same logits for the tokens that stay.

    Special and added tokens stay, as do those that the chat template writes
    and those that the config names. So do enough short ones to spell other
    text, in more pieces and with worse results. A character that is neither
    ASCII nor in the texts becomes the unknown token, unless the tokenizer can
    spell it in bytes.

    Args:
        model: A transformers model, which is not changed.
        tokenizer: Its WordPiece, BPE or Unigram tokenizer, which is not
            changed either.
        texts: Like those that the model will read, and those it will write.

    Returns:
        The copies of the model and the tokenizer.

    Raises:
        TypeError: The model or the tokenizer is not from transformers, or
            ``texts`` is not a list of strings.
        ValueError: There are no texts, or the result would be wrong.
    """
    require_transformers(tokenizer, "tokenizer", "PreTrainedTokenizerBase")
    texts = list(checked_strings(texts, "texts"))
    if not texts:
        raise ValueError("texts is empty, so no token would be kept.")
    tensors, size = token_tensors(model), vocab_size(model)
    if not hasattr(tokenizer, "backend_tokenizer"):
        kind = type(tokenizer).__name__
        raise unsupported(model, f"{kind} is not built on tokenizers")

    texts += list(chat_texts(tokenizer, texts))
    before = _encode(tokenizer, texts)
    used = {row for ids in before for row in ids} | _required_ids(model, size)
    kept = sorted(needed_ids(tokenizer, used))
    new_id = {row: n for n, row in enumerate(kept)}

    small_tokenizer = prune_tokenizer(tokenizer, new_id)
    names = tokenizer.get_vocab().items()
    wanted = {token: new_id[row] for token, row in names if row in new_id}
    if small_tokenizer.get_vocab() != wanted:
        raise unsupported(model, "its tokenizer assumes some tokens' IDs")
    after = _encode(small_tokenizer, texts)
    for text, old, new in zip(texts, before, after, strict=True):
        if [new_id[row] for row in old] != new:
            raise unsupported(model, f"{text!r:.60} would get other tokens")

    # Tokens that are past the end of the matrix stay past it.
    new_id = {row: n for row, n in new_id.items() if row < size}
    small = copy.deepcopy(model, select_rows(tensors, list(new_id)))
    renumber = partial(map_ids, function=lambda row: new_id.get(row, row))
    reconfigure(small, len(new_id), renumber)
    for ids in _samples(tokenizer, max(before, key=len), new_id):
        small_ids = [new_id[row] for row in ids]
        if name := changed_output(model, ids, small, small_ids, new_id):
            raise wrong_output(model, name)
    return small, small_tokenizer


def _required_ids(model: Any, size: int) -> set[int]:
    """Collect the IDs that the model's own code and settings refer to."""
    rows = set(named_ids(model))
    for module in model.modules():
        # Some models, such as RoBERTa, number positions from the pad's ID.
        # Keep every ID below it, so that the pad's ID does not change.
        is_layer = next(module.children(), None) is None
        if is_layer and getattr(module, "num_embeddings", None) != size:
            rows.update(range(getattr(module, "padding_idx", None) or 0))
    return {row for row in rows if 0 <= row < size}


def _samples(
    tokenizer: Any, text: list[int], new_id: dict[int, int]
) -> list[list[int]]:
    """Make two short sequences of kept IDs, on which to compare outputs.

    One is a text with its middle left out. The other has special tokens, and
    IDs from all over the vocabulary, between that text's first and last.
    """
    kept = list(new_id)
    spread = kept[:: -1 - len(kept) // 6]
    mixed = [*text[:1], *tokenizer.all_special_ids[:8], *spread, *text[-1:]]
    samples = text[:12] + text[12:][-4:], mixed
    return [[row for row in ids if row in new_id] for ids in samples]


def _encode(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    tokenizer = copy.deepcopy(tokenizer)  # calling it resets its truncation
    ids = []
    with progress_bar(True, "tokenizing", total=len(texts)) as bar:
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            batch = texts[start : start + TEXTS_AT_ONCE]
            ids += tokenizer(batch, verbose=False)["input_ids"]
            bar.update(len(batch))
    return ids
