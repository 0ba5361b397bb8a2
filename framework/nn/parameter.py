"""Making parameters."""

import operator
from collections.abc import Sequence
from typing import Any

from paddle.base.param_attr import ParamAttr
from paddle.devices import DTypeLike, PlaceLike, as_place
from paddle.devices.errors import invalid_argument
from paddle.engine import variables
from paddle.engine.graph.names import unique_name
from paddle.ops import Spec
from paddle.ops.promotion import default_float

from .initializer import XavierUniform


def new_parameter(
    owner: str,
    shape: Sequence[int],
    attr: Any,
    dtype: DTypeLike | None,
    is_bias: bool,
    default_initializer: Any,
    device: PlaceLike | None = None,
) -> Any:
    """A parameter named after its owner, or None if `attr` is False."""
    if attr is False:
        return None
    attr, sizes = ParamAttr._to_attr(attr), list(map(operator.index, shape))
    if min(sizes, default=0) < 0:
        raise invalid_argument(f"create_parameter: got shape {sizes}, expected no negative size")
    spec = Spec(sizes, dtype or default_float(), None if device is None else as_place(device))
    name = attr.name or unique_name(f"{owner}.{'b' if is_bias else 'w'}")
    parameter = variables.filled(0, spec, name, parameter=True, trainable=attr.trainable)
    parameter.regularizer, parameter.need_clip = attr.regularizer, attr.need_clip
    parameter.learning_rate = attr.learning_rate
    initializer = attr.initializer or default_initializer
    if initializer is None and not is_bias and spec.dtype.kind == "f":
        initializer = XavierUniform()
    if initializer is not None:
        initializer(parameter, None)
    return parameter


def create_parameter(
    shape: Sequence[int],
    dtype: DTypeLike,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Any = None,
) -> Any:
    """A tensor to train. By default a bias starts at zero, and a weight as `XavierUniform`."""
    owner, attr = name or unique_name("create_parameter"), ParamAttr(name) if attr is None else attr
    return new_parameter(owner, shape, attr, dtype, is_bias, default_initializer)
