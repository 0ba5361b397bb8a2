"""Normalisation."""

from typing import Any

import numpy as np

from ..devices import dtypes
from ..devices.errors import invalid_argument
from .arithmetic import maximum, power, rsqrt
from .conversion import convert
from .logic import where
from .reduction import max, mean, sum, sum_to
from .samples import Sample
from .shape import reshape
from .sizes import Shape, may_equal, may_match
from .spec import Spec
from .table import Operand, composite


def _check(
    x: Spec, weight: Spec | None, bias: Spec | None, *, shape: Shape, epsilon: float
) -> None:
    if not shape or not may_match(x.shape[-len(shape) :], shape):
        raise invalid_argument(
            f"got shape {list(x.shape)}, expected one that ends in {list(shape)}"
        )
    for name, spec in (("weight", weight), ("bias", bias)):
        if spec and not may_equal(spec.size, x.like(shape).size):
            raise invalid_argument(
                f"got a {name} of shape {list(spec.shape)}, expected the elements of {list(shape)}"
            )


def _standardize(x: Operand, axes: tuple[int, ...], epsilon: float) -> tuple[Operand, Operand]:
    """`x` at zero mean and unit variance, and the factor that scaled it."""
    centred = x - mean(x, axes, True)
    factor = rsqrt(mean(centred * centred, axes, True) + epsilon)
    return centred * factor, factor


def _gradient(
    g: Operand,
    out: Operand,
    x: Operand,
    weight: Operand,
    bias: Operand,
    *,
    shape: Shape,
    epsilon: float,
) -> list[Operand]:
    axes = tuple(range(-len(shape), 0))
    unit, factor = _standardize(x, axes, epsilon)
    h = g if weight is None else g * reshape(weight, shape)
    by_x = (h - mean(h, axes, True) - unit * mean(h * unit, axes, True)) * factor
    terms = (weight, g * unit), (bias, g)
    return [
        by_x,
        *(None if p is None else reshape(sum_to(term, shape), p.dims) for p, term in terms),
    ]


def _reference(
    x: Any, weight: Any = None, bias: Any = None, *, shape: Shape, epsilon: float = 1e-5
) -> Any:
    axes = tuple(range(-len(shape), 0))
    unit = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    return unit * (1 if weight is None else weight.reshape(shape)) + (0 if bias is None else bias)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check,
    gradient=_gradient,
    amp="black",
    samples=[
        Sample((2, 3, 19), (19,), (19,), shape=(19,)),
        Sample((2, 3, 4), (12,), None, shape=(3, 4), epsilon=0.1),
        Sample((5,), shape=(5,)),
        Sample((0, 4), (4,), (4,), shape=(4,)),
    ],
    reference=_reference,
)
def layer_norm(
    x: Operand, weight: Operand = None, bias: Operand = None, *, shape: Shape, epsilon: float = 1e-5
) -> Operand:
    """Normalise over the trailing axes of the given shape. The weight and bias may be flat."""
    result, _ = _standardize(x, tuple(range(-len(shape), 0)), epsilon)
    if weight is not None:
        result = result * reshape(weight, shape)
    return convert(result if bias is None else result + reshape(bias, shape), x.dtype)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    amp="black",
    samples=[
        *(Sample((3, 19), p=p) for p in (1, 2, 2.5, np.inf)),
        Sample((2, 3, 4), axis=-1, epsilon=2.5),
        Sample((0, 3)),
    ],
    reference=lambda x, p=2, axis=1, epsilon=1e-12: (
        x / np.maximum(np.linalg.norm(x, p, axis, keepdims=True), epsilon)
    ),
)
def normalize(x: Operand, *, p: float = 2, axis: int = 1, epsilon: float = 1e-12) -> Operand:
    """Divide by the p-norm along an axis, or by `epsilon` if that is more."""
    if p <= 0:
        raise invalid_argument(f"got p {p}, expected a positive number")
    if p == np.inf:
        return x / maximum(max(abs(x), axis, True), epsilon)
    total = sum(power(abs(x), p), axis, True)
    root = power(where(total == 0, 1, total), 1 / p)  # a root has no finite slope at 0
    return x / maximum(where(total == 0, 0, root), epsilon)
