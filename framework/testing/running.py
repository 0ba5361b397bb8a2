"""The ways in which one function of tensors can be run, on NumPy data."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from paddle.devices import Place
from paddle.devices.places import SCOPED_PLACE
from paddle.engine import (
    GRAD_ENABLED,
    Function,
    Program,
    Scope,
    Tensor,
    Tracer,
    as_tuple,
    mode,
    run_program,
    setting,
    simplify,
)
from paddle.ops import Spec

#: Takes a tensor for each array, and gives a tensor or several.
TensorFunction = Callable[..., Any]
Arrays = Sequence[np.ndarray]


def _isolated(place: Place, entering: AbstractContextManager[None]) -> AbstractContextManager[Any]:
    stack = ExitStack()
    stack.enter_context(entering)
    stack.enter_context(mode.uncast())
    stack.enter_context(setting(SCOPED_PLACE, place))
    stack.enter_context(setting(GRAD_ENABLED, True))
    return stack


def run_eagerly(function: TensorFunction, arrays: Arrays, place: Place) -> list[np.ndarray]:
    """Also fails if the function changes its operands, or if a result belies its spec."""
    with _isolated(place, mode.eagerly()):
        tensors = [Tensor(array, place=place) for array in arrays]
        results = as_tuple(function(*tensors))
    for tensor, array in zip(tensors, arrays, strict=True):
        assert tensor.numpy().tobytes() == array.tobytes(), "an operand was changed"
    for result in results:
        real = result.numpy()
        assert (real.shape, real.dtype) == (result.dims, result.dtype.numpy), (
            "a result belies its spec"
        )
    return [result.numpy() for result in results]


def run_recorded(
    function: TensorFunction, arrays: Arrays, place: Place, unknown_rows: bool = False
) -> list[np.ndarray]:
    """As a Program, through the compiler. Also fails if a recorded shape or dtype proves wrong."""
    program = Program()
    with _isolated(place, mode.building(program, Program())):
        shapes = [
            [None if unknown_rows and not n else size for n, size in enumerate(x.shape)]
            for x in arrays
        ]
        values = [program.add_feed(f"x{n}", shapes[n], x.dtype) for n, x in enumerate(arrays)]
        fetches = as_tuple(function(*values))
    feed = {f"x{n}": array for n, array in enumerate(arrays)}
    results = [place.device.to_host(x) for x in run_program(program, feed, fetches, Scope(), place)]
    for value, result in zip(fetches, results, strict=True):
        shape = [
            size if size >= 0 else real
            for size, real in zip(value.shape, result.shape, strict=False)
        ]
        assert (shape, value.dtype.numpy) == (list(result.shape), result.dtype), (
            f"recorded as {value._spec}, but came out as {result.dtype.name}{list(result.shape)}"
        )
    return results


def run_expanded(
    function: TensorFunction, arrays: Arrays, place: Place, native: bool = False
) -> list[np.ndarray]:
    """As primitives, each by its own kernel, or with `native` fused. The arrays may be strided."""
    tracer, specs = Tracer(), [Spec(array.shape, array.dtype) for array in arrays]
    inputs, results = tracer.run(function, specs)
    graph = tracer.graph(inputs, as_tuple(results))
    if any(node.call.is_dynamic for node in graph.nodes):  # no one plan exists for these
        return run_recorded(function, arrays, place)
    compiled = Function(simplify(graph, place.device, specs), place.device, native)
    operands = [place.device.from_host(array) for array in arrays]
    return [
        place.device.to_host(x)
        for x in place.device.run(compiled.plan_for(operands).run, *operands)
    ]
