"""How a tile gets B: from a thread's own copy, or from panels that were made earlier."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...tile import xp
from ...tile.builder import Pointer, TaskKernel
from ...tile.expr import Expr
from ..microkernel import Sums, Tile
from ..walks import transposed

_STREAMS = 4  # rows of B that are copied side by side, while later ones are fetched

#: Gives the tile's elements of A for one term.
Column = Callable[[Expr], Iterable[Expr]]


class Block(NamedTuple):
    """The part of B that a task is at."""

    #: Of the whole matrix, with its strides.
    start: Pointer
    down: Expr
    along: Expr
    #: Its first term and column, and how many it has of each.
    k: Expr
    left: Expr
    depth: Expr
    columns: Expr
    #: How many rows of A it is multiplied by, and where each starts if they are in memory.
    rows: Expr
    row: Callable[[Expr], Pointer]

    @property
    def corner(self) -> Pointer:
        return self.start + (self.k * self.down + self.left * self.along)


class Reader:
    def __init__(
        self, fn: TaskKernel, tile: Tile, form: str, copies: Pointer, sizes: Sequence[Expr]
    ) -> None:
        """The sizes are B's terms and columns, and the most that a block has of each."""
        self.fn, self.tile, self.form, self.copies = fn, tile, form, copies
        self.k, self.n, self.depth, self.breadth = sizes

    def panel(self, column: Expr) -> Pointer:
        """In this thread's copy of a block."""
        return self.copies + column * self.depth

    def start(self, block: Block, in_place: Expr) -> None:
        self.block = block

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        """Make the tile at a row and a column of the block."""
        raise NotImplementedError


class Plain(Reader):
    """The form says which axis is adjacent in memory: "rows", "columns" or "neither"."""

    def start(self, block: Block, in_place: Expr) -> None:
        """With `in_place`, only a last, partial panel is copied."""
        self.block, width = block, self.tile.width
        self.uncopied = xp.where(in_place, self.fn.divmod(block.columns, width)[0] * width, 0)
        pack = self._pack_transposed if self.form == "columns" else self._pack
        pack(block.corner + self.uncopied * block.along, block.columns - self.uncopied, block.depth)

    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        block, in_place = self.block, j < self.uncopied
        panel = (block.corner + j).where(in_place, self.panel(j - self.uncopied))
        step = xp.where(in_place, block.down, self.tile.width)
        return self.tile.sums(column, panel, step, block.depth)

    def _pack(self, b: Pointer, columns: Expr, depth: Expr) -> None:
        fn, lanes, width = self.fn, self.tile.lanes, self.tile.width
        down, along = self.block.down, self.block.along
        step = along if self.form == "neither" else 1
        with fn.loop(0, depth, _STREAMS) as first, fn.loop(0, columns, width) as j:
            masks = [fn.first_lanes(columns - j - n, lanes) for n in range(0, width, lanes)]
            with fn.loop(first, xp.minimum(first + _STREAMS, depth)) as k:
                (b + ((k + 2 * _STREAMS) * down + j * along)).prefetch()
                for n, mask in zip(range(0, width, lanes), masks, strict=True):
                    vector = (b + (k * down + (j + n) * along)).load(lanes, mask, step)
                    (self.panel(j) + (k * width + n)).store(vector)

    def _pack_transposed(self, b: Pointer, columns: Expr, depth: Expr) -> None:
        fn, lanes, width = self.fn, self.tile.lanes, self.tile.width
        along = self.block.along
        with fn.loop(0, columns, width) as left, fn.loop(0, width, lanes) as j:
            lines = [b + xp.minimum(left + j + n, columns - 1) * along for n in range(lanes)]
            with fn.loop(0, depth, lanes) as k:
                mask = fn.first_lanes(depth - k, lanes)
                square = [(line + k).load(lanes, mask) for line in lines]
                for n, vector in enumerate(transposed(square)):
                    (self.panel(left) + ((k + n) * width + j)).store(vector)


class Panels(Reader):
    def sums(self, column: Column, i: Expr, j: Expr) -> Sums:
        """The tiles of a column each fetch a share of what the next block has in their place."""
        block, tile = self.block, self.tile
        panel, is_last = block.corner + j * self.k, block.k + block.depth == self.k
        later = xp.where(
            is_last, self.breadth * self.k - block.k * tile.width, block.depth * tile.width
        )
        ahead = tile.share(panel + later, block.depth, i, block.rows)
        return tile.sums(column, panel, tile.width, block.depth, ahead)
