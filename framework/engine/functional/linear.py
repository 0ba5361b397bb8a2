"""Splits a function into its value and the linear map that is its gradient."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paddle import ops
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.shape.movement import zeros_of

from ..graph.nodes import Graph, prune
from ..graph.recorder import replay
from ..graph.value import Value
from ..tensor.modes import current_mode
from ..tensor.operand import Operand
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.vjp import differentiate
from .closures import FunctionTracer, tensors_in, with_tensors, without_callbacks

Pull = Callable[..., list[Any]]


class Linearized(NamedTuple):
    #: The two things that the function returned.
    result: Any
    aux: Any
    #: Takes a gradient for each tensor of the result, and gives one for each argument.
    pull: Pull


def linearize(
    user: str,
    function: Callable[..., tuple[Any, Any]],
    primals: Sequence[Operand],
    runs: bool = True,
) -> Linearized:
    """Run a function that returns a pair, and keep what the gradient of the first half reads.

    Unless it `runs`, only that much is computed, and the pair has recorded values.
    """
    tracer = FunctionTracer(user, can_branch=True)
    pair = tracer.run(function, primals, [x._spec for x in primals], [False] * len(primals))
    ys, count = tensors_in(pair[0]), len(tracer.nodes)
    seeds = [tracer.new_input(y._spec, not y.dtype.is_inexact) for y in ys]
    targets = [Value(var, tracer) for var in tracer.inputs[: len(primals)]]
    with setting(CURRENT, tracer), setting(GRAD_ENABLED, True):
        found = differentiate(tracer, list(zip(ys, seeds, strict=True)), targets)
        pairs = zip(targets, found, strict=True)
        grads = [tracer.current((zeros_of(x) if g is None else g)._var) for x, g in pairs]
    before, (after, read) = tracer.nodes[:count], prune(tracer.nodes[count:], grads)
    # A size that depends on data is learnt from the result that has it.
    made = (x for node in before for x in node.outputs if x in read or node.call.is_dynamic)
    saved = [*(x for x in tracer.inputs if x in read), *made]
    outputs = [x._var for x in tensors_in(pair)] if runs else []
    forward = Graph(
        tracer.inputs, without_callbacks(prune(before, outputs + saved)[0]), outputs + saved
    )
    values = replay(forward, [*primals, *tracer.captured])
    backward = Graph([*saved, *(g._var for g in seeds)], without_callbacks(after), grads)
    kept = [
        current_mode().keep(x, user) if isinstance(x, Operand) else x
        for x in values[len(outputs) :]
    ]

    def pull(*cotangents: Operand) -> list[Any]:
        pairs = zip(cotangents, seeds, strict=True)
        given = [ops.convert(g, seed.dtype) for g, seed in pairs]
        return replay(backward, [*(x() if callable(x) else x for x in kept), *given], resizes=True)

    result, aux = with_tensors(pair, values) if runs else pair
    return Linearized(result, aux, pull)


def transposed(user: str, pull: Pull, like: Sequence[Operand]) -> Pull:
    """Return the transpose of a linear map, whose arguments are like these tensors."""
    return linearize(user, lambda *xs: (pull(*xs), None), list(map(zeros_of, like)), False).pull
