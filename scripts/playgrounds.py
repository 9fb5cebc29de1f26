"""Make the playgrounds' data from the models: ``python -m scripts.playgrounds``.

The files are committed, so that building the site needs no model. ``stored.js`` reads them.
"""

import json
import re

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor

from embedlib import distill, load_token_vectors
from embedlib.course import hub, matching
from scripts.chapters import BOOK, chapters

DATA = BOOK / "_static" / "data"
COLUMNS = 8  # of GPT-2's 768, beside each token
WORDS = 14_500  # as many as fit into 3 MB
SHIFTS = torch.tensor([0, 2, 4, 6], dtype=torch.uint8)


def packed(names: list[str], rows: Tensor) -> dict[str, Tensor]:
    """A table with two bits for each value, and each row's length kept apart.

    A column's four levels are a standard deviation apart, which suits a bell curve best.
    """
    unit = F.normalize(rows)
    steps, means = torch.std_mean(unit, dim=0)
    codes = ((unit - means) / steps + 1.5).round().clamp(0, 3).to(torch.uint8)
    return {
        "names": torch.tensor([*"\n".join(names).encode()], dtype=torch.uint8),
        "codes": (codes.unflatten(1, (-1, 4)) << SHIFTS).sum(dim=2, dtype=torch.uint8),
        "lowest": means - 1.5 * steps,
        "steps": steps,
        "lengths": rows.norm(dim=1),
    }


def unpacked(stored: dict[str, Tensor]) -> tuple[list[str], Tensor]:
    codes = (stored["codes"][..., None] >> SHIFTS).flatten(1) & 3
    rows = F.normalize(stored["lowest"] + stored["steps"] * codes) * stored["lengths"][:, None]
    return stored["names"].numpy().tobytes().decode().split("\n"), rows


def read(name: str) -> dict[str, Tensor]:
    return load_file(DATA / f"{name}.safetensors")


def gpt2_tokens() -> dict[str, Tensor]:
    """Each merge as two IDs. The token that merge ``n`` makes has the ID ``256 + n``."""
    model = json.loads(hub.tokenizer(hub.GPT2).backend_tokenizer.to_str())["model"]
    merges = [[model["vocab"][piece] for piece in pair] for pair in model["merges"]]
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of_id = sorted(range(256), key=lambda byte: byte not in printable)
    rows = hub.tensor(hub.GPT2, "wte.weight")[:, :COLUMNS]
    return {
        "bytes": torch.tensor(byte_of_id, dtype=torch.uint8),
        "merges": torch.tensor(merges).to(torch.uint16),
        "hundredths": (100 * rows).round().to(torch.int8),
    }


def gpt2_words() -> dict[str, Tensor]:
    """The words that were merged first, which are about the commonest."""
    table = load_token_vectors(hub.GPT2, whole_words=True)
    words = [word for word in table if word.isalpha() and word.isascii()][:WORDS]
    return packed(words, torch.stack([table[word] for word in words]))


def static_encoder() -> dict[str, Tensor]:
    """The student of the chapter on distillation, which has also read this book's sentences."""
    texts = [text for side in matching.training(1000) for text in side]
    for chapter in chapters().values():
        plain = re.sub(r"\]\(.*?\)|[\[*`#>]", "", chapter.prose.partition("\n## Exercises")[0])
        texts += re.split(r"(?<=[.?])\s+|\n\n", plain)
    rows = distill(hub.MINILM, texts).table.weight.detach()
    return packed(hub.tokenizer(hub.MINILM).convert_ids_to_tokens(range(len(rows))), rows)


if __name__ == "__main__":
    from_gpt2 = f"Computed from {hub.GPT2}, by OpenAI (MIT licence)."
    for make, credit in [
        (gpt2_tokens, from_gpt2),
        (gpt2_words, from_gpt2),
        (static_encoder, f"Distilled from {hub.MINILM} (Apache 2.0)."),
    ]:
        path = DATA / f"{make.__name__}.safetensors"
        save_file(make(), path, {"credit": credit})
        print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")
