"""The code generator for a GPU."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cupy
import numpy as np

from ..backend import Launch, Locator, Region, as_word
from ..dtypes import DType
from ..layout import Layout
from ..symbolic import later
from ..threadsafe import cached_property
from ..tile.nest import Extent, Nest
from . import cublas, kernels, memory
from .graphs import Replay

_BUSY = 1 << 18  # elements that a large GPU works on at once


class _Sequence:
    """Launches whose arguments are one table of words, in which each call puts its addresses."""

    def __init__(self, launches: Sequence[Launch], places: Mapping[Any, tuple[int, int]]) -> None:
        words: list[int] = []
        #: For each operand, the words that hold an address in it, each with its offset.
        self.addresses: dict[int, list[tuple[int, int]]] = defaultdict(list)
        #: For an operand that may be a number, the words for its value. Its address is then 0.
        self.values: dict[int, list[int]] = defaultdict(list)
        self.kernels = []
        for launch in launches:
            first = len(words)
            for argument in launch.arguments:
                if not isinstance(argument, Region):
                    words.append(argument)
                    continue
                position, offset = places[argument.buffer]
                offset += argument.layout.offset * argument.dtype.itemsize
                self.addresses[position].append((len(words), offset))
                words.append(0)
                if argument.is_number:
                    self.values[position].append(len(words))
                    words.append(0)
            self.kernels.append((launch.kernel, slice(first, len(words))))
        self.table = np.array(words, np.int64)
        self.words, self.lock = self.table.data, threading.Lock()

    @cached_property
    def starts(self) -> list[kernels.Start]:
        """Kernels are compiled and loaded at the first call, when their device is current."""
        return [kernel(self.table[span]) for kernel, span in self.kernels]

    def __call__(self, operands: tuple) -> None:
        stream, words = cupy.cuda.get_current_stream(), self.words
        with self.lock:
            for position, slots in self.addresses.items():
                x = operands[position]
                if isinstance(x, np.generic):
                    value = as_word(x)
                    for slot in self.values[position]:
                        words[slot - 1], words[slot] = 0, value
                else:
                    address = x.data.ptr
                    for slot, offset in slots:
                        words[slot] = address + offset
            for start in self.starts:
                start(stream)


class CUDABackend:
    follows_runs = False
    threads = 0

    def supports(self, dtype: DType) -> bool:
        return dtype.kind != "c"

    def block_rows(self, segment: int, size: int, is_alone: bool) -> int:
        """A fused kernel may add its rows one by one, so blocks are short unless there are many."""
        if is_alone:
            return 512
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
        return dtype if all(size <= cublas.LARGEST for size in sizes) else None

    def transposes(self, source: Layout, target: Layout) -> bool:
        return False

    def result_dtype(self, op: str, dtype: DType) -> DType:
        return dtype

    def rearranged(self, op: str, position: int, operand: Region) -> Layout | None:
        layout = operand.layout
        return None if cublas.describe(layout) is not None else Layout.dense(layout.shape)

    def generate(self, op: str, inputs: Sequence[Region], output: Region) -> Launch:
        return cublas.launch(inputs[0], inputs[1], output)

    def abreast(self, runs: Sequence[Sequence[Launch]]) -> Sequence[Launch]:
        return [launch for run in runs for launch in run]

    def sequence(self, launches: Sequence[Launch], locate: Locator) -> Callable[[tuple], None]:
        regions = (x for launch in launches for x in launch.arguments if type(x) is Region)
        return later(_Sequence, launches, {x.buffer: locate(x.buffer) for x in regions})

    def number(self, value: Any, dtype: np.dtype) -> Any:
        """By value, except in a graph, which gets its numbers as arrays."""
        return value if isinstance(value, cupy.ndarray) else dtype.type(value)

    def borrow(self, nbytes: int) -> Any:
        return memory.empty((nbytes,), np.dtype(np.uint8))

    def give_back(self, arena: Any) -> None:
        """CuPy's pool has it back when the call ends."""

    replay = Replay
