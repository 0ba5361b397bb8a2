"""OpTest: the harness that Paddle's op tests are written for. See `docs/conformance.md`."""

import random
import unittest
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from paddle.device import get_all_custom_device_type, get_all_device_type
from paddle.devices import Place, PlaceLike, as_dtype, as_place, dtypes, registry
from paddle.devices.errors import invalid_argument, invalid_type

from .op_case import OpCase, as_array, entry_for
from .op_gradients import (
    assert_gradient,
    doubled,
    finite_differences,
    gradient_function,
    one_each,
    output_weights,
)
from .running import Arrays, run_eagerly, run_expanded, run_recorded

__all__ = [
    "OpTest",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "get_device_place",
    "get_places",
    "is_custom_device",
    "skip_check_grad_ci",
]

Names = str | Collection[str]
TestClass = TypeVar("TestClass", bound=type)

#: These choose among Paddle's own back ends and checks, so they cannot change a result here.
_IDLE_FLAGS = (
    *("check_auto_parallel", "check_cinn", "check_pir", "check_pir_onednn", "check_symbol_infer"),
    *("in_place", "inplace_atol"),
)
_WAY_FLAGS = ("check_dygraph", "check_prim", "check_prim_pir", "only_check_prim")
#: No tolerance is taken to be less than a half type's rounding.
_ROUNDING = {dtypes.float16: 1e-3, dtypes.bfloat16: 1e-2}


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
    return [as_place(kind) for kind in ("cpu", *get_all_device_type())]


def skip_check_grad_ci(reason: str | None = None) -> Callable[[TestClass], TestClass]:
    """Mark a test class as having, for the reason given, no gradient to check."""
    if not isinstance(reason, str):
        raise invalid_type(f"skip_check_grad_ci: got the reason {reason!r}, expected a string")

    def mark(test_class: Any) -> Any:
        test_class.no_need_check_grad = True
        return test_class

    return mark


def _assert_alike(actual: np.ndarray, expected: np.ndarray, dtype: np.dtype) -> None:
    assert actual.shape == expected.shape, (
        f"got shape {list(actual.shape)}, expected {list(expected.shape)}"
    )
    assert actual.dtype == dtype, f"got dtype {actual.dtype}, expected {dtype}"


class OpTest(unittest.TestCase):
    """A test of one op. `setUp` gives `inputs`, `attrs`, `outputs`, and `python_api` or `op_type`.

    Each check runs the op eagerly and as a Program, whatever the present mode, and as primitives
    too if `check_prim_pir` is set.
    """

    op_type: str | None = None
    python_api: Any = None
    #: Used in place of `python_api` for the run as primitives.
    public_python_api: Any = None
    #: The outputs that `python_api` returns, in order, if it does not return them all.
    python_out_sig: Sequence[str] | None = None
    inputs: Mapping[str, Any] = {}
    attrs: Mapping[str, Any] = {}
    outputs: Mapping[str, Any] = {}
    #: The tolerances of a check of outputs that names none.
    atol = rtol = 1e-5

    @classmethod
    def setUpClass(cls) -> None:
        """Seed the generators that tests draw their inputs from, until the class is done."""
        cls.addClassCleanup(np.random.set_state, np.random.get_state())
        cls.addClassCleanup(random.setstate, random.getstate())
        np.random.seed(0)
        random.seed(0)

    def check_output(self, *args: Any, **options: Any) -> None:
        """`check_output_with_place` on each of `get_places()`."""
        for place in get_places():
            self.check_output_with_place(place, *args, **options)

    def check_grad(self, *args: Any, **options: Any) -> None:
        """`check_grad_with_place` on each of `get_places()`."""
        for place in get_places():
            self.check_grad_with_place(place, *args, **options)

    def check_output_with_place(
        self,
        place: PlaceLike,
        atol: float | None = None,
        rtol: float | None = None,
        no_check_set: Names | None = None,
        equal_nan: bool = False,
        **flags: Any,
    ) -> None:
        """Fail unless each output has the expected shape, dtype and values. Integers are exact."""
        place = as_place(place)
        atol, rtol = self.atol if atol is None else atol, self.rtol if rtol is None else rtol
        for way, run, case in self._ways(flags):
            skipped = case.outputs.expand(no_check_set, strict=False)
            checked = {k: v for k, v in case.outputs.arrays.items() if k not in skipped}
            if not checked:
                raise invalid_argument("OpTest: there is no output left to check")
            arrays = list(case.inputs.arrays.values())
            results = run(case, arrays, place)
            for name, expected in checked.items():
                with self._blaming(f"the output {name}", way, place):
                    actual = np.asarray(case.result(results, name))
                    dtype = as_dtype(actual.dtype)
                    # What half inputs should give may be written in a wider float.
                    is_half = dtype.is_half and any(x.dtype == actual.dtype for x in arrays)
                    is_wider = is_half and expected.dtype in (np.float32, np.float64)
                    _assert_alike(actual, expected, actual.dtype if is_wider else expected.dtype)
                    if dtype.is_inexact:
                        least = _ROUNDING.get(dtype, 0)
                        bounds = max(rtol, least), max(atol, least)
                        np.testing.assert_allclose(
                            doubled(actual), doubled(expected), *bounds, equal_nan
                        )
                    else:
                        np.testing.assert_array_equal(actual, expected)

    def check_grad_with_place(
        self,
        place: PlaceLike,
        inputs_to_check: Names,
        output_names: Names,
        no_grad_set: Names | None = None,
        numeric_grad_delta: float | None = None,
        in_place: bool = False,
        max_relative_error: float = 0.005,
        user_defined_grads: Sequence[Any] | None = None,
        user_defined_grad_outputs: Any = None,
        atol: float = 1e-5,
        **flags: Any,
    ) -> None:
        """Fail unless the inputs' gradients match finite differences, or `user_defined_grads`.

        An element's error is relative to its own size or to the gradient's mean size, whichever
        is larger. `atol`, times the largest weight of an output, is allowed on top.
        """
        place, ways = as_place(place), self._ways(flags)
        case = self._case(self.python_api)
        arrays = list(case.inputs.arrays.values())
        wanted = case.inputs.expand(inputs_to_check)
        blocked = set(case.inputs.expand(no_grad_set, strict=False))
        usable = [k for k, x in case.inputs.arrays.items() if as_dtype(x.dtype).is_inexact]
        if not wanted or not set(wanted) <= set(usable) - blocked:
            raise invalid_argument(
                f"OpTest: got {wanted} to check, expected float inputs outside no_grad_set"
            )
        results = run_eagerly(case, arrays, place)
        outputs = {name: case.result(results, name) for name in case.outputs.expand(output_names)}
        weights = output_weights(outputs, user_defined_grad_outputs, user_defined_grads is not None)
        expected: Arrays
        if user_defined_grads is None:
            expected = finite_differences(case, wanted, weights, numeric_grad_delta, place)
        else:
            given = one_each("user_defined_grads", user_defined_grads, wanted)
            expected = [doubled(grad)[None] for grad in given]
        slack = atol * max(np.abs(doubled(x)).max(initial=0) for x in weights.values())
        rounding = max(_ROUNDING.get(as_dtype(x.dtype), 0) for x in (*arrays, *outputs.values()))
        bound = max(max_relative_error, 4 * rounding)
        for way, run, case in ways:
            grads = run(gradient_function(case, wanted, blocked, weights), arrays, place)
            for name, grad, answers in zip(wanted, grads, expected, strict=True):
                with self._blaming(f"the gradient of {name}", way, place):
                    _assert_alike(np.asarray(grad), answers[0], case.inputs.arrays[name].dtype)
                    assert_gradient(doubled(np.asarray(grad)), answers, bound, slack)

    def _case(self, api: Any) -> OpCase:
        # XShape is bookkeeping of Paddle's kernels, which no function returns.
        slots = self.python_out_sig or [slot for slot in self.outputs if slot != "XShape"]
        outputs = {slot: self.outputs[slot] for slot in slots}
        return OpCase(api or entry_for(self.op_type), self.inputs, self.attrs or {}, outputs)

    def _ways(self, flags: dict[str, Any]) -> list[tuple[str, Callable[..., Any], OpCase]]:
        """Each way of running that the flags ask for: its name, its runner and its case."""
        known = (*_WAY_FLAGS, *_IDLE_FLAGS)
        if unknown := sorted(flags.keys() - known):
            raise invalid_type(f"OpTest: got the options {unknown}, expected some of {known}")
        api = self.python_api
        ways: list[tuple[str, Callable[..., Any], OpCase]] = []
        if not flags.get("only_check_prim"):
            if flags.get("check_dygraph", True):
                ways.append(("in eager mode", run_eagerly, self._case(api)))
            ways.append(("as a Program", run_recorded, self._case(api)))
        if any(map(flags.get, ("check_prim", "check_prim_pir", "only_check_prim"))):
            api = self.public_python_api or api
            ways.append(("as primitives", run_expanded, self._case(api)))
        return ways

    @contextmanager
    def _blaming(self, what: str, way: str, place: Place) -> Iterator[None]:
        try:
            yield
        except AssertionError as error:
            name = self.op_type or type(self).__name__
            raise self.failureException(
                f"{name}: {what} is wrong {way} on {place}: {error}"
            ) from None
