"""Checks of arguments, which libraries built on Paddle call."""

from collections.abc import Collection
from typing import Any

from paddle.devices import DTypeLike, as_dtype
from paddle.devices.errors import invalid_type
from paddle.engine import Operand
from paddle.ops.core.sizes import Size

Types = type | tuple[type, ...]


def convert_dtype(dtype: DTypeLike) -> str:
    """The name of a dtype. As in Paddle, that of bfloat16 is "uint16"."""
    return as_dtype(dtype).label.replace("bfloat16", "uint16")


def check_type(
    input: Any, input_name: str, expected_type: Types, op_name: str, extra_message: str = ""
) -> None:
    """Raise unless `input` has one of the types. Tensors of both modes count as one type."""
    types = expected_type if isinstance(expected_type, tuple) else (expected_type,)
    takes_tensors = any(issubclass(kind, Operand) for kind in types)
    if not isinstance(input, (*types, Operand) if takes_tensors else types):
        expected = " or ".join(kind.__name__ for kind in types)
        message = f"{op_name}: got a {type(input).__name__} as {input_name}, expected {expected}"
        raise invalid_type(f"{message}. {extra_message}".rstrip(". "))


def check_dtype(
    input_dtype: DTypeLike,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """Raise unless a dtype is one of those named."""
    label = as_dtype(input_dtype).label
    names = [expected_dtype] if isinstance(expected_dtype, str) else expected_dtype
    if label not in names and convert_dtype(label) not in names:
        message = f"{op_name}: got {input_name} of dtype {label}, expected one of {list(names)}"
        raise invalid_type(f"{message}. {extra_message}".rstrip(". "))


def check_variable_and_dtype(
    input: Any,
    input_name: str,
    expected_dtype: Collection[str],
    op_name: str,
    extra_message: str = "",
) -> None:
    """Raise unless `input` is a tensor of one of the dtypes named."""
    check_type(input, input_name, Operand, op_name, extra_message)
    check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)


def check_shape(
    shape: Any,
    op_name: str,
    expected_shape_type: Types = (list, tuple, Operand),
    expected_element_type: Types = (int, Size, Operand),
    expected_tensor_dtype: Collection[str] = ("int32", "int64"),
) -> None:
    """Raise unless `shape` is an integer tensor, or a list of integers and such tensors."""
    check_type(shape, "shape", expected_shape_type, op_name)
    for size in [shape] if isinstance(shape, Operand) else shape:
        if size is not shape:
            check_type(size, "a size", expected_element_type, op_name)
        if isinstance(size, Operand):
            check_dtype(size.dtype, "shape", expected_tensor_dtype, op_name)
