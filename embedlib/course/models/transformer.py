"""A small Transformer, and its block, for the chapters' experiments."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Block(nn.Module):
    """Attention, then a small network on each token; both add to ``x``."""

    def __init__(
        self, width: int, heads: int, rotary: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.heads = heads
        self.rotary = rotary
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.per_token = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
        )

    def forward(self, x: Tensor, bias: Tensor | None, causal: bool) -> Tensor:
        qkv = self.qkv(self.norm(x)).unflatten(-1, (3, self.heads, -1))
        q, k, v = qkv.permute(2, 0, 3, 1, 4)  # each [B, H, S, D / H]
        if self.rotary is not None:
            q, k = self.rotary(q), self.rotary(k)
        mixed = F.scaled_dot_product_attention(q, k, v, bias, is_causal=causal)
        heard: Tensor = self.out(mixed.transpose(1, 2).flatten(2))
        change: Tensor = self.per_token(x + heard)
        return x + heard + change


class TinyTransformer(nn.Module):
    """Maps IDs ``[B, S]`` to vectors ``[B, S, D]``, with any position scheme.

    Args:
        inputs: Maps IDs to vectors, with absolute positions if any.
        width: D.
        heads: The number of attention heads.
        layers: The number of blocks.
        causal: Let a token see only itself and those before it.
        rotary: Turns the queries and keys of every block.
        bias: Gives ``[H, S, S]`` to add to every block's attention scores.
    """

    def __init__(
        self,
        inputs: nn.Module,
        width: int,
        *,
        heads: int = 4,
        layers: int = 1,
        causal: bool = True,
        rotary: nn.Module | None = None,
        bias: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.inputs = inputs
        self.causal = causal
        self.bias = bias
        self.blocks = nn.ModuleList(
            Block(width, heads, rotary) for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: Tensor) -> Tensor:
        x: Tensor = self.inputs(ids)
        bias = None
        if self.bias is not None:
            length = x.shape[1]
            bias = self.bias(length, length)[None]
            if self.causal:
                bias = bias + x.new_full((length, length), -torch.inf).triu(1)
        for block in self.blocks:
            # With the flag PyTorch skips masked keys, but it takes no bias.
            x = block(x, bias, causal=self.causal and bias is None)
        hidden: Tensor = self.norm(x)
        return hidden
