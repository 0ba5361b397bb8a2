"""What distributions and transforms do with their tensors."""

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.promotion import common_dtype, default_float
from paddle.ops.core.sizes import Shape, broadcast_shapes
from paddle.tensor.arguments import create

Data = Tensor | complex | Sequence[Any] | Any


def parameters(*values: Data) -> list[Tensor]:
    """Tensors of one inexact dtype, which the tensors and arrays among the values decide."""
    place = next((x._spec.place for x in values if isinstance(x, Operand)), None)
    given = [paddle.to_tensor(x, place=place) if _is_array(x) else x for x in values]
    specs = [x._spec for x in given if isinstance(x, Operand) and x.dtype.is_inexact]
    dtype = common_dtype(specs) if specs else default_float()
    return [as_tensor(x, dtype, place) for x in given]


def _is_array(x: Any) -> bool:
    return hasattr(x, "dtype") and not isinstance(x, Operand)


def as_tensor(x: Any, dtype: DType, place: Any) -> Any:
    if isinstance(x, Operand):
        return x if x.dtype is dtype else ops.cast(x, dtype)
    if x is None or isinstance(x, str | bytes):
        raise invalid_type(f"got {x!r}, expected a Tensor, an array or numbers")
    return paddle.to_tensor(x, dtype, place)


def positive(x: Tensor, owner: str, name: str) -> Tensor:
    """`x`, once it is checked. A Program checks it at every run."""
    return ops.validated(x, x > 0, x, owner, f"got {name} {{}}, expected a positive number")


def batched(x: Tensor, shape: Shape) -> Tensor:
    """`x`, broadcast with a shape."""
    shape = broadcast_shapes(x.dims, shape)
    return x if x.dims == shape else ops.expand(x, shape)


def sum_last(x: Tensor, count: int) -> Tensor:
    """The sum over a number of last axes."""
    return x.sum(list(range(-count, 0))) if count else x


def inside_unit(x: Tensor) -> Tensor:
    """`x` with 0 and 1 moved to their neighbours, where a logarithm is finite."""
    info = paddle.finfo(x.dtype)
    return x.clip(info.tiny, 1 - info.eps / 2)


def log_gamma_sample(concentration: Tensor, shape: Shape) -> Tensor:
    """Logarithms of gamma samples. The samples underflow where the concentration is small."""
    a = ops.convert(concentration, concentration.dtype.widened)
    lifted = paddle.standard_gamma(batched(a + 1, shape))
    wait = create(lambda: ops.exponential(ops.next_key(), 1.0, shape, a.dtype), a._spec.place)
    return lifted.log() - wait / a
