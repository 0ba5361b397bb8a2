"""A fused loop nest as a template for a GPU.

A *team* of threads runs each task: a block of rows and a tile of columns. Each thread keeps its
part of a row in registers, so a layer norm reads memory once. A nest that reduces nothing across
rows has teams of one thread, each with a tile as wide as one load. If it reduces down rows and has
too few tasks to fill the GPU, several *lanes* share the rows of each task.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ..kernels.elements import Elements
from ..tile import xp
from ..tile.builder import Variable, offset_of
from ..tile.expr import Expr
from ..tile.nest import Level, Nest, identity
from .builder import WARP, CUDAKernel


class Variant(NamedTuple):
    """How threads share a task. These are constants of the kernel; all sizes are arguments."""

    #: Threads for each task, a power of two.
    team: int
    #: Elements in one load, and loads by each thread for each row.
    width: int
    chunks: int
    #: The regions that may be given as a number instead of an address.
    numbers: frozenset[int]
    #: Teams for each task.
    lanes: int = 1

    @property
    def threads(self) -> int:
        """In a block. A team that spans warps has one to itself, for its barriers."""
        return self.team if self.team > WARP else 256


class _Template:
    def __init__(self, nest: Nest, variant: Variant) -> None:
        self.code, self.variant = nest.code, variant
        self.fn = fn = CUDAKernel(variant.threads)
        self.elements = Elements(fn, nest, variant.numbers)
        #: Of each instruction that differs along a row, the result for each of this thread's loads.
        self.chunks: list[dict[int, Expr]] = [{} for _ in range(variant.chunks)]
        self.downs: dict[int, list[Variable]] = {}
        #: Threads of a block that have the same lane.
        self.abreast = variant.threads // variant.lanes

    def write(self) -> CUDAKernel:
        """Threads with no work repeat the last row and store nothing, and reach every barrier."""
        fn, variant, columns = self.fn, self.variant, self.elements.columns
        tasks, tile, block, segment = fn.next_words(4)
        self.lane, within = fn.divmod(fn.thread, self.abreast)
        wanted, self.member = fn.divmod(fn.block * self.abreast + within, variant.team)
        task = xp.minimum(wanted, tasks - 1)
        block_number, self.tile_number = fn.divmod(task, fn.ceildiv(columns, tile))
        self.left = self.tile_number * tile
        self.right = xp.minimum(self.left + tile, columns)
        self.elements.scalars(Level.KERNEL, 0)
        for n, step in enumerate(self.code):
            if step.opcode == "down":
                start = fn.full(identity(step.parameter[0], step.dtype), step.dtype, variant.width)
                self.downs[n] = [fn.variable(start) for _ in self.chunks]
        if not self.downs:
            self._row(block_number, wanted < tasks)
            return fn
        segment_number, within = fn.divmod(block_number, fn.ceildiv(segment, block))
        first = segment_number * segment + within * block
        last = xp.minimum(first + block, (segment_number + 1) * segment)
        with fn.loop(self.lane if variant.lanes > 1 else 0, block, variant.lanes) as i:
            self._row(xp.minimum(first + i, last - 1), (wanted < tasks) & (first + i < last))
        if variant.lanes > 1:
            self._across_lanes()
        for chunk, (column, mask) in enumerate(self._loads((wanted < tasks) & (self.lane == 0))):
            for down, totals in self.downs.items():
                at = self.elements.totals(self.code[down], block_number) + column
                at.store(totals[chunk].get(), mask)
        return fn

    def _loads(self, is_live: Expr) -> Iterator[tuple[Expr, Expr]]:
        """The first column and the mask of each of this thread's."""
        team, width, chunks, *_ = self.variant
        for chunk in range(chunks):
            column = self.left + (self.member + chunk * team) * width
            count = xp.where(is_live, xp.minimum(self.right - column, width), 0)
            yield column, self.fn.first_lanes(count, width)

    def _row(self, row: Expr, is_live: Expr) -> None:
        fn, elements = self.fn, self.elements
        coordinates = fn.unravel(row, elements.sizes)
        elements.offsets = [offset_of(coordinates, strides) for strides in elements.strides]
        loads = list(self._loads(is_live))
        for stage in range(max(elements.stages) + 1):
            for at, value in elements.scalars(Level.ROW, stage):
                with fn.when(is_live & (self.member == 0)):
                    at[self.tile_number] = value
            self._sweep(stage, loads)

    def _sweep(self, stage: int, loads: list[tuple[Expr, Expr]]) -> None:
        fn, code, elements, width = self.fn, self.code, self.elements, self.variant.width
        body, totals = [], {}
        for n, step in enumerate(code):
            if step.opcode == "across" and elements.stages[n] == stage + 1:
                totals[n] = fn.constant(identity(step.parameter, step.dtype), step.dtype)
            if n in totals or (step.level is Level.ELEMENT and elements.stages[n] == stage):
                body.append(n)
        # Stores come last, since a region may be overwritten in place.
        body.sort(key=lambda n: (code[n].opcode == "store") - (code[n].opcode == "load"))
        for chunk, (values, (column, mask)) in enumerate(zip(self.chunks, loads, strict=True)):
            for n in body:
                step, known = code[n], elements.values
                operands = [
                    fn.splat(known[k] if k in known else values[k], width) for k in step.operands
                ]
                if step.opcode == "across":
                    for j in range(width):
                        new = getattr(xp, step.parameter)(totals[n], fn.lane(operands[0], j))
                        totals[n] = xp.where(fn.lane(mask, j), new, totals[n])
                elif step.opcode == "down":
                    total, combine = self.downs[n][chunk], getattr(xp, step.parameter[0])
                    total.set(xp.where(mask, combine(total.get(), operands[0]), total.get()))
                else:
                    values[n] = elements.vector(n, operands, column, width, mask)
        for n, x in totals.items():
            elements.values[n] = self._across_team(code[n].parameter, x)

    def _across_team(self, how: str, x: Expr) -> Expr:
        """Give every thread of the team the total, combined in a fixed order."""
        fn, team, combine = self.fn, self.variant.team, getattr(xp, how)
        for level in range(min(team, WARP).bit_length() - 1):
            x = combine(x, fn.exchange(x, 1 << level))
        if team <= WARP:
            return x
        partial, (warp, within) = fn.shared(x.dtype, team // WARP), fn.divmod(self.member, WARP)
        fn.barrier()
        with fn.when(within == 0):
            partial[warp] = x
        fn.barrier()
        return functools.reduce(combine, (partial[n] for n in range(team // WARP)))

    def _across_lanes(self) -> None:
        """Give the first lane the totals, combined in a fixed order."""
        fn, variant = self.fn, self.variant
        held, threads = variant.width * variant.chunks, variant.threads
        for n, totals in self.downs.items():
            combine = getattr(xp, self.code[n].parameter[0])
            mine = fn.shared(self.code[n].dtype, threads * held) + fn.thread
            places = [mine + chunk * variant.width * threads for chunk in range(variant.chunks)]
            fn.barrier()
            for at, total in zip(places, totals, strict=True):
                at.store(total.get(), step=threads)
            fn.barrier()
            with fn.when(self.lane == 0):
                for lane, (at, total) in itertools.product(
                    range(1, variant.lanes), zip(places, totals, strict=True)
                ):
                    other = (at + lane * self.abreast).load(variant.width, step=threads)
                    total.set(combine(total.get(), other))


def source(nest: Nest, variant: Variant) -> str:
    """The kernel `fused`. Its words are `Loops.arguments`, the tasks, tile, block and segment."""
    return _Template(nest, variant).write().source("fused")
