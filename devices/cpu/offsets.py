"""What the kernels that walk several axes as one have in common."""

from collections.abc import Sequence

from ..ir import xp
from ..ir.expr import Expr
from ..layout import Runs
from .convention import KernelFunction, dot
from .llvm import Pointer

SLACK = 8  # words that may be written past the end of a table


def as_words(runs: Runs, rank: int) -> list[int]:
    """The arguments that a `Walk` of this rank reads."""
    padded = ((1, 0),) * (rank - len(runs)) + runs
    return [size for size, _ in padded] + [stride for _, stride in padded]


class Walk:
    """Axes of any strides, counted through as one."""

    def __init__(self, fn: KernelFunction, rank: int) -> None:
        self.fn, self.sizes, self.strides = fn, fn.next_words(rank), fn.next_words(rank)

    def offset(self, position: Expr) -> Expr:
        return dot(self.fn.unravel(position, self.sizes), self.strides)

    def fill(self, table: Pointer, start: Expr, count: Expr) -> None:
        """Write the offsets of `count` positions."""
        fn, step = self.fn, self.strides[-1]
        done, steps = fn.variable(fn.constant(0)), fn.lane_numbers(4) * step
        with fn.repeat() as while_:
            while_(done.get() < count)
            coordinates = fn.unravel(start + done.get(), self.sizes)
            first, at = dot(coordinates, self.strides), table + done.get()
            run = xp.minimum(self.sizes[-1] - coordinates[-1], count - done.get())
            with fn.loop(0, run, 4) as n:
                (at + n).store(steps + (first + n * step))
            done.set(done.get() + run)


def transposed(square: Sequence[Expr]) -> list[Expr]:
    """As many vectors as each has lanes, with rows and columns swapped."""
    rows, lanes, fn = list(square), len(square), square[0].builder
    for block in (1 << n for n in range(lanes.bit_length() - 1)):
        low = [n + (lanes - block if n & block else 0) for n in range(lanes)]
        for n in (n for n in range(lanes) if not n & block):
            x, y = rows[n], rows[n + block]
            rows[n] = fn.shuffle(x, y, low)
            rows[n + block] = fn.shuffle(x, y, [pick + block for pick in low])
    return rows
