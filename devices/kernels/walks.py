"""What the kernels that walk several axes as one have in common."""

import operator
from collections.abc import Sequence

from ..layout import Runs
from ..tile import xp
from ..tile.builder import Kernel, Pointer, offset_of
from ..tile.expr import Expr

SLACK = 8  # words that may be written past the end of a table


def as_words(runs: Runs, rank: int) -> list[int]:
    """The arguments that a `Walk` of this rank reads."""
    padded = ((1, 0),) * (rank - len(runs)) + runs
    return [size for size, _ in padded] + [stride for _, stride in padded]


class Walk:
    """Axes of any strides, counted through as one."""

    def __init__(self, fn: Kernel, rank: int) -> None:
        self.fn, self.sizes, self.strides = fn, fn.next_words(rank), fn.next_words(rank)

    def offset(self, position: Expr) -> Expr:
        return offset_of(self.fn.unravel(position, self.sizes), self.strides)

    def fill(self, table: Pointer, start: Expr, count: Expr) -> None:
        """Write the offsets of `count` positions."""
        fn, step = self.fn, self.strides[-1]
        done, steps = fn.variable(fn.constant(0)), fn.lane_numbers(4) * step
        with fn.repeat() as while_:
            while_(done.get() < count)
            coordinates = fn.unravel(start + done.get(), self.sizes)
            first, at = offset_of(coordinates, self.strides), table + done.get()
            run = xp.minimum(self.sizes[-1] - coordinates[-1], count - done.get())
            with fn.loop(0, run, 4) as n:
                (at + n).store(steps + (first + n * step))
            done.set(done.get() + run)


def _exchanged(x: Expr, y: Expr, block: int) -> tuple[Expr, Expr]:
    """The odd blocks of x's lanes change places with the even blocks of y's."""
    low = [n + (x.lanes - block if n & block else 0) for n in range(x.lanes)]
    return x.builder.shuffle(x, y, low), x.builder.shuffle(x, y, [pick + block for pick in low])


def transposed(square: Sequence[Expr]) -> list[Expr]:
    """Swap rows and columns. Where the lanes outnumber the vectors, squares lie side by side."""
    rows, lanes = list(square), len(square)
    for block in (1 << n for n in range(lanes.bit_length() - 1)):
        for n in (n for n in range(lanes) if not n & block):
            rows[n], rows[n + block] = _exchanged(rows[n], rows[n + block], block)
    return rows


def totals(vectors: Sequence[Expr]) -> Expr:
    """A vector whose first lanes are the sums of these, each added up in the same order."""
    for block in (1 << n for n in range(vectors[0].lanes.bit_length() - 1)):
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [operator.add(*_exchanged(x, y, block)) for x, y in pairs]
    return vectors[0]
