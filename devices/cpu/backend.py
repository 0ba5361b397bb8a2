"""The CPU's code generator: its target, and which template takes each piece of work."""

import math
from functools import partial
from typing import Any

import numpy as np

from .. import dtypes
from ..backend import Launch, Loops, Panels, Region, Shape, Template
from ..dtypes import DType
from ..kernels import (
    attention,
    depthwise,
    loops,
    matmul,
    matvec,
    microkernel,
    narrow,
    planes,
    scan,
    scatter,
    transpose,
    winograd,
)
from ..layout import Layout
from ..symbolic import estimate
from ..target import Target
from . import jit, memory, strands
from .convention import CPUKernel, nested
from .sequence import sequence
from .threads import thread_count


def host_target() -> Target:
    """A processor with 128-bit registers gets vectors of two, and leaves products to BLAS."""
    is_wide = "avx512f" in jit.FEATURES
    dots = [dtypes.float32, dtypes.float64] if is_wide or {"avx2", "fma"} <= jit.FEATURES else []
    dots += [dtypes.bfloat16] * ("avx512bf16" in jit.FEATURES)
    if dots:
        has_vnni = ("avx512vnni" if is_wide else "avxvnni") in jit.FEATURES
        dots += (
            [dtypes.uint8]
            if has_vnni
            else [dtypes.int16] * (not is_wide or "avx512bw" in jit.FEATURES)
        )
    return Target(
        vector_bytes=64 if is_wide else 32,
        registers=32 if is_wide else 16,
        dots=[dtype.numpy for dtype in dots],
        cache_bytes=1 << (20 if is_wide else 19),
        threads=thread_count(),
        new_kernel=CPUKernel,
        nested=nested,
    )


class CPUBackend:
    replay = None  # a sequence is one native call already
    follows_runs = True
    abreast = staticmethod(strands.abreast)

    def __init__(self) -> None:
        self.target = host_target()
        self.threads = self.target.threads
        self.rounds = dtypes.bfloat16.numpy in self.target.dots

    def supports(self, dtype: DType) -> bool:
        if dtype is dtypes.float16:  # its conversions need the processor's help
            return "f16c" in jit.FEATURES or jit.TRIPLE.startswith(("aarch64", "arm64"))
        return dtype.kind != "c" and not dtype.is_float8

    def block_rows(self, segment: int, size: int, is_alone: bool) -> int:
        """Enough blocks for the threads to share, and none so long that its sum loses accuracy."""
        return 256 if size <= 1 << 14 else min(max(segment // 16, 32), 256)

    def loops(self, fused: Loops) -> Launch:
        return loops.launch(self.target, fused)

    def matmul_dtypes(self, left: Shape, right: Shape, dtype: DType) -> tuple[DType, DType] | None:
        (m, k), n, wide, dots = left[-2:], right[-1], dtype.widened, self.target.dots
        if dtype.kind != "f" or wide.numpy not in dots:
            return None
        is_narrow = dtype is not wide and dtype.numpy in dots
        if is_narrow and all(estimate(size) >= 16 for size in (m, k, n)) and k % 2 == 0:
            return dtype, wide
        # The tile's vectors run along the columns, so BLAS is better at long inner products.
        return None if n == 1 and k > 256 and m > matvec.MOST_ROWS else (wide, wide)

    def widens(self, a: Region, b: Region) -> bool:
        return matvec.applies(self.target, a, b)

    def rearranged(self, position: int, operand: Region) -> Layout | None:
        return matmul.rearranged(position, operand)

    def matmul(self, a: Region, b: Region) -> Template:
        is_plain = a.dtype.itemsize >= 4 and len(a.layout.shape) == len(b.layout.shape)
        for template in (matvec, narrow) if is_plain else ():
            if template.applies(self.target, a, b):
                return Template("matmul", partial(template.launch, self.target))
        return Template(
            "matmul", partial(matmul.launch, self.target), has_prologue=True, has_epilogue=True
        )

    def panels(self, left: Shape, right: Shape, dtype: DType) -> Panels | None:
        (k, n), dots = right[-2:], self.target.dots
        if dtype.kind != "f":  # without VNNI, bytes are multiplied as pairs of int16
            pair = (
                (dtypes.uint8, dtypes.int8) if dtypes.uint8.numpy in dots else (dtypes.int16,) * 2
            )
        elif n < 16 or not self.supports(dtype):
            return None
        else:  # a half type that cannot go in pairs is widened as it is read
            in_pairs = dtype.numpy in dots and k >= 8 and k % 2 == 0
            pair = dtype if in_pairs else dtype.widened, dtype
        if pair[0].numpy not in dots:
            return None
        word = max(pair[0].itemsize, 4)
        return Panels(
            *pair, microkernel.panel_width(self.target, n, word), word // pair[0].itemsize
        )

    def quantized_matmul(self, bits: int) -> Template | None:
        if dtypes.float32.numpy not in self.target.dots:
            return None
        return Template(
            "matmul", partial(matmul.launch_quantized, self.target, bits), has_epilogue=True
        )

    def depthwise(self, dtype: DType) -> Template:
        return Template("depthwise", partial(depthwise.launch, self.target), has_epilogue=True)

    def planes(self, dtype: DType) -> Template | None:
        launch = partial(planes.launch, self.target)
        return Template("planes", launch) if self.supports(dtype) else None

    def winograd(self, width: int, dtype: DType) -> Template | None:
        vectors, rest = divmod(width * dtype.itemsize, self.target.vector_bytes)
        if dtype.numpy not in self.target.dots or rest or vectors > self.target.registers // 4:
            return None
        return Template("winograd", partial(winograd.launch, self.target), has_epilogue=True)

    def attention(self, queries: int, dtype: DType) -> Template | None:
        """A few queries would leave its vectors mostly empty."""
        if dtype.numpy not in self.target.dots or estimate(queries) < self.target.lanes // 2:
            return None
        return Template("attention", partial(attention.launch, self.target))

    def transpose(self, source: Layout, target: Layout) -> Template | None:
        is_small = type(size := math.prod(source.shape)) is int and size < 2048
        if is_small or transpose.split(source, target) is None:
            return None
        return Template("transpose", partial(transpose.launch, self.target))

    def scan(self, combine: str) -> Template:
        return Template("scan", partial(scan.launch, self.target, combine))

    def scatter(self, adds: bool) -> Template:
        return Template("scatter", partial(scatter.launch, self.target, adds))

    sequence = staticmethod(sequence)
    number: Any = staticmethod(np.asarray)
    borrow, give_back = staticmethod(memory.borrow), staticmethod(memory.give_back)
