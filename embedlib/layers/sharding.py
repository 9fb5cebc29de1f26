"""One embedding matrix split by rows over several processes.

DTensor does all the communicating. It is imported late, because it is slow
to load and missing from some builds of PyTorch.
"""

import math
from typing import TYPE_CHECKING, Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim.optimizer import Optimizer
from torch.utils.checkpoint import checkpoint

from embedlib.layers.resizing import hook_every_optimizer
from embedlib.layers.tables import require_dense_table
from embedlib.layers.token import TokenEmbedding

if TYPE_CHECKING:
    from torch.distributed.device_mesh import DeviceMesh

MAX_LOGITS_IN_BLOCK = 2**21


def shard_vocabulary(embedding: TokenEmbedding, mesh: "DeviceMesh") -> None:
    """Split an embedding matrix by rows over a mesh's processes, in place.

    Every process makes this call, and gets its share of the first one's
    matrix. The layer and its :class:`TiedHead` are then called as before,
    with **the same batch in every process**, and return ordinary tensors.
    Different IDs are a ``ValueError``, unless ``check_ids`` is off.
    :meth:`TiedHead.loss` gathers neither the matrix nor the logits. A head's
    bias stays whole. Make the optimizer afterwards: one that holds the whole
    matrix raises a ``ValueError`` at its next step. On a GPU, give the layer a
    parameter group of its own.

    For a matrix too large for one process, build it on ``meta``, shard it, and
    call ``to_empty`` and then ``reset_parameters``.

    Args:
        embedding: An embedding layer with dense gradients.
        mesh: A one-dimensional ``DeviceMesh``. For one on the CPU, call
            ``init_process_group("gloo")`` before ``init_device_mesh``, which
            otherwise sets up only the machine's accelerator, if it has one.

    Raises:
        RuntimeError: PyTorch is older than 2.13.
        TypeError: The layer is of another class, or already sharded.
        ValueError: It has an option that cannot be sharded, or too few rows.
    """
    if torch.__version__ < "2.13":  # earlier DTensors lack operations
        raise RuntimeError(
            "shard_vocabulary needs PyTorch 2.13 or later, and this is "
            f"{torch.__version__}."
        )
    from torch.distributed.tensor import Shard, distribute_tensor

    require_dense_table(embedding, "shard_vocabulary")
    if type(embedding) is not TokenEmbedding:  # its class is replaced
        raise TypeError(
            "shard_vocabulary needs a TokenEmbedding that is not yet sharded, "
            f"got {type(embedding).__name__}."
        )
    for option in ("max_norm", "scale_grad_by_freq"):
        if getattr(embedding, option):
            raise ValueError(f"a layer with {option} set cannot be sharded.")
    if mesh.ndim != 1:
        raise ValueError(
            f"mesh must have one dimension, got {mesh.ndim}. Pass one of "
            "them, as mesh[name]."
        )
    rows, processes = embedding.num_embeddings, mesh.size()
    if math.ceil(rows / processes) * (processes - 1) >= rows:
        raise ValueError(
            f"{rows} rows leave some of the {processes} processes with none."
        )
    whole = embedding.weight
    sharded = distribute_tensor(whole.detach(), mesh, [Shard(0)])
    embedding.weight = nn.Parameter(sharded, whole.requires_grad)
    embedding.__class__ = ShardedEmbedding
    vars(whole)["was_sharded"] = True
    hook_every_optimizer(_refuse_whole_table)


def _refuse_whole_table(optimizer: Optimizer, *_: Any) -> None:
    held = (p for group in optimizer.param_groups for p in group["params"])
    if any(hasattr(p, "was_sharded") and p.requires_grad for p in held):
        raise ValueError(
            "this optimizer holds a weight that shard_vocabulary replaced, so "
            "it would not train the sharded layer. Make the optimizer after "
            "sharding. If another layer shared that weight, use a TiedHead or "
            "the sharded layer itself in its place."
        )


class ShardedEmbedding(TokenEmbedding):
    """A TokenEmbedding after sharding: each process holds some of its rows."""

    weight: Any  # a DTensor

    def forward(self, ids: Tensor) -> Tensor:
        self._check(ids)
        rows = self._lookup(ids)
        if self.padding_idx is not None:
            is_pad = ids[..., None] == self.padding_idx
            pad = rows.new_zeros(()) if self.zero_padding else rows.detach()
            rows = torch.where(is_pad, pad, rows)
        return rows * math.sqrt(self.embedding_dim) if self.scale else rows

    def logits(self, hidden: Tensor, bias: Tensor | None) -> Tensor:
        """Compute all the logits, in every process."""
        shards = self._replicated(hidden) @ self.weight.T
        logits: Tensor = shards.full_tensor()
        return logits if bias is None else logits + bias

    def losses(
        self,
        hidden: Tensor,
        targets: Tensor,
        bias: Tensor | None,
        smoothing: float,
    ) -> Tensor:
        """Each token's cross-entropy: logsumexp minus its target's logit.

        A negative target is ignored, and its loss is 0.
        """
        from torch.distributed.tensor import DTensor, Partial, Shard

        def local(x: Tensor) -> Any:  # gradients are summed over processes
            return self._replicated(x).to_local(grad_placements=[Partial()])

        own, first = self._local_rows()
        own_bias = own.new_zeros(len(own))
        if bias is not None:
            own_bias = local(bias)[first : first + len(own)]
        x = local(hidden)
        size = max(MAX_LOGITS_IN_BLOCK // max(len(hidden), 1), 256)
        # checkpoint recomputes a block's logits in backward, to save memory.
        blocks = zip(own.split(size), own_bias.split(size), strict=True)
        sums = [
            checkpoint(_logsumexp_of_logits, x, *block, use_reentrant=False)
            for block in blocks
        ]
        total = torch.stack(sums).logsumexp(dim=0, keepdim=True)
        mesh = self.weight.device_mesh
        totals = DTensor.from_local(total, mesh, [Shard(0)])
        rows, ids = self._lookup(targets).to(total.dtype), targets.clamp(min=0)
        offset = total.new_zeros(()) if bias is None else bias[ids].to(rows)
        if smoothing:  # the mean logit is that of the mean row
            own_sum = own.sum(dim=0, dtype=rows.dtype)
            row_sum = DTensor.from_local(own_sum, mesh, [Partial()])
            mean_row = row_sum.full_tensor() / self.num_embeddings
            rows = rows.lerp(mean_row, smoothing)
            if bias is not None:
                offset = offset.lerp(bias.to(rows).mean(), smoothing)
        target_logits = (hidden * rows).sum(dim=-1) + offset
        losses = totals.full_tensor().logsumexp(dim=0) - target_logits
        return torch.where(targets >= 0, losses, 0)

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Draw different rows in each process, even if they share a seed."""
        own, first = self._local_rows()
        if own.is_meta:
            return
        seed = int(torch.randint(2**62, ())) + first
        generator = torch.Generator(own.device).manual_seed(seed)
        own.normal_(std=self.init_std, generator=generator)
        pad = self.padding_idx
        if pad is not None and first <= pad < first + len(own):
            own[pad - first] = 0

    def resize(self, num_embeddings: int) -> Self:
        raise RuntimeError("resize the layer before shard_vocabulary().")

    def _local_rows(self) -> tuple[Tensor, int]:
        """This process's rows, and the ID of the first."""
        mesh = self.weight.device_mesh
        share = math.ceil(self.num_embeddings / mesh.size())
        return self.weight.to_local(), share * mesh.get_local_rank()

    def _lookup(self, ids: Tensor) -> Tensor:
        """Each process fills in the rows that it has, and all are summed."""
        from torch.distributed.tensor import DTensor, Partial

        if self.check_ids:
            self._require_same_batch(ids)
        own, first = self._local_rows()
        mine = (ids >= first) & (ids < first + len(own))
        rows = own.new_zeros(*ids.shape, self.embedding_dim)
        rows[mine] = F.embedding(ids[mine] - first, own)
        mesh = self.weight.device_mesh
        return DTensor.from_local(rows, mesh, [Partial()]).full_tensor()

    def _require_same_batch(self, ids: Tensor) -> None:
        """Compare checksums, so that every process raises or none does."""
        from torch.distributed.tensor import DTensor, Shard

        weights = torch.arange(1, ids.numel() + 1, device=ids.device)
        own = ((ids.flatten() + 1) * weights).sum()[None]
        sums = DTensor.from_local(own, self.weight.device_mesh, [Shard(0)])
        if (sums.full_tensor() != own).any():
            raise ValueError(
                "the processes were given different IDs, but a sharded layer "
                "needs the same batch in all of them. Seed them alike, and do "
                "not split the data among them."
            )

    def _replicated(self, x: Tensor) -> Any:
        """Declare that every process holds this same tensor."""
        from torch.distributed.tensor import DTensor, Replicate

        return DTensor.from_local(x, self.weight.device_mesh, [Replicate()])


def _logsumexp_of_logits(hidden: Tensor, rows: Tensor, bias: Tensor) -> Tensor:
    dtype = torch.promote_types(hidden.dtype, torch.float32)
    return F.linear(hidden, rows, bias).to(dtype).logsumexp(dim=-1)
