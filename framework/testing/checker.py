"""The tests that every entry of the op table gets, derived from its samples."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, DTypeLike, Place, PlaceLike, as_dtype, as_place, current_place
from paddle.devices.dtypes import FLOAT, complex128, float64
from paddle.devices.errors import invalid_argument
from paddle.devices.places import CPUPlace
from paddle.engine import as_tuple, mode
from paddle.ops import Input, Op, Sample
from paddle.ops.core.samples import unary

from .running import Arrays, TensorFunction, run_eagerly, run_expanded, run_recorded

_TOLERANCES = {"bfloat16": 2e-2, "float16": 3e-3, "float32": 2e-5, "complex64": 2e-5}
_STEP = 1e-6


def _draw(spec: Input, dtype: DType, random: np.random.Generator) -> np.ndarray:
    dtype = as_dtype(spec.dtype or dtype)
    if dtype.is_inexact:
        values: Any = random.uniform(spec.low, spec.high, spec.shape)
        if dtype.kind == "c":
            values = values + 1j * random.uniform(-0.4, 0.4, spec.shape)
    else:
        low = max(math.ceil(spec.low), 0) if dtype.kind in "bu" else math.ceil(spec.low)
        high = min(int(spec.high), 1) if dtype.kind == "b" else int(spec.high)
        values = random.integers(low, max(high, low), spec.shape, endpoint=True)
    return np.asarray(values).astype(dtype.numpy)


def _exact(array: Any) -> Any:
    """An array in the widest type of its kind."""
    if not isinstance(array, np.ndarray):
        return array
    kind = as_dtype(array.dtype).kind
    return array.astype({"f": np.float64, "c": np.complex128, "b": bool}.get(kind, np.int64))


def assert_close(actual: Arrays, expected: Sequence[Any], tolerance: float = 0) -> None:
    """Integers must be equal once the expected ones have wrapped; floats, within rounding."""
    assert len(actual) == len(expected), f"got {len(actual)} results, expected {len(expected)}"
    for got, want in zip(actual, map(np.asarray, expected), strict=True):
        assert got.shape == want.shape, f"got shape {list(got.shape)}, expected {list(want.shape)}"
        dtype = as_dtype(got.dtype)
        if dtype.is_inexact:
            bound = max(tolerance, _TOLERANCES.get(dtype.label, 1e-11))
            np.testing.assert_allclose(
                got.astype(complex), want.astype(complex), rtol=bound, atol=bound
            )
        else:
            np.testing.assert_array_equal(got, want.astype(np.int64).astype(got.dtype))


@contextmanager
def _stage(op: Op, sample: Sample, dtype: DType, what: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        raise AssertionError(
            f"{op.name}: {what} is wrong for {sample} in {dtype.label}: {error}"
        ) from None
    except Exception as error:
        error.add_note(f"while checking {what} of {op.name} for {sample} in {dtype.label}")
        raise


def _fill(sample: Sample, tensors: Iterable[Any]) -> list[Any]:
    remaining = iter(tensors)
    return [next(remaining) if isinstance(x, Input) else x for x in sample.operands]


def _gradient_of(function: TensorFunction, weights: Arrays) -> TensorFunction:
    """The gradient, for every inexact operand, of a weighted sum of the function's results."""

    def gradient(*operands: Any) -> list[Any]:
        inputs = [x for x in operands if x.dtype.is_inexact]
        for x in inputs:
            x.stop_gradient = False
        pairs = zip(as_tuple(function(*operands)), weights, strict=True)
        outputs, grads = zip(
            *((y, y._tensor(w)) for y, w in pairs if y.dtype.is_inexact), strict=True
        )
        found = mode.gradients(outputs, inputs, grads, retain_graph=True, create_graph=True)
        return [ops.full_like(x, 0) if g is None else g for x, g in zip(inputs, found, strict=True)]

    return gradient


def _backward_of(function: TensorFunction, weights: Arrays) -> TensorFunction:
    """The same through `Tensor.backward`, which takes the compiled path that training does."""

    def gradient(*operands: Any) -> list[Any]:
        inputs = [x for x in operands if x.dtype.is_inexact]
        for x in inputs:
            x.stop_gradient = False
        for y, weight in zip(as_tuple(function(*operands)), weights, strict=True):
            if y.dtype.is_inexact:
                y.backward(y._tensor(weight), retain_graph=True)
        return [ops.full_like(x, 0) if x.grad is None else x.grad for x in inputs]

    return gradient


def _inner(left: Arrays, right: Arrays) -> float:
    return sum(np.vdot(_exact(x), _exact(y)).real for x, y in zip(left, right, strict=True))


class _Case:
    """One sample in one dtype."""

    def __init__(self, op: Op, sample: Sample, dtype: DType, place: Place) -> None:
        self.op, self.sample, self.dtype, self.place = op, sample, dtype, place
        self.random = np.random.default_rng(0)
        self.arrays = [
            _draw(x, dtype, self.random) for x in sample.operands if isinstance(x, Input)
        ]
        self.stage = functools.partial(_stage, op, sample, dtype)

    def call(self, *tensors: Any) -> Any:
        return self.determined(self.op(*_fill(self.sample, tensors), **self.sample.attrs))

    def determined(self, results: Any) -> Any:
        """The CPU shares the reference's libraries, so there the results themselves must match."""
        if self.op.determined is None or self.place.is_cpu_place():
            return results
        return self.op.determined(*as_tuple(results))

    def like(self, arrays: Arrays) -> list[np.ndarray]:
        """Random floats of the same shapes and dtypes, and zeros for integers."""
        return [
            _draw(Input(x.shape, -1, 1), as_dtype(x.dtype), self.random)
            if as_dtype(x.dtype).is_inexact
            else np.zeros_like(x)
            for x in arrays
        ]

    def agree(self, function: TensorFunction, what: str, symbolic: bool) -> list[np.ndarray]:
        """The eager results, once every other way of running has given the same."""
        with self.stage(what):
            results = run_eagerly(function, self.arrays, self.place)
        ways: dict[str, Callable[..., Arrays]] = {
            "as a Program": run_recorded,
            "as primitives": run_expanded,
        }
        if not self.place.is_cpu_place():
            ways["on the CPU"] = lambda *call: run_eagerly(call[0], call[1], CPUPlace())
        if symbolic:
            ways["as a Program with unknown sizes"] = functools.partial(
                run_recorded, unknown_rows=True
            )
        for name, run in ways.items():
            with self.stage(f"{what} {name}"):
                others = run(function, self.arrays, self.place)
                assert [np.asarray(x).dtype for x in others] == [x.dtype for x in results], (
                    "dtypes differ"
                )
                if not self.op.stateful:
                    assert_close(others, results, _TOLERANCES.get(self.dtype.label, 0))
        return results

    def check(self) -> None:
        op, is_exact = self.op, self.dtype in (float64, complex128)
        results = self.agree(self.call, "the result", symbolic=is_exact)
        if op.reference:
            with self.stage("the result, against the reference,"), warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                expected = op.reference(
                    *map(_exact, _fill(self.sample, self.arrays)), **self.sample.attrs
                )
                expected = self.determined(expected)
                assert_close(results, expected if isinstance(expected, tuple) else [expected])
        has_floats = (
            any(as_dtype(x.dtype).is_inexact for x in xs) for xs in (self.arrays, results)
        )
        if not all(has_floats) or op.gradient is False or (op.kernel and op.gradient is None):
            return
        weights = self.like(results)
        first = _gradient_of(self.call, weights)
        grads = self.agree(first, "the gradient", symbolic=is_exact)
        with self.stage("the gradient by backward()"):
            by_backward = run_eagerly(_backward_of(self.call, weights), self.arrays, self.place)
            assert_close(by_backward, grads, _TOLERANCES.get(self.dtype.label, 0))
        if is_exact and all(
            x.dtype in (np.float64, np.complex128) for x in results if x.dtype.kind in "fcV"
        ):
            self.check_slope(self.call, weights, grads, "the gradient")
            weights = self.like(grads)
            second = self.agree(_gradient_of(first, weights), "the second gradient", symbolic=False)
            self.check_slope(first, weights, second, "the second gradient")

    def check_slope(
        self, function: TensorFunction, weights: Arrays, grads: Arrays, what: str
    ) -> None:
        """Compare each operand's gradient with a finite difference along a random direction."""
        floats = [n for n, x in enumerate(self.arrays) if as_dtype(x.dtype).is_inexact]
        for position, grad in zip(floats, grads, strict=True):
            if not grad.size:
                continue
            (direction,) = self.like([grad])
            ends = []
            for step in (_STEP, -_STEP):
                moved = list(self.arrays)
                moved[position] = np.asarray(moved[position] + step * direction)
                ends.append(_inner(run_eagerly(function, moved, self.place), weights))
            with self.stage(f"{what} of operand {position}, against finite differences,"):
                slope = (ends[0] - ends[1]) / (2 * _STEP)
                np.testing.assert_allclose(_inner([grad], [direction]), slope, rtol=1e-5, atol=1e-6)


def check_op(
    op: Op,
    samples: Sequence[Sample] | None = None,
    dtypes: Iterable[DTypeLike] | None = None,
    place: PlaceLike | None = None,
) -> None:
    """Test an op, and raise an AssertionError that says what is wrong, if anything is.

    Each sample runs in each dtype that the op accepts: eagerly, as a compiled Program and as plain
    primitives. All must agree with each other, with the inferred shapes and with the op's
    `reference`. In double precision, the first and second gradients must match finite differences.
    """
    samples = samples or op.samples or _plain_samples(op)
    for dtype in map(as_dtype, dtypes or op.tested_dtypes or op.dtypes or FLOAT):
        for sample in samples:
            _Case(op, sample, dtype, as_place(place or current_place())).check()


def _plain_samples(op: Op) -> list[Sample]:
    if op.operand_dtypes or any(name.startswith("*") for name in op.operand_names):
        raise invalid_argument(
            f"check_op: {op.name!r} has no samples; give some to it or to check_op"
        )
    shapes = unary()[: None if op.elementwise else 1]
    return [Sample(*sample.operands * len(op.operand_names)) for sample in shapes]
