"""The tokens that name the rows of an embedding matrix."""

import math
import warnings
from dataclasses import dataclass, field

from embedlib._tokenizer_json import TokenizerJson
from embedlib.checkpoints.spelling import is_word, speller


@dataclass
class Tokens:
    """Tokens by ID.

    Attributes:
        added: The IDs of tokens that were added whole, and whether each is
            special, which is to say not text.
        spec: The content of ``tokenizer.json``, if there is one.
        is_partial: Whether a file was skipped because the Hub was down.
    """

    by_id: dict[int, str]
    added: dict[int, bool] = field(default_factory=dict)
    spec: TokenizerJson = field(default_factory=dict)
    is_partial: bool = False

    def add(self, token_id: int, token: str, special: bool) -> None:
        """Record an added token. The first one with an ID keeps it."""
        if token_id not in self.added:
            self.by_id[token_id] = token
            self.added[token_id] = special

    @property
    def size(self) -> int:
        """The largest ID, plus one."""
        return max(self.by_id, default=-1) + 1

    @property
    def min_rows(self) -> int:
        """The number of rows that the tokens need, apart from special ones."""
        text = (row for row in self.by_id if not self.added.get(row))
        return max(text, default=-1) + 1

    def fit(self, rows: int, model: str) -> None:
        """Check the tokens against a matrix, and drop special ones past it."""
        past = [row for row in self.by_id if row >= rows]
        count = len(self.by_id) - len(past)
        if not count or self.min_rows > rows or not is_padded(count, rows):
            ids = self.size if self.min_rows > rows else count
            raise ValueError(
                f"the tokenizer of {model} has {ids} IDs, but the model has "
                f"{rows} embeddings. Is the tokenizer cut short, or another "
                "model's? Save the right one beside the model, with "
                "tokenizer.save_pretrained(folder)."
            )
        if past:
            dropped = [self.by_id.pop(row) for row in past]
            warnings.warn(
                f"the special tokens {dropped} have no embedding in {model}, "
                "and are left out.",
                stacklevel=3,
            )

    def names(self) -> list[str]:
        """Return a distinct name for each row, so that rows stay token IDs."""
        last = {token: row for row, token in sorted(self.by_id.items())}
        names = [f"<no token {row}>" for row in range(self.size)]
        for row, token in self.by_id.items():
            names[row] = token if last[token] == row else f"<{token} {row}>"
        if twice := [t for row, t in self.by_id.items() if last[t] != row]:
            warnings.warn(
                f"the vocabulary lists {twice[:5]} more than once. As in the "
                "tokenizer, the last row has the name; an earlier one is "
                "called '<token row>'.",
                stacklevel=3,
            )
        return names

    def whole_words(self) -> dict[str, int]:
        """Map each token that is a word, in its plain spelling, to its ID."""
        spell = speller(self.spec, self.by_id.values())
        words: dict[str, int] = {}
        for row, token in sorted(self.by_id.items()):
            word = token.strip() if row in self.added else spell(token)
            if is_word(word) and not self.added.get(row):
                words[word] = row  # the later ID wins, as in a tokenizer
        return dict(sorted(words.items(), key=lambda pair: pair[1]))


def is_padded(tokens: int, rows: int) -> bool:
    """Return whether padding explains a matrix's rows beyond its tokens.

    Models keep a few spare rows, or round their number up to a multiple of a
    power of two, or of 1,000.
    """
    spare = rows - tokens
    step = max(math.gcd(rows, 2**20), math.gcd(rows, 1000))
    return 0 <= spare <= max(128, rows // 20) or 0 < spare < min(step, tokens)
