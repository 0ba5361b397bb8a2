"""The functions that test files import from `op_test`, beside `OpTest`."""

import unittest
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from paddle import static
from paddle.device import get_all_custom_device_type, get_all_device_type
from paddle.devices import DTypeLike, Place, as_dtype, as_place, current_place, registry
from paddle.devices.errors import invalid_type

from .op_case import OpCase, as_array
from .op_gradients import finite_differences, output_weights
from .running import run_eagerly

TestClass = TypeVar("TestClass", bound=type)


def convert_float_to_uint16(float_list: Any, data_format: str = "NCHW") -> np.ndarray:
    """The upper 16 bits of each float32: a bfloat16, rounded towards zero, in any layout."""
    return np.asarray(np.asarray(float_list, np.float32).view(np.uint32) >> 16, np.uint16)


def convert_uint16_to_float(in_list: Any) -> np.ndarray:
    """bfloat16 values, or their bits, as float32."""
    array = np.asarray(in_list)
    is_bits = array.dtype.kind in "iu"
    return as_array(array.astype(np.uint16) if is_bits else array).astype(np.float32)


def is_custom_device() -> bool:
    """Whether any `CustomPlace` is usable."""
    return bool(get_all_custom_device_type())


def get_device_place(device_id: int = 0) -> Place:
    """A place of the first kind of accelerator, or the CPU."""
    return as_place(f"{registry.preferred_kind()}:{device_id}")


def get_places() -> list[Place]:
    """The CPU, and the first device of each kind of accelerator."""
    return [as_place(kind) for kind in get_devices()]


def get_devices() -> list[str]:
    """`get_places()`, as the names that `set_device` takes."""
    return ["cpu", *get_all_device_type()]


def skip_check_grad_ci(reason: str | None = None) -> Callable[[TestClass], TestClass]:
    """Mark a test class as having, for the reason given, no gradient to check."""
    if not isinstance(reason, str):
        raise invalid_type(f"skip_check_grad_ci: got the reason {reason!r}, expected a string")

    def mark(test_class: Any) -> Any:
        test_class.no_need_check_grad = True
        return test_class

    return mark


class OpTestTool:
    """Decorators that skip a test."""

    skip_if = staticmethod(unittest.skipIf)

    @staticmethod
    def skip_if_not_cpu() -> Any:
        return unittest.skipUnless(current_place() == as_place("cpu"), "needs the CPU")

    skip_if_not_cpu_bf16 = skip_if_not_cpu  # every processor has bfloat16 here


def _set_use_system_allocator(value: bool | None = None) -> None:
    """A hint about Paddle's memory pool, which cannot change a result."""


def randomize_probability(batch_size: int, class_num: int, dtype: Any = "float32") -> np.ndarray:
    """Rows of random probabilities that sum to 1, and stay clear of 0."""
    shares = np.random.uniform(0.1, 1, (batch_size, class_num))
    return (shares / shares.sum(1, keepdims=True)).astype(dtype)


def check_out_dtype(
    api_fn: Callable[..., Any],
    in_specs: Sequence[Sequence[Any]],
    expect_dtypes: Sequence[DTypeLike],
    target_index: int = 0,
    **configs: Any,
) -> None:
    """Fail unless the recorded result has the dtype of one input, for each of these dtypes.

    A spec is `(shape,)` or `(shape, dtype)`. Other inputs than the target default to float32.
    """
    for dtype in map(as_dtype, expect_dtypes):
        with static.program_guard(static.Program(), static.Program()):
            inputs = [
                static.data(f"x{n}", shape, dtype if n == target_index else (*own, "float32")[0])
                for n, (shape, *own) in enumerate(in_specs)
            ]
            result = api_fn(*inputs, **configs)
        assert result.dtype is dtype, f"got dtype {result.dtype.label}, expected {dtype.label}"


def get_numeric_gradient(
    place: Place,
    scope: Any,
    op: Any,
    inputs: dict[str, Any],
    input_to_check: str,
    output_names: Sequence[str],
    delta: float | None = None,
    in_place: bool = False,
) -> np.ndarray:
    """Finite differences of an op from `testsuite.create_op`, for `user_defined_grads`."""
    case = OpCase(op.type, inputs, op.attrs, op.outputs)
    results = run_eagerly(case, list(case.inputs.arrays.values()), place)
    outputs = {name: case.result(results, name) for name in case.outputs.expand(output_names)}
    weights = output_weights(outputs, None, averaged=True)
    return finite_differences(case, [input_to_check], weights, delta, place)[0][0]
