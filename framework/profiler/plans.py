"""Planning a compiled graph again, to time or to show its steps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddle.engine import Graph, Node, makers_of
from paddle.engine.compiler.emit import Emitter
from paddle.engine.compiler.function import Function
from paddle.engine.compiler.fuse import Group
from paddle.engine.compiler.plan import make_plan
from paddle.engine.compiler.regions import Regions
from paddle.engine.compiler.steps import Loop, Step, TemplateStep
from paddle.engine.runtime.stages import Stage

_REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}


@contextmanager
def substituted(owner: type, name: str, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Wrap a method until the block ends. So the engine needs no hook, which would cost time."""
    method = getattr(owner, name)
    setattr(owner, name, wrap(method))
    try:
        yield
    finally:
        setattr(owner, name, method)


def planned(stage: Stage, graph: Graph, writer: Callable[..., Emitter]) -> Callable[..., tuple]:
    return make_plan(Function(graph, stage.device, True, stage.updates), None, writer)[0]


class Sources:
    """Tells which ops a step has come from."""

    def __init__(self, regions: Regions) -> None:
        self._makers = makers_of(regions.work)

    def nodes(self, step: Step) -> list[Node]:
        return [self._makers[buffer] for buffer in step.writes if buffer in self._makers]

    def _loop_name(self, loop: Loop) -> str:
        if node := self._makers.get(loop.output.buffer):
            return node.call.op.name
        return _REDUCTIONS.get(loop.reduction.combine, "reduce") if loop.reduction else "copy"

    def name(self, step: Step) -> str:
        """Each kind of op in it, in order."""
        return " + ".join(dict.fromkeys(self._names(step)))

    def _names(self, step: Step | None) -> list[str]:
        if isinstance(step, Group):
            return list(map(self._loop_name, sorted(step.loops, key=step.loops.__getitem__)))
        if isinstance(step, TemplateStep):
            return [*self._names(step.prologue), step.template.name, *self._names(step.epilogue)]
        return [self.nodes(step)[0].call.op.name] if step else []


def first_line(nodes: Sequence[Node]) -> str:
    """Where the user's code recorded the first of some ops."""
    origins = (node.origin for node in nodes if node.origin)
    return next((f"{origin.file}:{origin.line}" for origin in origins), "")
