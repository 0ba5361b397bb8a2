"""OpTest: the harness that Paddle's op tests are written for. See `docs/conformance.md`."""

import random
import unittest
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddle.devices import Place, PlaceLike, as_dtype, as_place, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.interop.paddle_ops.binding import requested_dtype, without_halves

from .helpers.utils import static_guard as paddle_static_guard
from .op_case import OpCase, Slots
from .op_gradients import (
    assert_gradient,
    finite_differences,
    gradient_function,
    one_each,
    output_weights,
)
from .op_outputs import assert_alike, assert_output, doubled, implied_dtypes, rounding
from .op_tools import (
    OpTestTool,
    _set_use_system_allocator,
    check_out_dtype,
    convert_float_to_uint16,
    convert_uint16_to_float,
    get_device_place,
    get_devices,
    get_numeric_gradient,
    get_places,
    is_custom_device,
    randomize_probability,
    skip_check_grad_ci,
)
from .running import Arrays, run_eagerly, run_expanded, run_recorded

__all__ = [
    "OpTest",
    "OpTestTool",
    "_set_use_system_allocator",
    "check_out_dtype",
    "convert_float_to_uint16",
    "convert_uint16_to_float",
    "get_device_place",
    "get_devices",
    "get_numeric_gradient",
    "get_places",
    "is_custom_device",
    "paddle_static_guard",
    "randomize_probability",
    "skip_check_grad_ci",
]

Names = str | Collection[str]

#: These choose among Paddle's own back ends and checks, so they cannot change a result here.
_IDLE_FLAGS = (
    *("check_auto_parallel", "check_cinn", "check_eager", "check_pir", "check_pir_onednn"),
    *("check_symbol_infer", "check_inplace", "in_place", "inplace_atol"),
)
_WAY_FLAGS = ("check_dygraph", "check_prim", "check_prim_pir", "only_check_prim")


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
    dtype: Any = None
    check_pir_onednn = False

    @classmethod
    def setUpClass(cls) -> None:
        """Seed the generators that tests draw their inputs from, until the class is done."""
        cls.addClassCleanup(np.random.set_state, np.random.get_state())
        cls.addClassCleanup(random.setstate, random.getstate())
        np.random.seed(0)
        random.seed(0)

    @staticmethod
    def np_dtype_to_base_dtype(array: np.ndarray) -> np.ndarray:
        """Arrays need no conversion."""
        return array

    def is_float16_op(self) -> bool:
        return self._has_dtype(dtypes.float16)

    def is_bfloat16_op(self) -> bool:
        return self._has_dtype(dtypes.bfloat16)

    def check_output(self, *args: Any, **options: Any) -> None:
        """`check_output_with_place` on each of the test's places."""
        for place in self._get_places():
            self.check_output_with_place(place, *args, **options)

    def check_grad(self, *args: Any, **options: Any) -> None:
        """`check_grad_with_place` on each of the test's places."""
        for place in self._get_places():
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
        requested = requested_dtype(self.attrs or {})
        for way, run, case in self._ways(flags):
            skipped = case.outputs.expand(no_check_set, strict=False)
            checked = [k for k in case.outputs.arrays if k in case.expected and k not in skipped]
            if not checked:
                raise invalid_argument("OpTest: there is no output left to check")
            arrays = list(case.inputs.arrays.values())
            results = run(case, arrays, place)
            implied = implied_dtypes(arrays, requested)
            for name in checked:
                with self._blaming(f"the output {name}", way, place):
                    actual = np.asarray(case.result(results, name))
                    least = rounding([actual, *arrays])
                    bounds = max(rtol, least), max(atol, least)
                    assert_output(actual, case.outputs.arrays[name], implied, *bounds, equal_nan)

    def check_output_customized(
        self, checker: Callable[[Arrays], Any], custom_place: PlaceLike | None = None, **flags: Any
    ) -> None:
        """`check_output_with_place_customized` on each of the test's places, and one more."""
        for place in dict.fromkeys([*self._get_places(), *filter(None, [custom_place])]):
            self.check_output_with_place_customized(checker, place, **flags)

    def check_output_with_place_customized(
        self, checker: Callable[[Arrays], Any], place: PlaceLike, **flags: Any
    ) -> None:
        """Leave the judging to `checker`, which gets the list of results from each way."""
        place = as_place(place)
        for way, run, case in self._ways(flags):
            with self._blaming("the output", way, place):
                checker(run(case, list(case.inputs.arrays.values()), place))

    def calc_output(self, place: PlaceLike) -> Arrays:
        """The results of a run as a Program."""
        case = self._case(self.python_api)
        return run_recorded(case, list(case.inputs.arrays.values()), as_place(place))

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
        numeric_place: PlaceLike | None = None,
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
            where = as_place(numeric_place or place)
            exact = self._case(self.python_api, without_halves(self.attrs or {}))
            expected = finite_differences(exact, wanted, weights, numeric_grad_delta, where)
        else:
            given = one_each("user_defined_grads", user_defined_grads, wanted)
            expected = [doubled(grad)[None] for grad in given]
        slack = atol * max(np.abs(doubled(x)).max(initial=0) for x in weights.values())
        bound = max(max_relative_error, 4 * rounding([*arrays, *outputs.values()]))
        for way, run, case in ways:
            grads = run(gradient_function(case, wanted, blocked, weights), arrays, place)
            for name, grad, answers in zip(wanted, grads, expected, strict=True):
                with self._blaming(f"the gradient of {name}", way, place):
                    assert_alike(np.asarray(grad), answers[0].shape, case.inputs.arrays[name].dtype)
                    assert_gradient(doubled(np.asarray(grad)), answers, bound, slack)

    def _get_places(self) -> list[Place]:
        """Where checks that name no place run. Test files for a plug-in replace this."""
        return get_places()

    def _check_grad_helper(self) -> None:
        """Test files call this before `get_numeric_gradient`. It fails if the case is malformed."""
        self._case(self.python_api)

    def _has_dtype(self, dtype: dtypes.DType) -> bool:
        arrays = Slots(self.inputs).arrays.values()
        return dtype in map(as_dtype, filter(None, [self.dtype, *(x.dtype.name for x in arrays)]))

    def _case(self, api: Any, attrs: Mapping[str, Any] | None = None) -> OpCase:
        attrs = attrs or self.attrs or {}
        return OpCase(self.op_type, self.inputs, attrs, self.outputs, api, self.python_out_sig)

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
