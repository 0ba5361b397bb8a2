"""What update rules share. Each gives a parameter's next value and state, for `Mode.update`.

A rule's operands are `rate, scale, l1, l2, *settings, grad, param, master, *state`. The gradient
is multiplied by `scale`, and then the penalties with the coefficients `l1` and `l2` are added. The
results are the new values of the operands from `param` on that are not None.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.samples import Sample
from ..core.signature import spread
from ..core.table import Op, Operand, register_op
from ..math.arithmetic import sign
from ..math.conversion import convert
from ..math.logic import where

#: For a sample: its settings, its state as a function of the parameter's shape, and its attributes.
Case = tuple[Sequence[Any], Callable[[tuple[int, ...]], Sequence[Any]], dict[str, Any]]


def _composition(step: Callable[..., Any], count: int) -> Callable[..., Any]:
    def rule(rate: Any, scale: Any, l1: Any, l2: Any, *rest: Any, **attrs: Any) -> tuple[Any, ...]:
        grad, param, master, *state = rest[count:]
        wide = param.dtype.widened
        value, grad = convert(param, wide), convert(grad, wide)
        # A master weight counts only while it rounds to the parameter, so that loading or setting
        # a parameter is never undone by the next step.
        if master is not None:
            value = where(convert(master, param.dtype) == param, master, value)
        if scale is not None:
            grad = grad * scale
        if l1 is not None:
            grad = grad + sign(value) * l1
        if l2 is not None:
            grad = grad + value * l2
        widened = [x if x is None or not x.dtype.is_inexact else convert(x, wide) for x in state]
        value, *new = step(value, grad, rate, *rest[:count], *widened, **attrs)
        pairs = zip((param, master, *state), (value, value, *new), strict=True)
        return tuple(convert(new, old.dtype) for old, new in pairs if old is not None)

    return rule


def _reference(step: Callable[..., Any], count: int) -> Callable[..., Any]:
    def rule(rate: Any, scale: Any, l1: Any, l2: Any, *rest: Any, **attrs: Any) -> tuple[Any, ...]:
        grad, param, master, *state = rest[count:]
        grad = grad * (scale or 1) + (l1 or 0) * np.sign(param) + (l2 or 0) * param
        value, *new = step(param, grad, rate, *rest[:count], *state, **attrs)
        pairs = zip((param, master, *state), (value, value, *new), strict=True)
        return tuple(new for old, new in pairs if old is not None)

    return rule


def _samples(cases: Sequence[Case]) -> list[Sample]:
    samples = []
    for n, shape in enumerate([(3, 19), (), (0,)]):
        settings, state, attrs = cases[n % len(cases)]
        penalties, master = ((None,) * 3, None) if shape else ((0.5, 0.2, 0.3), ())
        operands = 0.1, *penalties, *settings, shape, shape, master, *state(shape)
        samples.append(Sample(*operands, **attrs))
    return samples


def update_rule(
    reference: Callable[..., Any], *cases: Case, **facts: Any
) -> Callable[[Callable[..., Any]], Op]:
    """Register `step(value, grad, rate, *settings, /, *state)`, which gives `value, *state`.

    It sees half types as float32, and so does `reference`, which is the same in NumPy.
    """

    def register(step: Callable[..., Any]) -> Op:
        own = list(inspect.signature(step).parameters.values())[3:]
        settings = [p.name for p in own if p.kind is p.POSITIONAL_ONLY]
        state = [p.name for p in own if p.kind is p.POSITIONAL_OR_KEYWORD]
        names = "rate", "scale", "l1", "l2", *settings, "grad", "param", "master", *state
        operands = [
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None)
            for name in names
        ]
        rule: Any = _composition(step, len(settings))
        rule.__signature__ = inspect.Signature(operands + own[len(settings) + len(state) :])
        rule.__doc__ = step.__doc__
        return register_op(
            step.__name__,
            composition=rule,
            dtypes=dtypes.FLOAT,
            gradient=False,
            samples=_samples(cases),
            reference=_reference(reference, len(settings)),
            **facts,
        )

    return register


def each_call(
    operands: Sequence[Operand], shared: Sequence[bool], own: Sequence[bool]
) -> list[tuple[list[Operand], list[Operand]]]:
    """Split the operands of `update_each` into the shared and the own ones of each parameter."""
    remaining = iter(operands)
    first = spread(remaining, shared)
    count = (len(operands) - sum(shared)) // sum(own)
    return [(first, spread(remaining, own)) for _ in range(count)]
