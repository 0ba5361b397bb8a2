"""Writes the tile IR for a GPU, whose threads work side by side in blocks."""

import numpy as np

from ..tile.builder import Kernel, Pointer
from ..tile.expr import Expr
from ..tile.ir import PLACE, WORD
from . import printer

WARP = 32


class CUDAKernel(Kernel):
    def __init__(self, threads: int) -> None:
        super().__init__()
        self._threads, self._shared_words = threads, 0
        #: This block's number, and this thread's within it.
        self.block, self.thread = (
            self.value("inline", WORD, 1, parameter=f"const word {{result}} = {name}Idx.x")
            for name in ("block", "thread")
        )

    def source(self, name: str) -> str:
        return printer.source(self, name, self._threads, self._shared_words)

    def next_scalar(self, dtype: np.dtype = WORD) -> Expr:
        return self.value("bitcast", dtype, 1, self.parameter())

    def next_address(self) -> Expr:
        return self.parameter()

    def shared(self, dtype: np.dtype, count: int) -> Pointer:
        """The memory that a block's threads share. Each call gives the same."""
        self._shared_words = max(self._shared_words, count)
        text = "char* {result} = (char*)shared"
        return Pointer(self.value("inline", PLACE, 1, parameter=text), dtype)

    def barrier(self) -> None:
        """Wait for all the threads of the block."""
        self.do("inline", parameter="__syncthreads()")

    def exchange(self, x: Expr, distance: int) -> Expr:
        """Give x to the thread of this warp whose number differs in these bits, and get its own."""
        carrier = WORD if x.dtype.itemsize == 8 else np.dtype(np.int32)
        text = f"auto {{result}} = __shfl_xor_sync(0xffffffffu, {{0}}, {distance})"
        sent = self.value("bitcast", carrier, 1, x)
        return self.value(
            "bitcast", x.dtype, 1, self.value("inline", carrier, 1, sent, parameter=text)
        )
