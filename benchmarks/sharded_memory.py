"""Peak memory of a process: a tied matrix of 500,000 × 128, sharded over two or whole.

It covers making the table and one Adam step on 512 tokens, and leaves out imports.
"""

import os
from typing import Any

import torch
from measure import extra_memory
from torch.distributed.device_mesh import init_device_mesh

from embedlib import TiedHead, TokenEmbedding, shard_vocabulary
from embedlib.course.processes import launch


def step(rows: int, mesh: Any) -> float:
    table = TokenEmbedding(rows, 128, device="meta")
    if mesh.size() > 1:
        shard_vocabulary(table, mesh)
    table.to_empty(device="cpu")
    own = table.weight.to_local() if mesh.size() > 1 else table.weight
    for n, block in enumerate(own.detach().split(1000), mesh.get_rank() * len(own) // 1000):
        block.normal_(std=0.02, generator=torch.Generator().manual_seed(n))  # same either way
    ids, targets = torch.randint(rows, (2, 512), generator=torch.Generator().manual_seed(0))
    loss = TiedHead(table).loss(table(ids), targets)
    loss.backward()
    torch.optim.Adam(table.parameters()).step()
    return loss.item()


if __name__ == "__main__" and "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    mesh, losses = init_device_mesh("cpu", (int(os.environ["WORLD_SIZE"]),)), []
    step(2000, mesh)
    peak = extra_memory(lambda: losses.append(step(500_000, mesh)))
    if mesh.get_rank() == 0:
        print(peak, *losses)
    torch.distributed.destroy_process_group()
elif __name__ == "__main__":
    (whole, a), (half, b) = (map(float, launch(__file__, count=n).split()) for n in (1, 2))
    assert abs(a - b) < 1e-4
    print(f"{half:.0f} MiB a process, whole {whole:.0f} MiB: {half / whole:.2f}× the memory")
