"""Chooses the matmul kernel's variant, and how to cut C into tasks."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...symbolic import ceildiv
from ...target import LONGEST_TASK, Target
from ..loops import STRIP_BYTES
from ..microkernel import tile_rows
from .quantized import DECODED_ROWS, STORED_TERMS
from .template import DEPTH, HEIGHT, Variant, compiled, gathered_size, table_bytes

_SHORTEST_TASK = 4000  # nanoseconds
_FEW_ROWS = 36  # up to here, copying B costs more than it saves
HALF_VECTOR = 32  # bytes, which will do for so few columns


def _even_part(size: int, most: int, multiple: int) -> int:
    """The length of the fewest equal parts, none much longer than `most`, as a multiple."""
    return ceildiv(size, ceildiv(size, most) * multiple) * multiple


def _ways_down(m: int, n: int, ways: int, rows: int, width: int) -> int:
    """Into how many bands of rows to cut C, when so many threads are to get equal shares of it."""

    def time_of_a_share(down: int) -> int:
        """Besides its products, a thread copies its columns of B and fetches its rows of A.

        Rows weigh more: threads that share one slow each other, and fused loops divide by rows.
        """
        height = ceildiv(m, down * rows) * rows
        breadth = ceildiv(n, ways // down * width) * width
        return height * breadth + 4 * breadth + 6 * height

    return min([d for d in range(1, ways + 1) if ways % d == 0], key=time_of_a_share)


def _tile_shape(m: int, n: int, lanes: int, registers: int) -> tuple[int, int]:
    """Its rows, and its width in vectors. Its sums take up to three quarters of the registers."""
    vectors = _even_part(ceildiv(n, lanes), registers // 8, 1)
    if m == 1 or vectors < registers // 8:
        return 1 if m == 1 else 8, vectors
    # A tile of as many registers, in another shape, may waste less at its edges.
    shapes = (6, vectors), (registers // 4, 3)
    usual, other = [ceildiv(m, r) * r * ceildiv(n, v * lanes) * v for r, v in shapes]
    return shapes[other < 0.93 * usual]


def _is_streamed(m: int, k: int, n: int, itemsize: int) -> bool:
    """Whether fetching B is the cost, so that it is best read in a few long rows at a time."""
    return m <= _FEW_ROWS and n >= 512 and k <= 8192 and k * n * itemsize > 1 << 19


class Kind(NamedTuple):
    """What no size has a part in."""

    target: Target
    dtype: np.dtype
    operand: np.dtype
    batch_rank: int
    a_rank: int
    has_prologue: bool
    has_epilogue: bool
    is_private: bool
    #: "panels", "int8" or "int4", or None if B is a plain matrix; and the width of those panels.
    form: str | None
    width: int
    half: np.dtype | None
    #: Whether the rows differ from call to call.
    varies: bool


def _variant(m: int, k: int, n: int, strides: Sequence[int], kind: Kind) -> Variant:
    (a_down, a_along, b_down, b_along), (target, dtype, operand) = strides, kind[:3]
    ranks = kind.batch_rank, kind.a_rank
    itemsize, vector_bytes = dtype.itemsize, target.vector_bytes
    if vectors := kind.width * itemsize // vector_bytes:
        rows = tile_rows(target, m, vectors, kind.varies)
        return Variant(
            dtype, operand, rows, vectors, False, "panels", vector_bytes, *ranks
        )._replace(half=kind.half)
    rows, vectors = _tile_shape(m, n, vector_bytes // itemsize, target.registers)
    if kind.form:
        if m <= DECODED_ROWS:
            rows, vectors, byte = m, 1, np.dtype(np.uint8)
            operand = byte if byte in target.dots else operand
        return Variant(dtype, operand, rows, vectors, False, kind.form, vector_bytes, *ranks)
    order = "rows" if b_along == 1 or n == 1 else "columns" if b_down == 1 else "neither"
    is_scattered = rows > 1 and a_down == 1 and k * abs(a_along) * itemsize > 1 << 14
    gather_a = is_scattered and n * itemsize > 4 * vector_bytes * vectors
    if n * itemsize <= HALF_VECTOR and operand == dtype:
        vector_bytes = HALF_VECTOR
    return Variant(dtype, operand, rows, vectors, gather_a, order, vector_bytes, *ranks)


@functools.lru_cache(maxsize=4096)
def _choices(
    kind: Kind, is_streamed: bool, count: int, m: int, k: int, n: int, *strides: int
) -> tuple[int, ...]:
    """Choose how to run a bucket of sizes, from its largest."""
    target, variant, itemsize = kind.target, _variant(m, k, n, strides, kind), kind.dtype.itemsize
    rows, width, by_rows = variant.rows, variant.width, variant.b_form == "rows"
    cost = _cost(count, m, k, n, variant.lanes, itemsize)
    is_decoded = variant.is_quantized and m <= DECODED_ROWS
    deepest = _even_part(k, DEPTH, STORED_TERMS if variant.is_quantized else variant.lanes)
    widest = target.cache_bytes // (2 * deepest * itemsize)
    if is_decoded:
        deepest, widest = k, 2048
    elif kind.form and m <= rows:  # B is read once, in the order of memory
        widest = width
    elif kind.width:  # the next block comes into the cache too
        widest = max(widest // 2 // width, 1) * width
    elif by_rows and is_streamed:
        deepest, widest = 16 if m <= 16 else 32, 4096 // itemsize
    threads = min(target.threads, ceildiv(cost, _SHORTEST_TASK))
    ways = threads // math.gcd(threads, count) if count < 4 * threads else 1
    ways *= 1 << (cost // (count * ways * LONGEST_TASK)).bit_length()
    down = _ways_down(m, n, ways, rows, width)
    across = ways // down
    if (
        kind.width and across > 1
    ):  # nothing is copied, so blocks may be as narrow as equal shares need
        share = ceildiv(n, across * width)
        widest = width * max(x for x in range(1, widest // width + 1) if share % x == 0)
    down, across = ceildiv(m, HEIGHT * down) * down, ceildiv(n, widest * across) * across
    height, breadth = ceildiv(m, down * rows) * rows, ceildiv(n, across * width) * width
    in_place = by_rows and (height <= _FEW_ROWS or k * abs(strides[2]) * itemsize <= 1 << 14)
    strip, is_private = height, kind.is_private and k <= deepest
    if held := deepest * kind.has_prologue + breadth * kind.has_epilogue:
        strip = max(STRIP_BYTES // (held * rows * itemsize), 1) * rows
    a_strip = (
        0 if kind.width else deepest * (rows if is_decoded else width if in_place else breadth)
    )
    c_strip = a_strip + strip * deepest * kind.has_prologue
    elements = rows * width + gathered_size(variant) + c_strip + strip * breadth * is_private
    scratch = table_bytes(variant) + elements * itemsize
    fixed = deepest, int(in_place), strip, a_strip, c_strip, int(is_private)
    address = compiled(target, variant).address
    return down, across, rows, width, variant.lanes, scratch, address, *fixed


def _cost(count: int, m: int, k: int, n: int, lanes: int, itemsize: int) -> int:
    return count * (m + 8) * (n + lanes) * k * itemsize // 400 + 1


def _bucket(size: int) -> int:
    """The next number up that has four significant bits. Small sizes stand for themselves."""
    return size if size <= 64 else ((size - 1) | ((1 << (size.bit_length() - 4)) - 1)) + 1


def choose(kind: Kind, *sizes: int) -> tuple[int, ...]:
    """The launch's tasks, cost and scratch; the kernel's address; and eight of its arguments.

    The sizes are the batch's, m, k, n and the last two strides of A and of B.
    """
    (count, m, k, n), itemsize = sizes[:4], kind.dtype.itemsize
    # This goes by the real sizes, which a scan's strands rely on.
    is_streamed = _is_streamed(m, k, n, itemsize)
    buckets = [
        size if kind.form and axis in (2, 3) else _bucket(size) for axis, size in enumerate(sizes)
    ]
    down, across, rows, width, lanes, *rest = _choices(kind, is_streamed, *buckets)
    height, breadth = ceildiv(m, down * rows) * rows, ceildiv(n, across * width) * width
    tasks = count * ceildiv(m, height) * ceildiv(n, breadth)
    return tasks, _cost(count, m, k, n, lanes, itemsize), *rest, height, breadth
