"""The gradient of an OpTest's case: by the op's own rule, and by finite differences.

Both differentiate one number: the sum of the chosen outputs, each multiplied by its weights.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Place, as_dtype, dtypes
from paddle.devices.errors import invalid_argument
from paddle.engine import mode

from .op_case import OpCase, as_array
from .op_outputs import doubled
from .running import Arrays, TensorFunction, run_eagerly

Weights = Mapping[str, np.ndarray]


def one_each(option: str, given: Any, names: Collection[str]) -> list[np.ndarray]:
    """An array for each name, from an option that holds a list of arrays or just one."""
    arrays = list(map(as_array, given if isinstance(given, list | tuple) else [given]))
    if len(arrays) != len(names):
        raise invalid_argument(
            f"OpTest: got {len(arrays)} {option}, expected one for each of {list(names)}"
        )
    return arrays


def output_weights(outputs: Mapping[str, np.ndarray], given: Any, averaged: bool) -> Weights:
    """The given weights; else those of the mean of the outputs' means; else random ones.

    Equal weights would hide a gradient with its elements in the wrong order, and all of softmax's.
    """
    if not outputs or not all(as_dtype(y.dtype).is_inexact for y in outputs.values()):
        raise invalid_argument(f"OpTest: got the outputs {list(outputs)}, expected float ones")
    weights: list[Any]
    if given is not None:
        weights = one_each("user_defined_grad_outputs", given, outputs)
    elif averaged:
        weights = [1 / max(y.size, 1) / len(outputs) for y in outputs.values()]
    else:
        random = np.random.default_rng(0)
        weights = [random.uniform(0.5, 1.5, y.shape) for y in outputs.values()]
        for n, y in enumerate(outputs.values()):
            if y.dtype.kind == "c":
                weights[n] = weights[n] + 1j * random.uniform(0.5, 1.5, y.shape)
    return {
        name: np.full(y.shape, weight, y.dtype)
        for (name, y), weight in zip(outputs.items(), weights, strict=True)
    }


def assert_gradient(actual: np.ndarray, answers: np.ndarray, bound: float, slack: float) -> None:
    """Each element must be near one of the stacked answers.

    Errors are relative to the element's size or to the mean size, whichever is larger.
    """
    nearest = abs(answers - actual).argmin(axis=0, keepdims=True)
    expected = np.take_along_axis(answers, nearest, axis=0)[0, ...]
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    actual, expected = actual[finite], expected[finite]
    if expected.size:
        sizes = np.maximum(abs(expected), abs(expected).mean())
        excess = abs(actual - expected) - bound * sizes - slack
        worst = excess.argmax()  # a NaN, if there is one
        assert excess[worst] <= 0, (
            f"got {actual[worst]:.6g} at {np.argwhere(finite)[worst].tolist()}, expected "
            f"{expected[worst]:.6g} within a relative error of {bound}"
        )


def gradient_function(
    case: OpCase, wanted: Sequence[str], blocked: Collection[str], weights: Weights
) -> TensorFunction:
    """A function of the case's input tensors that gives the gradients of the wanted ones."""

    def gradient(*tensors: Any) -> list[Any]:
        named = dict(zip(case.inputs.arrays, tensors, strict=True))
        for name, x in named.items():
            x.stop_gradient = name in blocked or not x.dtype.is_inexact
        results, inputs = case(*tensors), [named[name] for name in wanted]
        outputs = {name: case.result(results, name) for name in weights}
        reached = {name: y for name, y in outputs.items() if not y.stop_gradient}
        seeds = [y._tensor(weights[name]) for name, y in reached.items()]
        found = mode.gradients(list(reached.values()), inputs, seeds)
        return [ops.full_like(x, 0) if g is None else g for x, g in zip(inputs, found, strict=True)]

    return gradient


def finite_differences(
    case: OpCase, wanted: Sequence[str], weights: Weights, delta: float | None, place: Place
) -> list[np.ndarray]:
    """`differences` of a case, in double precision if the op accepts it."""
    arrays = {name: doubled(array) for name, array in case.inputs.arrays.items()}

    def outputs() -> Arrays:
        results = run_eagerly(case, list(arrays.values()), place)
        return [case.result(results, name) for name in weights]

    try:
        first = outputs()
    except TypeError:
        arrays.update(
            (name, array.astype(as_dtype(array.dtype).widened.numpy))
            for name, array in case.inputs.arrays.items()
        )
        first = outputs()
    if delta is None:
        doubles = dtypes.float64, dtypes.complex128
        delta = 1e-5 if all(as_dtype(y.dtype) in doubles for y in first) else 0.005
    return differences(outputs, [arrays[name] for name in wanted], list(weights.values()), delta)


def differences(
    outputs: Callable[[], Arrays], arrays: Arrays, weights: Arrays, delta: float
) -> list[np.ndarray]:
    """How the weighted sum of `outputs()` changes as each element of the arrays is moved in turn.

    Each result stacks three estimates. All are the central difference, except at a jump or a
    corner, where the slopes on either side are right answers too.
    """
    first, weights = list(map(doubled, outputs())), list(map(doubled, weights))

    def one_side(array: np.ndarray, index: tuple[int, ...], step: complex) -> float:
        start = array[index].item()
        array[index] = start + step
        run = abs(array[index].item() - start)  # as rounded
        ends = zip(weights, outputs(), first, strict=True)
        rise = sum(np.vdot(w, doubled(y) - old).real for w, y, old in ends)
        array[index] = start
        if not run:
            raise invalid_argument(f"OpTest: the step {delta} is too small to change {start}")
        return rise / run

    def slopes(array: np.ndarray, index: tuple[int, ...], step: complex) -> np.ndarray:
        right, left = one_side(array, index, step), -one_side(array, index, -step)
        central = (right + left) / 2
        is_smooth = abs(right - left) <= abs(central) / 2
        return np.array([central] * 3 if is_smooth else [central, right, left])

    grads = []
    for array in arrays:
        grad = doubled(np.zeros((3, *array.shape), array.dtype))
        for direction in (1, 1j) if array.dtype.kind == "c" else (1,):
            for index in np.ndindex(array.shape):
                grad[:, *index] += direction * slopes(array, index, direction * delta)
        grads.append(grad)
    return grads
