"""The units that a planned function runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from paddle.devices import DType
from paddle.devices.backend import Launch, Region, Template
from paddle.devices.layout import Runs, collapse, is_one
from paddle.devices.symbolic import exact_quotient, surely_equal
from paddle.devices.tile.expr import Expr

from ..graph.nodes import Node, Var

if TYPE_CHECKING:
    from .fuse import Group

#: The longest row that one task reduces whole. It stays in cache, and its sum stays accurate.
ROW_LIMIT = 1 << 14
#: The columns of a task, where a row is longer.
TILE = 1 << 12


class Access(NamedTuple):
    """How a loop walks a buffer. It has no shape, so a reshape does not part two loops.

    A buffer that is a constant is read as a number, and the buffer None yields the offset itself.
    """

    buffer: Any
    dtype: DType
    runs: Runs
    offset: int = 0
    #: The loop gets a function that reads this buffer at a distance from where the walk is.
    is_indirect: bool = False

    @staticmethod
    def of(region: Region) -> Access:
        return Access(region.buffer, region.dtype, region.layout.runs, region.layout.offset)

    @property
    def is_constant(self) -> bool:
        return self.buffer is not None and self.buffer.constant is not None

    def repeated(self, times: int) -> Access:
        """The walk that stays on each element for so many steps."""
        return self if is_one(times) else self._replace(runs=collapse((*self.runs, (times, 0))))

    def breaks(self) -> set[int]:
        """The numbers of steps after which the stride changes."""
        sizes = [size for size, _ in self.runs]
        return {math.prod(sizes[n:]) for n in range(1, len(sizes))}


def has_whole_rows(breaks: Iterable[int], columns: int) -> bool:
    """Whether a walk changes its stride only between rows."""
    return all(exact_quotient(steps, columns) is not None for steps in breaks)


class Reduction(NamedTuple):
    """Combines a grid of rows and columns across its rows, or down blocks of `block` rows."""

    combine: str
    dtype: np.dtype
    columns: int
    #: Across: gives one result for each tile of so many columns.
    tile: int = 0
    #: Down: blocks start afresh every `segment` rows.
    block: int = 0
    segment: int = 0

    @property
    def completes_rows(self) -> bool:
        return surely_equal(self.tile, self.columns)


@dataclass(eq=False)
class Loop:
    """One op as a loop of `size` steps."""

    size: int
    inputs: list[Access]
    output: Access
    compute: Callable[..., Expr]
    reduction: Reduction | None = None
    #: Writes part of its buffer, or over what an earlier loop wrote. Others read it from memory.
    is_partial: bool = False
    #: Must run after the earlier loops that write its buffer.
    overwrites: bool = False


def same(x: Expr) -> Expr:
    return x


def copy_loop(size: int, source: Access, target: Access, **flags: Any) -> Loop:
    return Loop(size, [source], target, same, **flags)


class Step:
    """Something to run, with the buffers that it reads and writes."""

    def __init__(self, reads: Iterable[Any], writes: Iterable[Any]) -> None:
        self.reads: dict[Var, Any] = dict.fromkeys(
            var for var in reads if var and var.constant is None
        )
        self.writes: dict[Var, Any] = dict.fromkeys(writes)
        # Dicts stand in for sets here, so that a plan never depends on hashes.
        self.producers: dict[Step, None] = {}
        self.consumers: dict[Step, None] = {}
        #: Where the last of its work stood in the graph.
        self.position = 0

    def follow(self, producer: Step) -> None:
        self.producers[producer] = producer.consumers[self] = None

    def take_links(self, other: Step) -> None:
        """Take the place of another step too, among those that come before and after it."""
        self.position = max(self.position, other.position)
        for producer in other.producers:
            del producer.consumers[other]
            if producer is not self:
                self.follow(producer)
        for consumer in other.consumers:
            del consumer.producers[other]
            if consumer is not self:
                consumer.follow(self)


class KernelStep(Step):
    """A call of an op's own kernel, from Python."""

    def __init__(self, node: Node, reads: Iterable[Any]) -> None:
        super().__init__(reads, node.outputs)
        self.node = node


class RoutineStep(Step):
    """The launches of a block that has been planned by itself."""

    def __init__(
        self,
        launches: Sequence[Launch],
        reads: Iterable[Any],
        writes: Iterable[Any],
        in_place: Collection[Var],
    ) -> None:
        """`in_place` has the updates that it can write over their old values."""
        super().__init__(reads, writes)
        self.launches, self.in_place = launches, in_place


class TemplateStep(Step):
    """A kernel that the back end has a template for. An input is a region, or None."""

    def __init__(
        self, template: Template, inputs: list[Any], output: Region, overwrites: bool = False
    ) -> None:
        reads = [*inputs, output] if overwrites else inputs
        super().__init__([region.buffer for region in reads if region], [output.buffer])
        self.template, self.inputs, self.output = template, inputs, output
        #: The groups of loops that fill its slots.
        self.prologue: Group | None = None
        self.epilogue: Group | None = None
