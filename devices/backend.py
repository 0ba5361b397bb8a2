"""What the compiler asks of a device that can generate code."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .dtypes import DType
from .layout import Layout, Runs
from .tile.nest import Extent, Nest


class Region(NamedTuple):
    """Elements of a buffer that the compiler has yet to place in memory."""

    buffer: Hashable
    dtype: DType
    layout: Layout
    #: The buffer is a Python number, which reaches the kernel through `Backend.number`.
    is_number: bool = False
    #: If set, the walk along each axis, in place of its stride. See `Backend.follows_runs`.
    runs: tuple[Runs, ...] = ()


class Launch(NamedTuple):
    """One run of a generated kernel, split into tasks that may run in any order."""

    kernel: Any
    #: Integers, and Regions that stand for the address of their first element.
    arguments: Sequence[int | Region]
    tasks: int = 1
    #: Roughly the nanoseconds that one core needs.
    cost: float = 0
    #: Bytes of working memory for each thread.
    scratch: int = 0


#: Gives a buffer's position in the tuple of arrays that a call receives, and its byte offset there.
Locator = Callable[[Hashable], tuple[int, int]]


def as_word(value: np.generic | int) -> int:
    """A scalar's bytes as an argument of a launch."""
    if isinstance(value, int):
        return value
    return int.from_bytes(value.tobytes().ljust(8, b"\0"), "little", signed=True)


class Backend(Hashable, Protocol):
    """Sizes may be `SymInt`s. Launches and sequences may then be made `later`."""

    #: If not None, `replay(run, passing)` gives a quicker form of a planned function, to be called
    #: with its arrays and its numbers. The arrays at the positions `passing` are new at each call.
    replay: Any

    #: How many threads can each run launches by themselves, through `abreast`. 0 if none can.
    threads: int

    #: Whether the left operand of a product may have axes that are made of several runs.
    follows_runs: bool

    def supports(self, dtype: DType) -> bool:
        """Whether generated code can load and store this type."""

    def block_rows(self, segment: int, size: int, is_alone: bool) -> int:
        """How many of `segment` rows one task may combine, when `size` elements are reduced.

        `is_alone` says that the rows are an earlier stage's, so no other loop shares the task.
        """

    def loops(
        self, nest: Nest, extent: Extent, regions: Sequence[Region], scalars: Sequence[Any]
    ) -> Launch:
        """Run a fused loop nest. The regions' layouts all have the shape `extent.shape`."""

    def operand_dtype(
        self, op: str, shapes: Sequence[tuple[int, ...]], dtype: DType
    ) -> DType | None:
        """The type in which `generate` computes this op, or None if it has no kernel for it."""

    def transposes(self, source: Layout, target: Layout) -> bool:
        """Whether `generate("transpose", ...)` makes this copy faster than a loop would."""

    def result_dtype(self, op: str, dtype: DType) -> DType:
        """The type that `generate` writes, for operands of this type."""

    def rearranged(self, op: str, position: int, operand: Region) -> Layout | None:
        """How an operand has to be copied for `generate`, or None if it is read as it lies."""

    def generate(self, op: str, inputs: Sequence[Region], output: Region) -> Launch:
        """Run an op that fusion cannot derive, with a kernel written for it.

        Besides the ops' names, there are "transpose", "scatter_add" and "accumulate_" with a way
        to combine. `engine/compiler/lower.py` shows the operands of each.
        """

    def abreast(self, runs: Sequence[Sequence[Launch]], /) -> Sequence[Launch]:
        """Launches that do what these runs do, which must not depend on each other."""

    def sequence(self, launches: Sequence[Launch], locate: Locator) -> Callable[[tuple], None]:
        """A function of a tuple of arrays that runs the launches in order."""

    def number(self, value: Any, dtype: np.dtype, /) -> Any:
        """A Python number in the form that a sequence takes among its arrays."""

    def borrow(self, nbytes: int, /) -> Any:
        """An array of scratch memory for one running call."""

    def give_back(self, arena: Any, /) -> None:
        """Return what `borrow` gave."""
