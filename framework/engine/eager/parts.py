"""What eager mode plans for one call. Its sizes may vary, so each part may be made `later`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paddle.devices import Device, Place
from paddle.devices.symbolic import NeedsValue, later
from paddle.ops import Spec

from ..compiler.function import Function, Strides, compile_alone, graph_of, repays_compiling
from ..compiler.late import bind_later
from ..graph.nodes import Call
from ..transforms.vjp import kept_whole, pullback

Flags = tuple[bool, ...]


class Outline(NamedTuple):
    outputs: Sequence[Spec]
    returns_tuple: bool
    is_dynamic: bool
    #: Whether it is a composition that has to run as Python at every call.
    runs_afresh: bool
    #: The quickest function of the operands that are not None, if all of them are dense.
    dense: Callable[..., Any] | None


def _function(call: Call, device: Device) -> Function | None:
    """None for a call that is left to its own kernel."""
    key, op = ("alone", device), call.op
    if key not in call.derived:
        graph, is_plain = graph_of(call), op.view or op.stateful or call.is_dynamic
        is_compiled = not is_plain and (op.composition or repays_compiling(graph, device))
        call.derived[key] = compile_alone(graph, device) if is_compiled else None
    return call.derived[key]


def _first_result(run: Callable[..., tuple]) -> Callable[..., Any]:
    return lambda *arrays: run(*arrays)[0]


def _dense(call: Call, device: Device) -> Callable[..., Any] | None:
    if call.returns_tuple or call.is_dynamic or call.op.view or call.op.reinterprets:
        return None
    if not (function := _function(call, device)):
        return None if None in call.specs else bind_later(call, device, dense=True)
    graph = function.graph
    only = graph.nodes[0] if len(graph.nodes) == 1 and not function.native else None
    ends = (*graph.inputs, *graph.outputs)
    if only and not only.call.op.view and (*only.inputs, *only.outputs) == ends:
        return bind_later(only.call, device, dense=True)
    return later(_first_result, function.dense.run)


def outline(call: Call, place: Place) -> Outline:
    if call.is_dynamic and call.is_symbolic:
        raise NeedsValue("its results have sizes of their own")
    if call.op.composition and not call.is_repeatable:
        return Outline((), call.returns_tuple, False, True, None)
    outputs = [x if x.weak else later(Spec, x.shape, x.dtype, place) for x in call.outputs]
    return Outline(outputs, call.returns_tuple, call.is_dynamic, False, _dense(call, place.device))


def kernel(call: Call, place: Place) -> Callable[..., Any]:
    return bind_later(call, place.device, dense=False)


def _giving_tuple(run: Callable[..., Any]) -> Callable[..., tuple]:
    return lambda *arrays: (run(*arrays),)


def _skipping_gaps(run: Callable[..., tuple]) -> Callable[..., tuple]:
    return lambda *arrays: run(*[array for array in arrays if array is not None])


def forward(call: Call, place: Place, strides: Strides) -> Callable[..., tuple]:
    """A function of every operand, None too, that gives a tuple."""
    if not (function := _function(call, place.device)):
        run = kernel(call, place)
        return run if call.returns_tuple else later(_giving_tuple, run)
    present = tuple(x for x, spec in zip(strides, call.specs, strict=True) if spec)
    run = function.plan_for_strides(present).run
    return later(_skipping_gaps, run) if None in call.specs else run


def reads(call: Call, _: Place, needed: Flags, given: Flags) -> tuple[int, ...]:
    """See `Pullback.reads`."""
    return pullback(call, needed, given).reads


def backward(
    call: Call, place: Place, needed: Flags, given: Flags, read: tuple[int, ...], strides: Strides
) -> tuple[Callable[..., tuple], Sequence[int], Sequence[bool]]:
    """A function of what is `read`, the operands that it gives gradients of, and which it owns."""
    key, rule = ("backward", place.device, needed, given), pullback(call, needed, given)
    assert rule.reads == read
    if key not in call.derived:
        call.derived[key] = compile_alone(kept_whole(call, rule, given), place.device, lends=True)
    plan = call.derived[key].plan_for_strides(strides)
    return plan.run, rule.fills, plan.owned
