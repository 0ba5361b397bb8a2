"""Update rules. Each gives a parameter's next value and state, for `Mode.update` to write back.

A rule's operands start alike: the gradient, the learning rate, and the optional coefficients of L1
and L2 penalties. The parameter and its state come last. The results are those of the last group
that are not None, in the same order.
"""

from typing import Any

import numpy as np

from ..devices import dtypes
from .arithmetic import maximum, sign, sqrt
from .conversion import convert
from .logic import where
from .reduction import sum
from .samples import Input, Sample
from .shape import reshape
from .table import Operand, composite


def _start(
    grad: Operand, l1: Operand, l2: Operand, param: Operand, master: Operand
) -> tuple[Operand, Operand]:
    """The parameter in full precision, and its gradient with the penalties.

    A master weight counts only while it rounds to the parameter, so that loading or setting a
    parameter is never undone by the next step.
    """
    value = convert(param, param.dtype.widened)
    if master is not None:
        value = where(convert(master, param.dtype) == param, master, value)
    grad = convert(grad, value.dtype)
    if l1 is not None:
        grad = grad + sign(value) * l1
    return value, grad if l2 is None else grad + value * l2


def _stored(*pairs: tuple[Operand, Operand]) -> tuple[Operand, ...]:
    return tuple(convert(new, old.dtype) for old, new in pairs if old is not None)


def _penalized(grad: Any, l1: Any, l2: Any, param: Any) -> Any:
    return grad + (l1 or 0) * np.sign(param) + (l2 or 0) * param


def _sgd_reference(grad: Any, rate: Any, l1: Any, l2: Any, param: Any, master: Any) -> Any:
    return (param - rate * _penalized(grad, l1, l2, param),) * (1 if master is None else 2)


@composite(
    dtypes=dtypes.FLOAT,
    gradient=False,
    samples=[
        Sample((3, 19), 0.1, None, None, (3, 19), None),
        Sample((7,), 0.1, 0.2, 0.3, (7,), (7,)),
        Sample((), 0.1, None, 0.3, (), None),
        Sample((0,), 0.1, None, None, (0,), None),
    ],
    reference=_sgd_reference,
)
def sgd(
    grad: Operand,
    rate: Operand,
    l1: Operand = None,
    l2: Operand = None,
    param: Operand = None,
    master: Operand = None,
) -> tuple[Operand, ...]:
    value, grad = _start(grad, l1, l2, param, master)
    value = value - grad * rate
    return _stored((param, value), (master, value))


def _adam_reference(*operands: Any, beta1: float, beta2: float, epsilon: float) -> Any:
    """Algorithm 1 of Kingma and Ba (2015), with the decay of Loshchilov and Hutter (2019)."""
    grad, rate, l1, l2, decay, param, _, mean, square, power1, power2, peak = operands
    grad = _penalized(grad, l1, l2, param)
    mean, square = beta1 * mean + (1 - beta1) * grad, beta2 * square + (1 - beta2) * grad**2
    peaks = () if peak is None else (np.maximum(peak, square),)
    spread = np.sqrt((peaks[0] if peaks else square) / (1 - power2[0])) + epsilon
    param = param - rate * (mean / (1 - power1[0]) / spread + (decay or 0) * param)
    return param, mean, square, power1 * beta1, power2 * beta2, *peaks


def _adam_sample(shape: tuple[int, ...], *penalties: float | None, amsgrad: bool = False) -> Sample:
    square, power = Input(shape, 0.5, 2), Input((1,), 0.1, 0.9)
    state = shape, square, power, power, square if amsgrad else None
    return Sample(shape, 0.1, *penalties, shape, None, *state, beta1=0.8, beta2=0.9, epsilon=0.01)


@composite(
    dtypes=dtypes.FLOAT,
    gradient=False,
    legacy_names=["adamw"],
    samples=[
        _adam_sample((3, 19), None, None, None),
        _adam_sample((7,), 0.2, 0.3, 0.4, amsgrad=True),
        _adam_sample((), None, None, 0.4),
        _adam_sample((0,), None, None, None),
    ],
    reference=_adam_reference,
)
def adam(
    grad: Operand,
    rate: Operand,
    l1: Operand = None,
    l2: Operand = None,
    decay: Operand = None,
    param: Operand = None,
    master: Operand = None,
    moment1: Operand = None,
    moment2: Operand = None,
    beta1_power: Operand = None,
    beta2_power: Operand = None,
    moment2_max: Operand = None,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> tuple[Operand, ...]:
    """With `decay` it is AdamW, and with `moment2_max` AMSGrad."""
    value, grad = _start(grad, l1, l2, param, master)
    dtype = value.dtype
    rate = convert(rate, dtype)
    mean = convert(moment1, dtype) * beta1 + grad * (1 - beta1)
    square = convert(moment2, dtype) * beta2 + grad * grad * (1 - beta2)
    peak = square if moment2_max is None else maximum(convert(moment2_max, dtype), square)
    # Both bias corrections go into two scalars, which leaves one root and one division per element.
    correction = sqrt(1 - convert(reshape(beta2_power, ()), dtype))
    stride = rate * correction / (1 - convert(reshape(beta1_power, ()), dtype))
    if decay is not None:
        value = value * (1 - rate * decay)
    value = value - stride * mean / (sqrt(peak) + correction * epsilon)
    return _stored(
        (param, value),
        (master, value),
        (moment1, mean),
        (moment2, square),
        (beta1_power, beta1_power * beta1),
        (beta2_power, beta2_power * beta2),
        (moment2_max, peak),
    )


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample((3, 19)), Sample(()), Sample((0, 2))],
    reference=lambda x: np.vdot(x, x),
)
def squared_l2_norm(x: Operand) -> Operand:
    """For clipping gradients. It is float32 for half types, in which it would overflow."""
    x = convert(x, x.dtype.widened)
    return sum(x * x)
