"""Update rules that follow the gradient or its sign, and the op that applies a rule in bulk."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.samples import Input, Sample
from ..core.table import Op, Operand, composite
from ..math.arithmetic import maximum, minimum, sign
from ..math.conversion import convert
from ..math.logic import where
from ..math.reduction import sum
from ..shape.creation import iota
from ..shape.movement import reshape
from .updates import each_call, update_rule

Updated = tuple[Operand, ...]


@update_rule(lambda x, g, rate: [x - rate * g], ((), lambda shape: (), {}))
def sgd(value: Operand, grad: Operand, rate: Operand, /) -> Updated:
    return (value - grad * rate,)


def _momentum(x: Any, g: Any, rate: Any, mu: Any, v: Any, *, nesterov: bool) -> Any:
    stride = (1 + mu) * g + mu**2 * v if nesterov else g + mu * v
    return x - rate * stride, g + mu * v


@update_rule(_momentum, *(([0.9], lambda shape: [shape], {"nesterov": n}) for n in (False, True)))
def momentum(
    value: Operand,
    grad: Operand,
    rate: Operand,
    mu: Operand,
    /,
    velocity: Operand,
    *,
    nesterov: bool,
) -> Updated:
    velocity = velocity * mu + grad
    return value - (grad + velocity * mu if nesterov else velocity) * rate, velocity


def _asgd(x: Any, g: Any, rate: Any, total: Any, past: Any, steps: Any) -> Any:
    row, past = steps[0] % len(past), past.copy()
    total, past[row] = total - past[row] + g, g
    return x - rate * total / min(steps[0] + 1, len(past)), total, past, steps + 1


@update_rule(
    _asgd,
    ((), lambda shape: [shape, (4, *shape), Input((1,), 0, 9, "int64")], {}),
    operand_dtypes={"steps": [dtypes.int64]},
)
def asgd(
    value: Operand, grad: Operand, rate: Operand, /, total: Operand, past: Operand, steps: Operand
) -> Updated:
    """Follows the mean of the last gradients, which `past` holds in turn."""
    count, step = past.dims[0], reshape(steps, ())
    is_oldest = iota(shape=(count, *[1] * value.ndim)) == step % count
    total = total - sum(where(is_oldest, past, 0), axis=0) + grad
    stride = rate / convert(minimum(step + 1, count), value.dtype)
    return value - total * stride, total, where(is_oldest, grad, past), steps + 1


def _rprop(x: Any, g: Any, rate: Any, *rest: Any) -> Any:
    least, most, down, up, previous, strides = rest
    strides = strides * np.select([g * previous > 0, g * previous < 0], [up, down], 1)
    g, strides = g * (g * previous >= 0), np.clip(strides, least, most)
    return x - np.sign(g) * strides, g, strides


@update_rule(_rprop, ([0.2, 0.8, 0.5, 1.2], lambda shape: [shape, Input(shape, 0.2, 0.8)], {}))
def rprop(
    value: Operand,
    grad: Operand,
    rate: Operand,
    least: Operand,
    most: Operand,
    down: Operand,
    up: Operand,
    /,
    previous: Operand,
    strides: Operand,
) -> Updated:
    """Each element has a stride of its own in place of the rate."""
    agreement = sign(grad) * sign(previous)  # the product of tiny gradients would underflow
    strides = where(agreement > 0, strides * up, where(agreement < 0, strides * down, strides))
    grad, strides = where(agreement < 0, 0, grad), minimum(maximum(strides, least), most)
    return value - sign(grad) * strides, grad, strides


def _update_each(*operands: Any, rule: Op, attrs: Any, shared: Any, own: Any) -> Any:
    results: list[Any] = []
    for (skip, *settings), (grad, *old) in each_call(operands, shared, own):
        new = rule.reference(*settings, grad, *old, **dict(attrs))  # type: ignore[misc]
        results += [x for x in old if x is not None] if skip else new
    return tuple(results)


_SGD_PAIR = {"rule": sgd, "attrs": (), "own": (True, True, False)}


@composite(
    gradient=False,
    samples=[
        Sample(0.1, (3,), (3,), (2, 5), (2, 5), shared=(False, True, *[False] * 3), **_SGD_PAIR),
        Sample(
            Input((), 1, 1, "bool"), 0.1, (), (), shared=(True, True, *[False] * 3), **_SGD_PAIR
        ),
    ],
    reference=_update_each,
)
def update_each(
    *operands: Operand, rule: Op, attrs: Any, shared: tuple[bool, ...], own: tuple[bool, ...]
) -> Updated:
    """An update rule for several parameters, as one call.

    The operands are a flag to leave everything as it is, the rule's operands before the gradient,
    and then each parameter's others. `shared` and `own` say which of them are not left out.
    """
    results: list[Operand] = []
    for first, (grad, *old) in each_call(operands, shared, own):
        skip, *settings = (x if x is None or not x.ndim else reshape(x, ()) for x in first)
        new = rule(*settings, grad, *old, **dict(attrs))
        kept = zip([x for x in old if x is not None], new, strict=True)
        results += new if skip is None else [where(skip, *pair) for pair in kept]
    return tuple(results)
