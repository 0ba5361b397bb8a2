"""Plans a block that a long graph repeats only once, and gives its launches to each repeat.

h = tanh(x @ u); y = tanh(h @ v)      f(a, b) = tanh(a @ b); h = f(x, u); y = f(h, v)
"""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from paddle.devices import Device, dtypes
from paddle.devices.backend import Backend, Launch, Region
from paddle.ops import Spec

from ..graph.nodes import Node, Var, makers_of
from . import repeats
from .buffers import Buffers, is_safe_in_place
from .emit import launches_of
from .fuse import fuse
from .lower import lower
from .regions import Regions
from .schedule import schedule
from .slots import fill_slots
from .steps import KernelStep, RoutineStep, Step

LONG = 8192  # nodes from which planning takes longer than a few lost fusions cost


class _Copies:
    """Those that only a reshape needs. Each block has its own, so that a matmul can skip them."""

    def __init__(self, regions: Regions, makers: Mapping[Any, Node]) -> None:
        self._regions, self._makers, self._made = regions, makers, set[Any]()

    def of(self, values: Iterable[Var | None]) -> Iterator[Node]:
        for var in values:
            chain = []
            while var and (copy := self._regions[var].buffer) in self._makers:
                if copy in self._made:
                    break
                self._made.add(copy)
                chain.append(self._makers[copy])
                var = chain[-1].inputs[0]
            yield from reversed(chain)

    def added_to(self, nodes: Iterable[Node]) -> list[Node]:
        return [x for node in nodes for x in (*self.of(node.inputs), node)]


def _is_on_numbers(node: Node) -> bool:
    return all(var.spec.weak for var in node.outputs + node.inputs if var)


class _Block:
    def __init__(self, regions: Regions, nodes: Sequence[Node], copies: _Copies) -> None:
        self.nodes = nodes
        #: What has to run on arrays. Python's numbers, such as random keys, are worked out before.
        self.work = copies.added_to(itertools.filterfalse(_is_on_numbers, nodes))
        #: Numbers its buffers in the order of their first use.
        self.buffers: dict[Any, int] = {}
        self._wiring: list[Any] = []
        for node in self.work:
            self._wiring.append(node.call)
            for var in filter(None, node.inputs + node.outputs):
                buffer: Any = (region := regions[var]).buffer
                if buffer.constant is None:
                    buffer = self.buffers.setdefault(buffer, len(self.buffers))
                self._wiring += buffer, region.layout
        self.made = dict.fromkeys(var for node in self.work for var in node.outputs)
        self.inputs = [buffer for buffer in self.buffers if buffer not in self.made]

    def form(self, regions: Regions, needed: Collection[Var], updates: Mapping[Var, Var]) -> Any:
        """All that its plan depends on."""
        return *self._wiring, *(
            (x.spec, regions[x].layout, x in regions.copied)
            + (x in needed, x in updates, self.buffers.get(updates.get(x)))
            for x in self.buffers
        )


class _Routine(NamedTuple):
    """The plan of the first of some blocks that have one form."""

    block: _Block
    buffers: Buffers
    launches: Sequence[Launch]
    in_place: Collection[Var]

    def step_for(self, block: _Block) -> RoutineStep:
        buffers, own = self.buffers, dict(zip(self.block.buffers, block.buffers, strict=True))
        scratch = Var(Spec((buffers.arena_size,), dtypes.uint8))

        def moved(x: Any) -> Any:
            if type(x) is not Region:
                return x
            if x.buffer not in buffers.offsets:
                return Region(x.buffer and own[x.buffer], *x[1:])
            offset = x.layout.offset + buffers.offsets[x.buffer] // x.dtype.itemsize
            return Region(scratch, x.dtype, x.layout._replace(offset=offset), *x[3:])

        return RoutineStep(
            [x._replace(arguments=list(map(moved, x.arguments))) for x in self.launches],
            [own[x] for x in self.block.inputs if x in buffers.last_read],
            [*(own[x] for x in own if x in buffers.results), *[scratch] * bool(buffers.offsets)],
            {own[x] for x in self.in_place},
        )


def _planned(
    block: _Block, part: Regions, updates: Mapping[Var, Var], device: Device, backend: Backend
) -> _Routine | None:
    """None if Python has to run any of the block, or all of it."""
    lowered = lower(part, part.work, device, backend)
    if not lowered or any(isinstance(step, KernelStep) for step in lowered):
        return None
    updates = {x: updates[x] for x in part.outputs if x in updates}
    order = schedule(fill_slots(fuse(lowered), set(part.outputs), updates), updates)
    buffers = Buffers(part, order, updates)
    writers = {x: step for step in order for x in step.writes}
    in_place = [x for x, old in buffers.overwrites.items() if is_safe_in_place(writers[x], x, old)]
    launches = [x for step in order for x in launches_of(step, buffers, backend)]
    return _Routine(block, buffers, launches, in_place)


def outline(
    regions: Regions, updates: Mapping[Var, Var], device: Device, backend: Backend
) -> Sequence[Node | Step]:
    """The graph's work, with one step in the place of each block that it repeats."""
    if len(regions.work) < LONG:
        return regions.work
    makers = makers_of(node for node in regions.work if node.outputs[0] in regions.copied)
    nodes = [node for node in regions.work if node.outputs[0] not in makers]
    edges = itertools.pairwise(repeats.cuts(nodes, regions))
    blocks = [_Block(regions, nodes[start:stop], _Copies(regions, makers)) for start, stop in edges]
    sources = (x.inputs[0] for x in _Copies(regions, makers).of(regions.outputs))
    needed: set[Any] = {regions[var].buffer for var in (*regions.outputs, *sources) if var}
    needed = needed.union(*(block.inputs for block in blocks)).difference(regions.copied)
    numbers: dict[Any, int] = {}
    forms = [numbers.setdefault(x.form(regions, needed, updates), len(numbers)) for x in blocks]
    counts, routines = Counter(forms), dict[int, _Routine | None]()
    copies, work = _Copies(regions, makers), list[Node | Step]()
    for block, form in zip(blocks, forms, strict=True):
        if form not in routines and counts[form] >= repeats.FEWEST:
            part = regions.part(block.inputs, block.work, [x for x in block.made if x in needed])
            routines[form] = _planned(block, part, updates, device, backend)
        if routine := routines.get(form):
            work += *filter(_is_on_numbers, block.nodes), routine.step_for(block)
        else:
            work += copies.added_to(block.nodes)
    return [*work, *copies.of(regions.outputs)]
