"""The tile of sums in registers at the heart of each product, and the panels that feed it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..symbolic import ceildiv
from ..target import Target
from ..tile import xp
from ..tile.builder import Accumulator, Pointer
from ..tile.expr import Expr

Sums = list[list[Expr]]


class Tile(NamedTuple):
    #: The accumulator's dtype, and the operands'. A narrower one is read several to a word.
    dtype: np.dtype
    operand: np.dtype
    rows: int
    #: Its width, in vectors of so many lanes.
    vectors: int
    lanes: int

    @property
    def width(self) -> int:
        return self.lanes * self.vectors

    def sums(
        self,
        column: Callable[[Expr], Iterable[Expr]],
        b: Pointer,
        step: Expr | int,
        depth: Expr,
        *fetched: tuple[Pointer, Expr],
    ) -> Sums:
        """Add up the products of A's columns and B's rows, which are `step` apart. `fetched` has
        memory that is wanted later, and how much of it to fetch with each term."""
        fn, lanes = b.function, self.lanes
        sums = Accumulator(fn.full(0, self.dtype, lanes), self.rows, self.vectors)
        with fn.loop(0, depth) as k:
            line = b + k * step
            vectors = [
                (line + n * lanes).load(lanes).astype(self.dtype) for n in range(self.vectors)
            ]
            for start, share in fetched:
                (start + k * share).prefetch(level=2)
            sums.dot(column(k), vectors, self.operand)
        return sums.get()

    def share(self, panel: Pointer, depth: Expr, row: Expr, rows: Expr) -> tuple[Pointer, Expr]:
        """The part of a later panel that the tile at one of a block's rows should fetch."""
        fn, line = panel.function, 64 // self.dtype.itemsize
        share = xp.minimum(fn.ceildiv(fn.constant(self.width), fn.ceildiv(rows, self.rows)), line)
        first = xp.minimum(fn.divmod(row, self.rows)[0] * share, self.width - share)
        return panel + first * depth, share


def panel_width(target: Target, n: int, itemsize: int) -> int:
    """The columns of a panel. They do not depend on A, so all sizes share one copy of a weight."""
    lanes, most = target.vector_bytes // itemsize, target.registers // 8
    vectors = ceildiv(n, lanes)
    if vectors <= most + most // 4:
        return vectors * lanes
    return min(most, 3, key=lambda count: -vectors % count) * lanes


def tile_rows(target: Target, m: int, vectors: int, varies: bool = False) -> int:
    """The tallest tile whose sums leave registers for B and A, or a lower one that wastes enough
    less to repay another kernel. That is never so if the size `varies` from call to call."""
    most = min((target.registers - vectors - 1) // vectors, 8)
    tall, low = (ceildiv(m, rows) * rows for rows in (most, most - 1))
    return m if m <= most else most - (low < 0.94 * tall and not varies)
