"""What the compiler made of a graph: its Python, its kernels, and which ops each kernel has."""

import threading
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

import numpy as np

from paddle.devices.tile.nest import Nest
from paddle.engine import Node, one_line
from paddle.engine.compiler import nests
from paddle.engine.compiler.emit import Emitter
from paddle.engine.compiler.fuse import Group
from paddle.engine.compiler.steps import Step, TemplateStep
from paddle.engine.runtime.stages import Bound, Stage

from .drawing import Drawing, statements
from .plans import Sources, first_line, planned, substituted


def _listing(group: Group | None, stored: Container[Any], head: str = "for each of") -> list[str]:
    if not group:
        return []
    nest, extent, _, scalars = nests.loops_of(group, stored)
    head = f"  {head} {extent.rows} rows and {extent.shape[-1]} columns:"
    return [head, *_instructions(nest, scalars)]


def _instructions(nest: Nest, scalars: Sequence[Any]) -> Iterator[str]:
    for n, (opcode, dtype, operands, parameter, level) in enumerate(nest.code):
        arguments = [f"t{x}" for x in operands]
        if opcode in ("constant", "scalar"):
            text = str(
                scalars[parameter] if opcode == "scalar" else np.frombuffer(parameter, dtype)[0]
            )
        else:
            parts = () if parameter is None else parameter if opcode == "down" else (parameter,)
            fixed = [f"region{x}" if isinstance(x, int) else str(x) for x in parts]
            text = f"{opcode}({', '.join(fixed + arguments)})"
        line = text if opcode in ("store", "down") else f"t{n}: {dtype} = {text}"
        yield f"    {line:<48}# once per {level.name.lower()}"


class _Reporter(Emitter):
    """Notes what each line does. The notes stay out of the text that is compiled."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.sources = Sources(self.regions)
        self.notes: dict[int, list[str]] = {}
        self.launched: list[Any] = []

    def _call(self, node: Node) -> None:
        super()._call(node)
        self.notes[len(self.lines) - 1] = [node.call.op.name]

    def _launch(self, steps: Sequence[Step]) -> None:
        super()._launch(steps)
        self.notes[len(self.lines) - 1] = list(
            map(self.title, steps, range(len(self.launched), 1 << 62))
        )
        self.launched += steps

    def title(self, step: Step, number: int) -> str:
        where = first_line(self.sources.nodes(step))
        return f"kernel {number}: {self.sources.name(step)}" + f" ({where})" * bool(where)

    def python(self) -> Iterator[str]:
        for n, line in enumerate(self.lines):
            yield from (f"    # {one_line(note)}" for note in self.notes.get(n, ()))
            yield line

    def kernels(self) -> Iterator[str]:
        stored = self.buffers.stored
        for number, step in enumerate(self.launched):
            if isinstance(step, TemplateStep):
                first = {step.inputs[0].buffer}
                lines = _listing(step.prologue, stored | first, "before it, for each of")
                lines += [f"  the template {step.template.name}"]
                lines += _listing(step.epilogue, stored, "after it, for each of")
            else:
                lines = _listing(step, stored)
            yield "\n".join([one_line(self.title(step, number)), *lines])


class Explanation(Drawing):
    """The compiled graphs that a call ran. It draws them, with a frame around each kernel's ops."""

    def __init__(self) -> None:
        self._statements: list[str] = []
        #: The generated function of each graph, and the text of each kernel that they launch.
        self.python: list[str] = []
        self.kernels: list[str] = []
        #: The names of the primitive ops in each kernel.
        self.fused: list[list[str]] = []
        self.result: Any = None

    def _add(self, stage: Stage, numbers: Sequence[int]) -> None:
        (graph, _), reporters = stage.simplified(numbers), []

        def reporter(*arguments: Any) -> Emitter:
            reporters.append(_Reporter(*arguments))
            return reporters[0]

        planned(stage, graph, reporter)
        (report,) = reporters
        boxes = {f"kernel {n}": report.sources.nodes(x) for n, x in enumerate(report.launched)}
        self._statements += statements(f"g{len(self.python)}", graph, {}, boxes)
        self.python.append("\n".join(report.python()))
        self.kernels += report.kernels()
        self.fused += [report.sources.name(step).split(" + ") for step in report.launched]


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Call a function, such as `Executor.run`, and tell what compiled code that ran."""
    explanation, thread = Explanation(), threading.get_ident()
    seen: dict[tuple[Stage, tuple[int, ...]], None] = {}

    def watched(bound: Callable[..., Bound]) -> Callable[..., Bound]:
        def watch(stage: Stage, sizes: dict[Any, int]) -> Bound:
            if threading.get_ident() == thread and stage.graph.nodes:
                seen[stage, tuple(sizes[x] for x in stage.symbols)] = None
            return bound(stage, sizes)

        return watch

    with substituted(Stage, "bound", watched):
        explanation.result = function(*args, **kwargs)
    for stage, numbers in seen:
        explanation._add(stage, numbers)
    return explanation
