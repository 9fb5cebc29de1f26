"""Compare an answer with the right one, and with the usual wrong ones."""

import copy
import inspect
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from embedlib.course.advice import Advice

Attempt = Callable[..., Any]
Judge = Callable[[Attempt], None]
UNANSWERED = "not answered yet. Replace the raise line."


class Slip(NamedTuple):
    """A typical wrong answer, as an edit of the chapter's solution.

    The tests make the edit, and expect a verdict that holds ``hint``.
    """

    right: str
    wrong: str
    hint: str


class Exercise(NamedTuple):
    judge: Judge
    slips: tuple[Slip, ...]


EXERCISES: dict[str, Exercise] = {}


class Mistake(Exception):
    """What is likely wrong with an attempt."""


class _Mismatch(Mistake):
    """An answer that is none of the usual wrong ones."""


def exercise(*slips: Slip) -> Callable[[Judge], Judge]:
    """Register the check of the exercise that has the function's name."""

    def register(judge: Judge) -> Judge:
        EXERCISES[judge.__name__] = Exercise(judge, slips)
        return judge

    return register


def verdict(attempt: Attempt) -> str:
    """What to tell the reader. Silence would read as success."""
    name = getattr(attempt, "__name__", repr(attempt))
    if name not in EXERCISES:
        raise Advice(
            f"No exercise is called {name}. Keep the name that it was given, "
            "and pass the function itself to check()."
        )
    if _is_stub(attempt):
        return f"{name}: {UNANSWERED}"

    asked = ""

    def call(*arguments: Any) -> Any:
        nonlocal asked
        asked = f"{name}({', '.join(map(_short, arguments))})"
        given = copy.deepcopy(arguments)
        try:
            result = attempt(*given)
        except Exception as error:
            raise Mistake(_crash(attempt, arguments, error)) from error
        if result is None:
            raise Mistake("your function returns nothing. Add a return.")
        for number, (old, new) in enumerate(
            zip(arguments, given, strict=True)
        ):
            if isinstance(old, torch.Tensor) and _differ(old, new):
                raise Mistake(
                    f"your function changed argument {number + 1}, which its "
                    "caller still needs. Work on a copy."
                )
        return result

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            EXERCISES[name].judge(call)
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
        if hasattr(got, "indices") and isinstance(got, tuple):
            raise Mistake("that holds values and indices. Take one of them.")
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


def screen(
    attempt: Attempt, sound: Mapping[str, Any], faulty: Mapping[str, Any]
) -> None:
    """Try a test that the reader wrote: True for the sound, and no other.

    Each key describes its subject, as in "a model that sees its pads".
    """
    for right, subjects in [(True, sound), (False, faulty)]:
        for kind, subject in subjects.items():
            if not _same(got := attempt(subject), right):
                verb = "rejects" if right else "passes"
                raise Mistake(
                    f"your test {verb} {kind}."
                    if _same(got, not right)
                    else f"return True or False, not {_short(got)}."
                )


def _is_stub(attempt: Attempt) -> bool:
    try:
        source = inspect.getsource(attempt)
    except OSError:  # Python's own prompt keeps no source
        return False
    return source.partition("\n")[2].strip() == "raise NotImplementedError"


def _differ(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.shape != b.shape or not a.allclose(b, 0, 0, equal_nan=True)


def _crash(attempt: Attempt, arguments: Any, error: Exception) -> str:
    """The error, the reader's line that raised it, and the input."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename == attempt.__code__.co_filename]
    lines = [f"your function raised {type(error).__name__}: {error}"]
    lines += [f"in line {f.lineno}: {f.line}" for f in own[-1:]]
    names = inspect.signature(attempt).parameters
    for name, value in zip(names, arguments, strict=False):
        if isinstance(value, torch.Tensor):
            shown = f"{value.tolist()}, " if _is_readable(value) else ""
            value = f"{shown}a {value.dtype} tensor {list(value.shape)}"
        else:
            value = _short(value)
        lines.append(f"with {name} = {value}")
    return "\n".join(lines)


def _is_readable(tensor: torch.Tensor) -> bool:
    return not tensor.is_floating_point() and tensor.numel() <= 20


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
