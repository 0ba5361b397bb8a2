"""The code generator for a GPU."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np

from ..backend import Launch, Locator, Region, as_word
from ..dtypes import DType
from ..ir.nest import Extent, Nest
from ..layout import Layout
from . import cublas, kernels, memory
from .graphs import Replay

_BUSY = 1 << 18  # elements that a large GPU works on at once


class _Encoded:
    """A launch's arguments as words, with the places that each call fills in."""

    def __init__(self, launch: Launch, locate: Locator) -> None:
        words: list[int] = []
        slots, sources = [], []
        for argument in launch.arguments:
            if isinstance(argument, Region):
                position, offset = locate(argument.buffer)
                parts = [offset + argument.layout.offset * argument.dtype.itemsize, 0]
                for part, word in enumerate(parts[: 1 + argument.is_number]):
                    slots.append(len(words))
                    sources.append(2 * position + part)
                    words.append(word)
            else:
                words.append(argument)
        self.kernel = launch.kernel
        self.words, self.slots, self.sources = (
            np.array(x, np.int64) for x in (words, slots, sources)
        )

    def start(self, given: np.ndarray) -> None:
        """`given` has an address and a value for each operand; a number has the address 0."""
        words = self.words.copy()
        words[self.slots] += given[self.sources]
        self.kernel(words)


class CUDABackend:
    follows_runs = False

    def supports(self, dtype: DType) -> bool:
        return dtype.kind != "c"

    def block_rows(self, segment: int, size: int) -> int:
        """A thread adds its rows one by one, so blocks are short unless there are many."""
        return 32 if size < _BUSY else min(max(size // _BUSY, 8), 64)

    def loops(
        self, nest: Nest, extent: Extent, regions: Sequence[Region], scalars: Sequence[Any]
    ) -> Launch:
        return kernels.launch(nest, extent, regions, scalars)

    def operand_dtype(
        self, op: str, shapes: Sequence[tuple[int, ...]], dtype: DType
    ) -> DType | None:
        if op != "batched_matmul" or dtype not in cublas.DATA_TYPES:
            return None
        sizes = math.prod(shapes[0][:-2]), shapes[0][-2], *shapes[1][-2:]
        return dtype if max(sizes) <= cublas.LARGEST else None

    def transposes(self, source: Layout, target: Layout) -> bool:
        return False

    def result_dtype(self, op: str, dtype: DType) -> DType:
        return dtype

    def rearranged(self, op: str, position: int, operand: Region) -> Layout | None:
        layout = operand.layout
        return None if cublas.describe(layout) is not None else Layout.dense(layout.shape)

    def generate(self, op: str, inputs: Sequence[Region], output: Region) -> Launch:
        return cublas.launch(inputs[0], inputs[1], output)

    def sequence(self, launches: Sequence[Launch], locate: Locator) -> Callable[[tuple], None]:
        encoded = [_Encoded(launch, locate) for launch in launches]

        def run(operands: tuple) -> None:
            pairs = [
                (0, as_word(x)) if isinstance(x, np.generic) else (x.data.ptr, 0) for x in operands
            ]
            given = np.array(pairs, np.int64).ravel()
            for launch in encoded:
                launch.start(given)

        return run

    def number(self, value: Any, dtype: np.dtype) -> Any:
        """By value, except in a graph, which gets its numbers as arrays."""
        return value if isinstance(value, cupy.ndarray) else dtype.type(value)

    def borrow(self, nbytes: int) -> Any:
        return memory.empty((nbytes,), np.dtype(np.uint8))

    def give_back(self, arena: Any) -> None:
        """CuPy's pool has it back when the call ends."""

    replay = Replay
