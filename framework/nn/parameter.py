"""Making parameters."""

import functools
import operator
import warnings
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike, as_place
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Trainable, mode, unique_name, variables
from paddle.engine import Parameter as EagerParameter
from paddle.nn.param_attr import ParamAttr, WeightNormParamAttr
from paddle.ops import Spec
from paddle.ops.core.promotion import default_float
from paddle.tensor.creation import to_tensor

from .initializer import Assign, XavierUniform
from .initializer.initializer import GLOBAL
from .initializer.lazy_init import gives_values_now, initialize_or_defer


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
    initializer = attr.initializer or GLOBAL["bias" if is_bias else "weight"] or default_initializer
    if isinstance(initializer, Assign) and (given := list(initializer._value.shape)) != sizes:
        message = f"{owner}: a parameter takes the shape {given} of its Assign, not {sizes}"
        warnings.warn(message, stacklevel=3)
        sizes = given
    spec = Spec(sizes, dtype or default_float(), None if device is None else as_place(device))
    name = attr.name or unique_name(f"{owner}.{'b' if is_bias else 'w'}")
    if initializer is None and not is_bias and spec.dtype.kind == "f":
        initializer = XavierUniform()
    is_direct = gives_values_now(initializer)
    values = initializer.values if is_direct else functools.partial(ops.full, 0)
    parameter = variables.made(values, spec, name, parameter=True, trainable=attr.trainable)
    parameter.regularizer, parameter.need_clip = attr.regularizer, attr.need_clip
    parameter.learning_rate = attr.learning_rate
    parameter.do_model_average = attr.do_model_average
    if not is_direct:
        initialize_or_defer(parameter, initializer)
    if isinstance(attr, WeightNormParamAttr):
        parameter._weight_norm = attr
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
    parameter = new_parameter(owner, shape, attr, dtype, is_bias, default_initializer)
    if not isinstance(attr, WeightNormParamAttr):
        return parameter
    from .layer import Layer  # which makes its parameters here

    holder = Layer()
    holder.add_parameter("weight", parameter)
    return holder.get_buffer("weight")


def copy_as_parameter(data: Any, name: str, trainable: bool) -> Any:
    """A new parameter that starts with the values of a tensor."""
    data = variables.lasting(data)
    spec = data._spec.on(None)
    return variables.create(lambda: ops.copy(data), spec, name, True, trainable)


class _AnyParameter(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        if cls is Parameter:
            return isinstance(instance, Trainable)
        return super().__instancecheck__(instance)


class Parameter(EagerParameter, metaclass=_AnyParameter):
    """A parameter on the memory of `data`. Every parameter, in either mode, is an instance."""

    def __new__(cls, data: Any = None, requires_grad: bool = True) -> Any:
        data = data if isinstance(data, Operand) else to_tensor([] if data is None else data)
        name = unique_name("parameter")
        if not mode.is_eager():
            parameter = copy_as_parameter(data, name, requires_grad)
        else:
            parameter = object.__new__(EagerParameter)
            parameter._share(data)
            parameter.name, parameter.stop_gradient = name, not requires_grad
        if cls is not Parameter and isinstance(parameter, EagerParameter):
            parameter.__class__ = cls
        return parameter

    def __init__(self, data: Any = None, requires_grad: bool = True) -> None:
        """`__new__` has done it all."""
