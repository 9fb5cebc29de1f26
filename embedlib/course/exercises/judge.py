"""Compare an answer with the right one, and with the usual wrong ones."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch

Attempt = Callable[..., Any]
CHECKS: dict[str, Callable[[Attempt], None]] = {}


class Mistake(Exception):
    """What is likely wrong with an attempt."""


class _Mismatch(Mistake):
    """An answer that is none of the usual wrong ones."""


class _Unattempted(Exception):
    pass


def exercise(judge: Callable[[Attempt], None]) -> Callable[[Attempt], None]:
    """Register the check of the exercise that has this function's name."""
    CHECKS[judge.__name__] = judge
    return judge


def verdict(attempt: Attempt) -> str:
    name = getattr(attempt, "__name__", repr(attempt))
    if name not in CHECKS:
        raise ValueError(
            f"no exercise is called {name}. Keep the name that it was given, "
            "and pass the function itself to check()."
        )

    asked = ""

    def call(*arguments: Any) -> Any:
        nonlocal asked
        asked = f"{name}({', '.join(map(_short, arguments))})"
        given = copy.deepcopy(arguments)
        try:
            result = attempt(*given)
        except NotImplementedError:
            raise _Unattempted from None
        except Exception as error:
            raise Mistake(
                f"your function raised {type(error).__name__}: {error}"
            ) from error
        if result is None:
            raise Mistake("your function returns nothing. Add a return.")
        for number, (old, new) in enumerate(
            zip(arguments, given, strict=True)
        ):
            if isinstance(old, torch.Tensor) and not torch.equal(old, new):
                raise Mistake(
                    f"your function changed argument {number + 1}, which its "
                    "caller still needs. Work on a copy."
                )
        return result

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            CHECKS[name](call)
        except _Unattempted:
            return f"{name}: not attempted yet."
        except _Mismatch as mistake:
            case = f"for {asked}, " if len(asked) < 120 else ""
            return f"{name}: not yet: {case}{mistake}"
        except Mistake as mistake:
            return f"{name}: not yet: {mistake}"
    return f"{name}: correct."


def compare(got: Any, right: Any, wrong: Mapping[str, Any]) -> None:
    """Raise the message of the wrong answer that ``got`` equals, if any."""
    if _same(got, right):
        return
    for message, answer in wrong.items():
        if _same(got, answer):
            raise Mistake(message)
    if isinstance(right, torch.Tensor) and right.dim():
        if not isinstance(got, torch.Tensor):
            raise Mistake(f"return a tensor, not a {type(got).__name__}.")
        if got.shape != right.shape:
            raise Mistake(
                f"expected shape {list(right.shape)}, got {list(got.shape)}."
            )
        if right.is_floating_point():
            gap = (got.detach().cpu().double() - right).abs().max()
            raise Mistake(
                f"the shape is right, but values are off by {gap:.2g}."
            )
    raise _Mismatch(f"expected {_short(right)}, got {_short(got)}.")


def _short(value: Any) -> str:
    value = value.tolist() if isinstance(value, torch.Tensor) else value
    return f"{value:.4g}" if isinstance(value, float) else f"{value!r:.200}"


def _same(got: Any, answer: Any) -> bool:
    try:
        a, b = (
            torch.as_tensor(x, dtype=torch.float64, device="cpu")
            for x in (got, answer)
        )
    except (TypeError, ValueError, RuntimeError):
        try:  # sets, or lists of words
            return type(got) is type(answer) and bool(got == answer)
        except RuntimeError:  # a list of tensors
            return False
    exact = not torch.as_tensor(answer).is_floating_point()
    tolerance = 0.0 if exact else 1e-4
    return a.shape == b.shape and torch.allclose(
        a, b, rtol=tolerance, atol=tolerance / 10, equal_nan=True
    )
