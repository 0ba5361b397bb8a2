"""Normalisation."""

import functools
import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.axes import along, as_axes, as_axis
from ..core.samples import Sample
from ..core.sizes import Shape, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..linalg.matmul import matmul
from ..math.arithmetic import add, maximum, power, rsqrt
from ..math.conversion import convert
from ..math.logic import where
from ..math.measures import flat_at_zero, vector_norm
from ..math.reduction import max, mean, sum, sum_to, unreduce
from ..shape.movement import reshape, slice
from ..shape.padding import pad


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
    return x / maximum(flat_at_zero(sum(power(abs(x), p), axis, True), 1 / p), epsilon)


def _rms_gradient(
    g: Any, out: Any, x: Operand, weight: Operand, *, shape: Shape, epsilon: float
) -> list[Operand]:
    axes, wide = tuple(range(-len(shape), 0)), out[1].dtype
    factor, by_factor = (unreduce(z, x, as_axes(axes, x.ndim)) for z in (out[1], g[1]))
    g, unit = convert(g[0], wide), convert(x, wide) * factor
    h = g if weight is None else g * reshape(convert(weight, wide), shape)
    pull = (sum(h * unit, axes, True) + by_factor * factor) / math.prod(shape)
    by_weight = None if weight is None else reshape(sum_to(g * unit, shape), weight.dims)
    return [(h - unit * pull) * factor, by_weight]


def _rms_reference(x: Any, weight: Any = 1, *, shape: Shape, epsilon: float = 1e-5) -> Any:
    factor = (np.mean(x**2, tuple(range(-len(shape), 0))) + epsilon) ** -0.5
    return (x.T * factor.T).T * weight, factor


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"weight": dtypes.FLOAT},
    normalize=lambda x, weight, **attrs: _check(x, weight, None, **attrs),
    gradient=_rms_gradient,
    samples=[
        Sample((2, 3, 19), (19,), shape=(19,)),
        Sample((3, 4), shape=(3, 4), epsilon=0.1),
        Sample((0, 4), (4,), shape=(4,)),
    ],
    reference=_rms_reference,
)
def rms_norm(
    x: Operand, weight: Operand = None, *, shape: Shape, epsilon: float = 1e-5
) -> tuple[Operand, Operand]:
    """Bring the trailing axes to unit mean square. Also gives the factor, in float32 at least."""
    wide = convert(x, x.dtype.widened)
    factor = rsqrt(mean(wide * wide, tuple(range(-len(shape), 0)), True) + epsilon)
    result = wide * factor
    if weight is not None:
        result = result * reshape(convert(weight, wide.dtype), shape)
    return convert(result, x.dtype), reshape(factor, x.dims[: -len(shape)])


def _local_reference(x: Any, size: int, alpha: float, beta: float, k: float, axis: int = 1) -> Any:
    channels = np.arange(x.shape[axis])
    offsets = channels[:, None] - channels + size // 2
    window = (offsets >= 0) & (offsets < size)
    energy = np.moveaxis(np.moveaxis(x**2, axis, -1) @ window, -1, axis)
    return x / (k + alpha * energy / size) ** beta


def _check_local(x: Spec, *, size: int, axis: int, **_: Any) -> dict[str, Any]:
    if x.ndim < 3 or size < 1:
        raise invalid_argument(
            f"got shape {list(x.shape)} and size {size}, expected at least three axes and a "
            "positive size"
        )
    return {"axis": as_axis(axis, x.ndim)}


def _window_sum(x: Operand, axis: int, before: int, after: int) -> Operand:
    padded = pad(x, 0, tuple((before, after) if n == axis else (0, 0) for n in range(x.ndim)))
    spans = ((n, n + x.dims[axis], None) for n in range(before + after + 1))
    total = functools.reduce(add, (slice(padded, along(axis, x.ndim, span)) for span in spans))
    return reshape(total, x.dims)


def _local_divisor(x: Operand, size: int, alpha: float, k: float, axis: int) -> Operand:
    return k + alpha / size * _window_sum(x * x, axis, size // 2, (size - 1) // 2)


def _local_gradient(
    g: Operand,
    out: Operand,
    x: Operand,
    *,
    size: int,
    alpha: float,
    beta: float,
    k: float,
    axis: int,
) -> Operand:
    divisor = _local_divisor(x, size, alpha, k, axis)
    direct = g * power(divisor, -beta)
    shared = _window_sum(direct * x / divisor, axis, (size - 1) // 2, size // 2)
    return direct - 2 * alpha * beta / size * x * shared


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    normalize=_check_local,
    gradient=_local_gradient,
    samples=[
        Sample((2, 5, 3), size=3, alpha=0.5, beta=0.75, k=1.0),
        Sample((1, 2, 2, 3), size=4, alpha=2.0, beta=0.5, k=2.0, axis=-1),
        Sample((0, 2, 3), size=2, alpha=0.5, beta=1.0, k=1.0),
    ],
    reference=_local_reference,
)
def local_response_norm(
    x: Operand, *, size: int, alpha: float, beta: float, k: float, axis: int = 1
) -> Operand:
    return x * power(_local_divisor(x, size, alpha, k, axis), -beta)


def _singular_reference(matrix: Any, u: Any, v: Any, steps: int, epsilon: float = 0) -> Any:
    if steps:
        v = np.linalg.matrix_power(matrix.T @ matrix, steps - 1) @ matrix.T @ u
        u, v = (z / np.linalg.norm(z) for z in (matrix @ v, v))
    return np.outer(u, v)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    gradient=False,
    samples=[Sample((3, 4), (3,), (4,), steps=steps) for steps in (2, 0)],
    reference=_singular_reference,
)
def singular_direction(
    matrix: Operand, u: Operand, v: Operand, *, steps: int, epsilon: float = 1e-12
) -> Operand:
    """The outer product of the leading singular vectors, by power iteration from `u` and `v`.

    It is the gradient of the largest singular value, which is its inner product with the matrix.
    """
    for _ in range(steps):
        v = normalize(matmul(u, matrix), 2, 0, epsilon)
        u = normalize(matmul(matrix, v), 2, 0, epsilon)
    return reshape(u, (*u.dims, 1)) * v


def _weight_norm_reference(length: Any, direction: Any, axis: Any) -> np.ndarray:
    norms = np.sqrt((direction**2).sum(axis, keepdims=True))
    return length.reshape(norms.shape) * direction / norms


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[Sample((3,), (2, 3, 4), axis=(0, 2)), Sample((), (2, 3), axis=(0, 1))],
    reference=_weight_norm_reference,
)
def weight_norm(length: Operand, direction: Operand, *, axis: tuple[int, ...]) -> Operand:
    """`direction`, scaled to the given lengths along the axes. Zeros stay zeros."""
    norms = vector_norm(direction, 2, axis, True)
    return direction * (reshape(length, norms.dims) / where(norms == 0, 1, norms))
