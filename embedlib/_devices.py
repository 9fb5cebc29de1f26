"""Keep results the same on any device, and under any global setting."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from embedlib._values import is_meta_or_fake, is_recording


@contextmanager
def plain_torch(device: torch.device | str) -> Iterator[None]:
    """Turn autocast off for a device, and make new tensors on the CPU."""
    with ExitStack() as stack:
        for kind in {"cpu", torch.device(device).type} - {"meta"}:
            if torch.is_autocast_enabled(kind):
                stack.enter_context(torch.autocast(kind, enabled=False))
        # A device context slows every operation, so avoid a needless one.
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        yield


@contextmanager
def eval_mode(model: nn.Module) -> Iterator[None]:
    """Put a model in eval mode, and then restore each module's own mode."""
    training = [module for module in model.modules() if module.training]
    model.eval()
    try:
        yield
    finally:
        for module in training:
            module.training = True


def constant(
    values: tuple[float, ...], like: Tensor, dtype: torch.dtype
) -> Tensor:
    """Make a tensor on the device of ``like``, and cache the copy to a GPU."""
    if is_recording() or like.is_cpu or is_meta_or_fake(like):
        return like.new_tensor(values, dtype=dtype)
    return _cached_constant(values, like.device, dtype)


@lru_cache(maxsize=64)
def _cached_constant(
    values: tuple[float, ...], device: torch.device, dtype: torch.dtype
) -> Tensor:
    with torch.inference_mode(False):  # it may be used in training later
        return torch.tensor(values, dtype=dtype, device=device)


class ParameterFreeModule(nn.Module):
    """A module that has no parameter, but whose output follows ``.to()``.

    The empty buffer ``_like`` records the dtype and the device.
    """

    _like: Tensor

    def __init__(self, dtype: torch.dtype | None = None) -> None:
        super().__init__()
        like = torch.empty(0, dtype=dtype)
        self.register_buffer("_like", like, persistent=False)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        """Move ``_like`` off the meta device, since no state dict holds it."""
        if self._like.is_meta:
            self._like = torch.empty(0, dtype=self._like.dtype)
        super()._load_from_state_dict(*args, **kwargs)
