"""TokenEmbedding against nn.Embedding: [32, 512] IDs in a matrix of 50,257 × 768."""

from functools import partial

import torch
from measure import race, versus
from torch import nn

from embedlib import TokenEmbedding

if __name__ == "__main__":
    torch.manual_seed(0)
    ids = torch.randint(1, 50_257, (32, 512))
    ids[:, 400:] = 0
    for case, pad, held in [("no pad", None, 0), ("pad", 0, 0), ("zero_padding", 0, 1)]:
        ours = TokenEmbedding(50_257, 768, padding_idx=pad, zero_padding=held != 0)
        ours.weight.data[0] = 0
        peer = nn.Embedding.from_pretrained(ours.weight.data.clone(), False, pad)
        ours.weight.data[0] = held
        (a, b), results = race(partial(ours, ids), partial(peer, ids), rounds=60)
        assert torch.equal(*results)
        print(f"{case}:", versus(a, b, "nn.Embedding"))
