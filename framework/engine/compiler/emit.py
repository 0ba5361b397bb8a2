"""Writes a plan as straight-line Python. Only generated names go into the text.

kernel | kernel | sort      v1 = g0(); g1((v0, arena, v1)); v2 = g2(v1)
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle.devices import Device
from paddle.devices.backend import Backend, Launch
from paddle.devices.symbolic import is_symbolic, later

from ..graph.nodes import Node, Var
from . import nests
from .buffers import Buffers
from .late import bind_later
from .regions import Regions
from .steps import KernelStep, RoutineStep, Step, TemplateStep


@functools.lru_cache(maxsize=1024)
def _code(source: str) -> Any:
    return compile(source, "<compiled graph>", "exec")


def _explain(nodes: Mapping[int, Node], error: Exception) -> None:
    line = error.__traceback__.tb_lineno if error.__traceback__ else 0
    if line in nodes:
        nodes[line].explain(error)


def _filled(device: Device, value: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    return device.xp.broadcast_to(device.run(device.scalar, value, dtype), shape)


def _defined(code: Any, fixed: dict[str, Any], varying: dict[str, Any]) -> Callable[..., tuple]:
    exec(code, namespace := fixed | varying)
    return namespace.pop("run")


def launches_of(step: Any, buffers: Buffers, backend: Backend) -> Sequence[Launch]:
    if isinstance(step, RoutineStep):
        return step.launches
    if not isinstance(step, TemplateStep):
        return [backend.loops(nests.loops_of(step, buffers.stored))]
    (first, *rest), result, slots = step.inputs, step.output, {}
    if step.prologue:
        slots["prologue"] = nests.slot_of(step.prologue, buffers.stored, first, True)
        first = first._replace(buffer=None)
    if step.epilogue:
        is_private = result.buffer not in buffers.arrays and result.buffer not in buffers.last_read
        slots["epilogue"] = nests.slot_of(step.epilogue, buffers.stored, result, is_private)
    return [step.template.launch(first, *rest, result, **slots)]


class Emitter:
    def __init__(
        self, regions: Regions, buffers: Buffers, device: Device, backend: Backend | None
    ) -> None:
        self.regions, self.buffers, self.device, self.backend = regions, buffers, device, backend
        self.names = {var: f"v{n}" for n, var in enumerate(regions.inputs)}
        self.lines = [f"def run({', '.join(self.names.values())}):", "  try:"]
        self.namespace: dict[str, Any] = {}
        self.launches: list[Launch] = []
        self._empty = device.empty
        self._serial = itertools.count(len(self.names))
        self._nodes: dict[int, Node] = {}
        #: The local names that keep each buffer alive.
        self._holders: dict[Any, list[str]] = defaultdict(list)
        for var, array in regions.data.items():
            self.names[var] = self._global(later(device.from_host, array))

    def _global(self, value: Any) -> str:
        name = f"g{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def _assign(self, targets: Sequence[Var], text: str, unpack: bool = False) -> None:
        for var in targets:
            self.names[var] = f"v{next(self._serial)}"
            self._holders[self.regions[var].buffer].append(self.names[var])
        self.lines.append(
            f"    {', '.join(self.names[var] for var in targets)}{',' * unpack} = {text}"
        )

    def _call(self, node: Node) -> None:
        dense = all(
            not var or var.spec.weak or self.regions[var].layout.is_dense for var in node.inputs
        )
        operands = ", ".join(map(self._array, node.inputs))
        kernel = self._global(bind_later(node.call, self.device, dense))
        self._assign(node.outputs, f"{kernel}({operands})", node.call.returns_tuple)
        self._nodes[len(self.lines)] = node

    def _array(self, var: Var | None) -> str:
        """The name of a value as an array. Views are made when they are first wanted."""
        if var is None:
            return "None"
        if var.constant is not None and var not in self.names:
            spec, value = var.spec, var.constant
            if not spec.weak:
                value = later(_filled, self.device, value, spec.shape, spec.dtype.numpy)
            self.names[var] = self._global(value)
        chain, link = [], var
        while link not in self.names:
            chain.append(self.regions.views[link])
            link = chain[-1].inputs[0]  # type: ignore[assignment]
        for node in reversed(chain):
            self._call(node)
        return self.names[var]

    def _launch(self, steps: Sequence[Step]) -> None:
        backend, buffers = self.backend, self.buffers
        assert backend
        for buffer in (buffer for step in steps for buffer in step.writes):
            if buffer in buffers.overwrites:
                self.names[buffer] = self.names[buffers.overwrites[buffer]]
            elif buffer in buffers.arrays and buffer not in self.names:
                spec = buffer.spec
                empty = later(functools.partial, self._empty, spec.shape, spec.dtype.numpy)
                self._assign([buffer], f"{self._global(empty)}()")
        positions: dict[str, int] = {}

        def locate(buffer: Any) -> tuple[int, int]:
            if buffer is None:
                return 0, 0
            text = "arena" if buffer in buffers.offsets else self.names[buffer]
            if buffer.spec.weak:
                dtype = buffer.spec.dtype
                self.namespace |= {"number": backend.number, dtype.name: dtype.numpy}
                text = f"number({text}, {dtype.name})"
            return positions.setdefault(text, len(positions)), buffers.offsets.get(buffer, 0)

        launches = [x for step in steps for x in launches_of(step, buffers, backend)]
        self.launches += launches
        run = self._global(backend.sequence(launches, locate))
        self.lines.append(f"    {run}(({', '.join(positions)},))")

    def function(self, order: Sequence[Step], updates: Mapping[int, int]) -> Callable[..., tuple]:
        """`updates` maps outputs to the inputs that receive them; those are not returned."""
        buffers, backend, done = self.buffers, self.backend, 0
        if backend and buffers.arena_size:
            size = self._global(buffers.arena_size)
            self.lines.append(f"    arena = {self._global(backend.borrow)}({size})")
        for _, run in itertools.groupby(order, lambda step: isinstance(step, KernelStep) and step):
            steps = list(run)
            if isinstance(steps[0], KernelStep):
                self._call(steps[0].node)
            else:
                self._launch(steps)
            done += len(steps)
            for buffer in (buffer for step in steps for buffer in (*step.reads, *step.writes)):
                is_dead = buffers.last_read.get(buffer, 0) < done and buffer not in buffers.results
                if is_dead and (holders := self._holders.pop(buffer, None)):
                    self.lines.append(f"    del {', '.join(holders)}")
        if backend and buffers.arena_size:
            self.lines.append(f"    {self._global(backend.give_back)}(arena)")
        returned = []
        for position, var in enumerate(self.regions.outputs):
            if position not in updates:
                returned.append(self._array(var))
            elif self.regions[var].buffer not in buffers.overwrites:
                name = self._array(var)
                self.lines.append(f"    v{updates[position]}[...] = {name}")
        self.lines.append(f"    return ({''.join(f'{name}, ' for name in returned)})")
        explain = self._global(functools.partial(_explain, self._nodes))
        self.lines += ["  except Exception as error:", f"    {explain}(error)", "    raise"]
        varying = {name: x for name, x in self.namespace.items() if is_symbolic(x)}
        fixed = {name: x for name, x in self.namespace.items() if name not in varying}
        return later(_defined, _code("\n".join(self.lines)), fixed, varying)
