"""Change the number of rows of a parameter that an optimizer may hold."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import Optimizer, register_optimizer_step_pre_hook


def resize_in_place(weight: Tensor, rows: int) -> None:
    """Cut a parameter to ``rows`` rows, or extend it with its mean row."""
    if rows == len(weight):
        return
    if not isinstance(weight, nn.Parameter):
        raise TypeError(
            "a weight that is computed, as under weight_norm or pruning, "
            "cannot be resized. Resize the layer before you apply that."
        )
    old = weight.detach()
    extra = old.mean(dim=0).expand(max(rows - len(old), 0), *old.shape[1:])
    values = torch.cat([old[:rows], extra])
    # Change the dtype for a moment, which makes autograd forget the old shape.
    weight.data = values.new_empty(0, dtype=torch.complex64)
    weight.data = values
    forget_old_shape(weight, axis=0)


def forget_old_shape(weight: Tensor, axis: int) -> None:
    """Drop a resized parameter's gradient, and any optimizer's averages."""
    weight.grad = None
    vars(weight)["resized_axis"] = axis
    hook_every_optimizer(_drop_outdated_state)


@cache
def hook_every_optimizer(hook: Callable[..., None]) -> None:
    """Run a hook before every optimizer's step, and register it only once.

    The hook must be global, because a layer cannot see its own optimizer.
    """
    register_optimizer_step_pre_hook(hook)


def _drop_outdated_state(optimizer: Optimizer, *_: Any) -> None:
    """Restart averages, such as Adam's, that have a parameter's old shape.

    Otherwise fused Adam would step with them, and raise no error. Only the
    state of resized parameters is touched.
    """
    for weight in [p for p in optimizer.state if hasattr(p, "resized_axis")]:
        axis = vars(weight)["resized_axis"]
        state = filter(torch.is_tensor, optimizer.state[weight].values())
        lengths = [x.shape[axis] for x in state if x.dim() == weight.dim()]
        if lengths and max(lengths) != weight.shape[axis]:
            del optimizer.state[weight]
