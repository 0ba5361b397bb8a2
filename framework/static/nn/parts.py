"""What the layers as functions are built from."""

import math
from collections.abc import Sequence
from typing import Any

import paddle
from paddle.devices import DTypeLike
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, unique_name
from paddle.ops.core.sizes import is_known


class Parameters:
    """Makes the parameters of one call, named after it, in the dtype of its input."""

    def __init__(self, name: str, dtype: DTypeLike) -> None:
        self.owner, self.dtype = unique_name(name), dtype

    def weight(self, shape: Sequence[int], attr: Any, start: Any = None, bias: bool = False) -> Any:
        if attr is False:
            return None
        if isinstance(start, float):
            start = paddle.nn.initializer.Constant(start)
        attr = paddle.ParamAttr._to_attr(attr)
        return paddle.create_parameter(shape, self.dtype, self.owner, attr, bias, start)

    def bias(self, shape: Sequence[int], attr: Any) -> Any:
        return self.weight(shape, attr, bias=True)

    def affine(self, size: int, weight_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
        return self.weight([size], weight_attr, 1.0), self.bias([size], bias_attr)


def known_size(x: Any, axes: int | slice) -> int:
    """The size of an axis, or the product of several, which a parameter's shape depends on."""
    if not isinstance(x, Operand):
        raise invalid_type(f"got a {type(x).__name__}, expected a Tensor")
    if isinstance(axes, int) and not -x.ndim <= axes < x.ndim:
        raise invalid_argument(f"got shape {x.shape}, expected one that has an axis {axes}")
    size = x.dims[axes] if isinstance(axes, int) else math.prod(x.dims[axes])
    if not is_known(size):
        raise invalid_argument(f"got shape {x.shape}, expected known sizes for the features")
    return size


def channels_of(x: Any, layout: str) -> int:
    return known_size(x, 1 if layout.startswith("NC") else -1)


def activated(x: Any, act: str | None) -> Any:
    if act is None:
        return x
    function = getattr(paddle.nn.functional, act, None) or getattr(paddle, act, None)
    if not callable(function):
        raise invalid_argument(f"got the activation {act!r}, expected a name such as 'relu'")
    return function(x)


def as_many(value: Any, rank: int) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] * rank
