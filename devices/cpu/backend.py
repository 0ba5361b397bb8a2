"""The CPU's code generator: which of its kernels takes each piece of work."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..backend import Launch, Region
from ..dtypes import DType
from ..layout import Layout
from ..tile.nest import Extent, Nest
from . import gemm, gemv, jit, loops, memory, narrow, ordered, pairs, strands, transpose
from .sequence import sequence
from .threads import thread_count


class CPUBackend:
    replay = None  # a sequence is one native call already
    follows_runs = True
    abreast = staticmethod(strands.abreast)

    def __init__(self) -> None:
        self.threads = thread_count()

    def supports(self, dtype: DType) -> bool:
        if dtype is dtypes.float16:  # its conversions need the processor's help
            return "f16c" in jit.FEATURES or jit.TRIPLE.startswith(("aarch64", "arm64"))
        return dtype.kind != "c"

    def block_rows(self, segment: int, size: int, is_alone: bool) -> int:
        """Enough blocks for the threads to share, and none so long that its sum loses accuracy."""
        return 256 if size <= 1 << 14 else min(max(segment // 16, 32), 256)

    def loops(
        self, nest: Nest, extent: Extent, regions: Sequence[Region], scalars: Sequence[Any]
    ) -> Launch:
        return loops.launch(nest, extent, regions, scalars)

    def operand_dtype(
        self, op: str, shapes: Sequence[tuple[int, ...]], dtype: DType
    ) -> DType | None:
        if op in ("scatter", "scatter_add") or op.startswith("accumulate_"):
            return dtype if op == "scatter" else dtype.widened
        if op != "batched_matmul" or dtype.kind != "f" or not gemm.AVAILABLE:
            return None
        depth, columns = shapes[1][-2:]
        if dtype is dtypes.bfloat16 and pairs.pays(shapes[0][-2], depth, columns):
            return dtype
        # The tile's vectors run along the columns, so BLAS is better at long inner products.
        return (
            None
            if columns == 1 and depth > 256 and shapes[0][-2] > gemv.MOST_ROWS
            else dtype.widened
        )

    def transposes(self, source: Layout, target: Layout) -> bool:
        is_small = type(size := math.prod(source.shape)) is int and size < 2048
        return not is_small and transpose.split(source, target) is not None

    def result_dtype(self, op: str, dtype: DType) -> DType:
        return dtype.widened if op == "batched_matmul" else dtype

    def rearranged(self, op: str, position: int, operand: Region) -> Layout | None:
        if op != "batched_matmul":
            return None if operand.layout.is_dense else Layout.dense(operand.layout.shape)
        return pairs.rearranged(operand, -1 - position) if operand.dtype.is_half else None

    def generate(self, op: str, inputs: Sequence[Region], output: Region) -> Launch:
        if op == "transpose":
            return transpose.launch(inputs[0], output)
        if op.startswith("accumulate"):
            return ordered.accumulate(op.removeprefix("accumulate_"), inputs[0], output)
        if op.startswith("scatter"):
            return ordered.scatter(op == "scatter_add", inputs[0], inputs[1], output)
        if inputs[0].dtype.is_half:
            return pairs.launch(inputs[0], inputs[1], output)
        kernel = gemv if gemv.applies(*inputs) else narrow if narrow.applies(*inputs) else gemm
        return kernel.launch(inputs[0], inputs[1], output)

    sequence = staticmethod(sequence)
    number: Any = staticmethod(np.asarray)
    borrow, give_back = staticmethod(memory.borrow), staticmethod(memory.give_back)
