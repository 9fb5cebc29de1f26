"""Run a Transformer on many texts without spending its time on padding."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Text = TypeVar("Text")
Result = TypeVar("Result")


def by_length(
    function: Callable[[list[Text]], Iterable[Result]],
    texts: Sequence[Text],
    tokenizer: Any,
    tokens: int = 600,
) -> list[Result]:
    """Call a function on batches of texts that have similar numbers of tokens.

    sentence-transformers sorts texts by their characters, and so a quarter of
    its batches can be padding. Short texts also need larger batches than long
    ones to keep a processor busy, so we measure a batch in tokens.

    Args:
        function: Takes a list of texts, and gives one result for each.
        texts: Strings, or pairs of strings.
        tokenizer: The model's tokenizer, from transformers.
        tokens: The most tokens in a padded batch, unless one text has more.

    Returns:
        The results, in the order of the texts.
    """
    lengths = list(map(len, tokenizer(list(texts))["input_ids"]))
    order = sorted(range(len(texts)), key=lengths.__getitem__, reverse=True)
    results: dict[int, Result] = {}
    while order:
        size = max(tokens // max(lengths[order[0]], 1), 1)
        batch, order = order[:size], order[size:]
        found = function([texts[n] for n in batch])
        results.update(zip(batch, found, strict=True))
    return [results[n] for n in range(len(texts))]
