"""What the compiler asks of a device that can generate code."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .dtypes import DType
from .layout import Layout, Runs
from .tile.nest import Extent, Nest

Shape = tuple[int, ...]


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
    #: The kernels whose addresses are among the arguments.
    callees: Sequence[Any] = ()

    def calling(self, *slots: "Launch | None") -> "Launch":
        """With the kernels and the costs of the launches in its slots."""
        filled = list(filter(None, slots))
        cost = self.cost + sum(x.cost for x in filled)
        return self._replace(cost=cost, callees=[x.kernel for x in filled])


class Chosen(NamedTuple):
    """Stands for a kernel that each binding of a plan chooses, among some that live for good."""

    address: int


def as_word(value: np.generic | int) -> int:
    """A scalar's bytes as an argument of a launch."""
    if isinstance(value, int):
        return value
    return int.from_bytes(value.tobytes().ljust(8, b"\0"), "little", signed=True)


class Loops(NamedTuple):
    """A fused nest with its sizes and operands. The regions all have the extent's shape."""

    nest: Nest
    extent: Extent
    regions: Sequence[Region]
    scalars: Sequence[Any]

    def arguments(self) -> list[int | Region]:
        """What `kernels.elements.Elements` reads."""
        placed: Any = (x for region in self.regions for x in (region, *region.layout.strides))
        return [*self.extent.shape, *placed, *map(as_word, self.scalars)]


class Slot(NamedTuple):
    """Loops that a template runs on one block of a matrix at a time, while that is in cache.

    A prologue makes the template's first operand, and an epilogue takes its result.
    """

    loops: Loops
    #: Which of the loops' regions that matrix is.
    position: int
    #: Whether nothing else wants the matrix, so that no more than a block need ever exist.
    is_private: bool


class Template(NamedTuple):
    """The kernel that a back end has chosen for some operands."""

    name: str
    #: Takes the operands' regions and the result's. Then the slots that it has, by name.
    launch: Callable[..., Launch]
    has_prologue: bool = False
    has_epilogue: bool = False


class Panels(NamedTuple):
    """The operands that `matmul` reads fastest. The right one is [..., N / width, K / terms, width,
    terms], and dense."""

    left: DType
    right: DType
    width: int
    #: How many elements one lane multiplies and adds at once.
    terms: int


#: Gives a buffer's position in the tuple of arrays that a call receives, and its byte offset there.
Locator = Callable[[Hashable], tuple[int, int]]


class Backend(Hashable, Protocol):
    """Sizes may be `SymInt`s. Launches and sequences may then be made `later`.

    Where a method that chooses a template gives None, the op's own kernel or a loop does the work.
    """

    #: If not None, `replay(run, passing)` gives a quicker form of a planned function, to be called
    #: with its arrays and its numbers. The arrays at the positions `passing` are new at each call.
    replay: Any

    #: How many threads can each run launches by themselves, through `abreast`. 0 if none can.
    threads: int

    #: Whether the left operand of a matmul may have axes that are made of several runs.
    follows_runs: bool

    #: Whether it multiplies bfloat16 faster than float32, so that rounding to that pays.
    rounds: bool

    def supports(self, dtype: DType) -> bool:
        """Whether generated code can load and store this type."""

    def block_rows(self, segment: int, size: int, is_alone: bool) -> int:
        """How many of `segment` rows one task may combine, when `size` elements are reduced.

        `is_alone` says that the rows are an earlier stage's, so no other loop shares the task.
        """

    def loops(self, loops: Loops, /) -> Launch:
        """Run a fused loop nest."""

    def matmul_dtypes(self, left: Shape, right: Shape, dtype: DType) -> tuple[DType, DType] | None:
        """The dtypes in which `matmul` takes such operands, and in which it gives their product."""

    def widens(self, a: Region, b: Region) -> bool:
        """Whether `matmul` reads a half `b` as it lies, beside an `a` of float32."""

    def rearranged(self, position: int, operand: Region) -> Layout | None:
        """How an operand has to be copied for `matmul`, or None if it is read as it lies."""

    def matmul(self, a: Region, b: Region, /) -> Template:
        """Multiply matrices that have the same batch axes into a dense result. A `b` with two more
        axes is in panels."""

    def panels(self, left: Shape, right: Shape, dtype: DType) -> Panels | None:
        """How to lay out such operands, to multiply them in a dtype."""

    def quantized_matmul(self, bits: int) -> Template | None:
        """Multiply a float32 matrix by a stored weight and its scales."""

    def depthwise(self, dtype: DType) -> Template | None:
        """Filter each channel of images. `kernels/depthwise.py` has the arguments."""

    def planes(self, dtype: DType) -> Template | None:
        """Do the same where the channels come first. `kernels/planes.py` has the arguments."""

    def winograd(self, width: int, dtype: DType) -> Template | None:
        """Convolve with transformed filters in panels of a width. See `kernels/winograd.py`."""

    def attention(self, queries: int, dtype: DType) -> Template | None:
        """Attend with so many queries in each head. `kernels/attention.py` has the arguments."""

    def transpose(self, source: Layout, target: Layout, /) -> Template | None:
        """Copy between these layouts faster than a loop would."""

    def scan(self, combine: str, /) -> Template | None:
        """Make running totals along the middle one of three dense axes."""

    def scatter(self, adds: bool, /) -> Template | None:
        """Given the numbers of rows and a dense matrix, write or add its rows at those."""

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
