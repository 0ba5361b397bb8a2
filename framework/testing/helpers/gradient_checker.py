"""Checks of the gradients, up to the third, of values `y` that a Program computes from `x`.

Each order differentiates a randomly weighted sum of the order before. The weights are inputs of
the next order too, which checks that a gradient rule is right in the gradient that it is given.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import paddle
from paddle import static
from paddle.autograd import as_list
from paddle.devices import Place, PlaceLike, as_place, current_place
from paddle.engine import Graph, Value, mode, prune, replay

from ..op_gradients import assert_gradient, differences
from ..op_outputs import doubled
from ..running import Arrays, run_eagerly


class _Order(NamedTuple):
    inputs: list[Any]
    outputs: list[Any]
    weights: list[np.ndarray]
    #: Of the weighted sum of the outputs, for each input.
    grads: list[Any]


def _last_order(
    inputs: list[Any], outputs: list[Any], order: int, new_input: Callable[[np.ndarray], Any]
) -> _Order:
    random = np.random.default_rng(order)
    weights = [random.uniform(0.5, 1.5, y.shape).astype(y.dtype.numpy) for y in outputs]
    seeds = list(map(new_input, weights))
    reached = [(y, seed) for y, seed in zip(outputs, seeds, strict=True) if not y.stop_gradient]
    ends, starts = [y for y, _ in reached], [seed for _, seed in reached]
    found = mode.gradients(ends, inputs, starts, retain_graph=True, create_graph=True)
    grads = [paddle.zeros_like(x) if g is None else g for x, g in zip(inputs, found, strict=True)]
    if order == 1:
        return _Order(inputs, outputs, weights, grads)
    return _last_order(inputs + seeds, grads, order - 1, new_input)


def _as_function(inputs: list[Any], outputs: list[Any]) -> Callable[..., list[Any]]:
    """The ops between some values of a Program, with its other parameters as constants.

    Test files do not ask for gradients while they record, so the ops are recorded again.
    """
    program = outputs[0]._recorder
    variables = [x._var for x in inputs]
    fixed = [x for var, x in program.state.items() if var not in variables]
    scope = static.global_scope()
    arrays = [np.array(scope.var(x.name) if isinstance(x, Value) else x) for x in fixed]
    results = [program.current(y._var) for y in outputs]
    sources = [*variables, *map(program.identify, fixed)]
    graph = Graph(sources, prune(program.nodes, results, effects=False)[0], results)
    for var in [*variables, *(var for node in graph.nodes for var in node.outputs)]:
        var.stop_gradient = False
    return lambda *tensors: replay(graph, [*tensors, *map(paddle.to_tensor, arrays)])


class _Recorded:
    """A new Program for the gradients of one order, with values for its feeds."""

    def __init__(self, order: int, x: Any, y: Any, x_init: Any, place: PlaceLike | None) -> None:
        self.place: Place = current_place() if place is None else as_place(place)
        self.program, self.executor = static.Program(), static.Executor(self.place)
        self.executor.run(static.default_startup_program())
        self.feed: dict[str, np.ndarray] = {}
        function = _as_function(as_list(x), as_list(y))
        if x_init is None:
            x_init = [np.random.uniform(0.1, 1, value.shape) for value in as_list(x)]
        arrays = x_init if isinstance(x_init, list | tuple) else [x_init]
        typed = [np.asarray(a, v.dtype.numpy) for a, v in zip(arrays, as_list(x), strict=True)]
        with static.program_guard(self.program):
            inputs = list(map(self._new_input, typed))
            self.order = _last_order(inputs, function(*inputs), order, self._new_input)

    def _new_input(self, array: np.ndarray) -> Any:
        value = static.data(f"x{len(self.feed)}", array.shape, array.dtype)
        self.feed[value.name], value.stop_gradient = array.copy(), False
        return value

    def run(self, fetches: Sequence[Any]) -> Arrays:
        return self.executor.run(self.program, self.feed, list(fetches))


def _compare(
    order: int, actual: Arrays, answers: Arrays, atol: float, rtol: float, raise_exception: bool
) -> bool:
    for n, (grad, right) in enumerate(zip(actual, answers, strict=True)):
        try:
            assert_gradient(doubled(grad), right, rtol, atol)
        except AssertionError as error:
            if raise_exception:
                raise AssertionError(f"gradient {order} of input {n} is wrong: {error}") from None
            return False
    return True


def _check(
    order: int,
    x: Any,
    y: Any,
    x_init: Any = None,
    *,
    place: PlaceLike | None = None,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """Compare with finite differences of the order before."""
    recorded = _Recorded(order, x, y, x_init, place)
    inputs, outputs, weights, grads = recorded.order
    arrays = [recorded.feed[value.name] for value in inputs]
    answers = differences(lambda: recorded.run(outputs), arrays, weights, eps)
    return _compare(order, recorded.run(grads), answers, atol, rtol, raise_exception)


def _check_eager(
    order: int,
    func: Callable[[list[Any]], Any],
    x: Any,
    y: Any,
    x_init: Any = None,
    *,
    place: PlaceLike | None = None,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """Compare the eager gradients of `func`, which gets a list of tensors, with the Program's."""
    recorded = _Recorded(order, x, y, x_init, place)

    new_input = functools.partial(paddle.to_tensor, stop_gradient=False)

    def gradients(*tensors: Any) -> list[Any]:
        inputs = list(map(new_input, tensors))
        return _last_order(inputs, as_list(func(inputs)), order, new_input).grads

    arrays = list(recorded.feed.values())[: len(as_list(x))]
    answers = [doubled(grad)[None] for grad in recorded.run(recorded.order.grads)]
    actual = run_eagerly(gradients, arrays, recorded.place)
    return _compare(order, actual, answers, atol, rtol, raise_exception)


grad_check = functools.partial(_check, 1)
double_grad_check = functools.partial(_check, 2)
triple_grad_check = functools.partial(_check, 3)
double_grad_check_for_dygraph = functools.partial(_check_eager, 2)
triple_grad_check_for_dygraph = functools.partial(_check_eager, 3)
