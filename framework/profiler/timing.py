"""Times eager ops, their gradients and the launches of compiled graphs."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from time import perf_counter_ns
from typing import Any
from weakref import WeakKeyDictionary

from paddle.devices.threadsafe import cached_property
from paddle.engine import Node, as_tuple, mode
from paddle.engine.compiler.emit import Emitter
from paddle.engine.compiler.steps import Step
from paddle.engine.eager.dispatcher import Eager
from paddle.engine.eager.tape import OpStep
from paddle.engine.runtime.stages import Bound, Stage, Stages
from paddle.ops import Op, Spec

from .events import ACTIVE, TracerEventType, finished, note
from .plans import Sources, first_line, planned, substituted


def _flops(op: Op, operands: Sequence[Spec], results: Sequence[Spec], attrs: Any) -> int:
    return op.flops(results[0], *operands, **attrs) if op.flops else 0


def _details(operands: Sequence[Spec], made: Sequence[Spec], flops: int) -> dict[str, Any]:
    found = {
        "shapes": ", ".join(str(x) for x in operands if not x.weak),
        "bytes": sum(x.size * x.dtype.itemsize for x in made if not x.weak),
        "flops": flops,
    }
    return {name: found[name] for recording in ACTIVE for name in recording.wanted}


def _specs(tensors: Any) -> list[Spec]:
    return [x._spec for x in tensors if hasattr(x, "_spec")]


def _timed_apply(apply: Callable[..., Any], op: Op, operands: Any, attrs: dict[str, Any]) -> Any:
    start = perf_counter_ns()
    results = apply(op, operands, attrs)
    end, given, made = finished(), _specs(operands), _specs(as_tuple(results))
    flops = _flops(op, given, made, attrs) if len(given) > 1 else 0
    details = _details(given, [] if op.view else made, flops)
    note(op.name, TracerEventType.Forward, start, end, **details)
    return results


def _timed_update(update: Callable[..., None]) -> Callable[..., None]:
    def timed(self: Eager, op: Op, operands: Any, attrs: dict[str, Any], targets: Any) -> None:
        start = perf_counter_ns()
        update(self, op, operands, attrs, targets)
        note(f"{attrs.get('rule', op).name}_", TracerEventType.Optimization, start, finished())

    return timed


def _timed_pull(pull: Callable[..., Any]) -> Callable[..., Any]:
    def timed(self: OpStep, grads: list[Any], needed: tuple[bool, ...]) -> Any:
        start = perf_counter_ns()
        pulled = list(pull(self, grads, needed))
        end, call = finished(), self.prepared.call
        given = [x for x in call.specs if x]
        flops = _flops(call.op, given, call.outputs, call.attrs) * sum(needed[:2])
        details = _details(given, _specs(x for _, x in pulled if x._view is None), flops)
        note(f"{self.name}_grad", TracerEventType.Backward, start, end, **details)
        return pulled

    return timed


class _TimingEmitter(Emitter):
    """Gives each launch a call of its own, between two readings of the clock."""

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.regions)

    @contextmanager
    def _timed(self, name: str, nodes: Sequence[Node], reads: Any, writes: Any) -> Iterator[None]:
        calls, device = [node.call for node in nodes], self.device
        flops = sum(_flops(x.op, list(filter(None, x.specs)), x.outputs, x.attrs) for x in calls)
        details = _details([x.spec for x in reads], [x.spec for x in writes], flops)
        details["line"] = first_line(nodes)

        def stop(start: int) -> None:
            device.synchronize()
            note(name, TracerEventType.Kernel, start, perf_counter_ns(), **details)

        self.lines.append(f"    start = {self._global(perf_counter_ns)}()")
        yield
        self.lines.append(f"    {self._global(stop)}(start)")

    def _call(self, node: Node) -> None:
        if node.call.op.view:
            return super()._call(node)
        with self._timed(node.call.op.name, [node], filter(None, node.inputs), node.outputs):
            return super()._call(node)

    def _launch(self, steps: Sequence[Step]) -> None:
        for step in steps:
            reads = [x for x in step.reads if x not in step.writes]
            stored = [x for x in step.writes if x in self.buffers.stored]
            with self._timed(self._sources.name(step), self._sources.nodes(step), reads, stored):
                super()._launch([step])


def _timed_stage(plans: WeakKeyDictionary[Stage, Any], _: Any) -> Callable[..., Bound]:
    def bound(stage: Stage, sizes: dict[Any, int]) -> Bound:
        numbers, own = tuple(sizes[x] for x in stage.symbols), plans.setdefault(stage, {})
        if numbers not in own:
            start = perf_counter_ns()
            graph, hoisted = stage.simplified(numbers)
            own[numbers] = Bound(planned(stage, graph, _TimingEmitter), hoisted)
            note("planning", TracerEventType.Planning, start, perf_counter_ns())
        return own[numbers]

    return bound


def _timed_dynamic(run_dynamic: Callable[..., None]) -> Callable[..., None]:
    def timed(self: Any, node: Node, *state: Any) -> None:
        start = perf_counter_ns()
        run_dynamic(self, node, *state)
        note(node.call.op.name, TracerEventType.Kernel, start, finished(), line=first_line([node]))

    return timed


def time_ops(undo: ExitStack, plans: WeakKeyDictionary[Stage, Any]) -> None:
    """Note every op and launch until `undo` is closed. `plans` keeps those made for that."""
    undo.callback(mode.divert, "profiler", None)
    mode.divert("profiler", _timed_apply)
    undo.enter_context(substituted(Eager, "update", _timed_update))
    undo.enter_context(substituted(OpStep, "pull", _timed_pull))
    undo.enter_context(substituted(Stages, "_run_dynamic", _timed_dynamic))
    undo.enter_context(substituted(Stage, "bound", functools.partial(_timed_stage, plans)))
