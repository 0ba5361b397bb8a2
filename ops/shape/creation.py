"""Ops that make tensors from numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, DType, as_dtype, dtypes
from ...devices.errors import invalid_argument
from ...devices.symbolic import Late, later
from ..core.axes import as_shape
from ..core.samples import Sample
from ..core.sizes import Shape
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import cast, convert
from ..math.logic import where
from .movement import expand, reshape


def normalize_creation(*_: Any, shape: Any, dtype: Any, **__: Any) -> dict[str, Any]:
    return {"shape": as_shape(shape), "dtype": as_dtype(dtype)}


class Data:
    """An array as an attribute. It is never written to, and is equal only to itself."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    @property
    def spec(self) -> Spec:
        return Spec(self.array.shape, self.array.dtype)

    def __repr__(self) -> str:
        return np.array2string(self.array.ravel(), threshold=6, separator=", ")


class _LateData(Data):
    """Its array is made whenever a plan is bound to real sizes."""

    spec: Any = None


@primitive(
    creates=True,
    rule=lambda *, data: data.spec,
    widens=False,
    samples=[Sample(data=Data(np.arange(6.0).reshape(2, 3))), Sample(data=Data(np.array(True)))],
    reference=lambda data: data.array,
)
def constant(xp: Any, *, data: Data) -> Array:
    return xp.array(data.array)


def table_of(spec: Spec, function: Callable[..., np.ndarray], *arguments: Any) -> Operand:
    """A constant that a function makes from sizes, which may vary within a plan."""
    array = later(function, *arguments)
    if type(array) is not Late:
        return constant(Data(array))
    data = _LateData(array)
    data.spec = spec
    return constant(data)


@primitive(
    creates=True,
    normalize=lambda *, shape: {"shape": as_shape(shape)},
    rule=lambda *, shape: Spec(shape, dtypes.int64),
    samples=[Sample(shape=(3, 19)), Sample(shape=()), Sample(shape=(0,))],
    reference=lambda shape: np.cumsum(np.ones(shape, int)).reshape(shape) - 1,
)
def iota(xp: Any, *, shape: Shape) -> Array:
    """Each element's position in memory order."""
    return xp.arange(np.prod(shape, dtype=int), dtype=xp.int64).reshape(shape)


@composite(
    creates=True,
    normalize=normalize_creation,
    samples=[
        Sample(1.5, shape=(2, 3), dtype="float16"),
        Sample(2**62 + 1, shape=(), dtype="int64"),
    ],
    reference=lambda value, shape, dtype: np.full(shape, value, dtype),
)
def full(value: Operand, *, shape: Shape, dtype: DType) -> Operand:
    return expand(cast(value, dtype), shape)


@composite(
    dtypes=dtypes.ALL,
    gradient=False,
    amp="neutral",
    samples=[Sample((2, 3), 1), Sample((), 0), Sample((0,), 1, dtype="int32")],
    reference=lambda x, value, dtype=None: np.full(x.shape, value),
)
def full_like(x: Operand, value: Operand, *, dtype: DType | None = None) -> Operand:
    return full(value, x.dims, dtype or x.dtype)


@composite(
    dtypes=dtypes.ALL,
    gradient=False,
    amp="neutral",
    samples=[Sample((2, 3), 1), Sample((0,), 0)],
    reference=lambda x, value: value,
)
def scalar_like(x: Operand, value: Operand) -> Operand:
    """A number as a 0-D tensor of the dtype of `x`, on its device."""
    return cast(value, x.dtype)


@composite(
    creates=True,
    normalize=normalize_creation,
    samples=[
        Sample(1, 0.25, shape=(19,), dtype="float32"),
        Sample(2**60, -3, shape=(3,), dtype="int64"),
    ],
    reference=lambda start, step, shape, dtype: np.array([start + n * step for n in range(*shape)]),
)
def arange(start: Operand, step: Operand, *, shape: Shape, dtype: DType) -> Operand:
    exact = not (start.dtype.is_inexact or step.dtype.is_inexact)
    return cast(
        convert(iota(shape), dtypes.int64 if exact else dtypes.float64) * step + start, dtype
    )


def diagonal_numbers(rows: Any, columns: Any) -> Operand:
    """For each element of a matrix, how far it lies above the main diagonal."""
    return iota((columns,)) - reshape(iota((rows,)), (rows, 1))


def _triangle_reference(x: np.ndarray, diagonal: int = 0, lower: bool = True) -> np.ndarray:
    return np.tril(x, diagonal) if lower else np.triu(x, diagonal)


@composite(
    dtypes=dtypes.ALL,
    samples=[
        Sample((2, 3, 4), diagonal=1, lower=False),
        Sample((4, 3), diagonal=-1),
        Sample((0, 2)),
    ],
    reference=_triangle_reference,
)
def triangle(x: Operand, *, diagonal: int = 0, lower: bool = True) -> Operand:
    if x.ndim < 2:
        raise invalid_argument(f"got shape {list(x.dims)}, expected at least two axes")
    numbers = diagonal_numbers(*x.dims[-2:])
    return where(numbers <= diagonal if lower else numbers >= diagonal, x, False)
