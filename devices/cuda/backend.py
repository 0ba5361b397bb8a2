"""The code generator for a GPU."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cupy
import numpy as np

from ..backend import Launch, Locator, Region, Shape, Template, as_word
from ..dtypes import DType
from ..layout import Layout
from ..symbolic import later
from ..threadsafe import cached_property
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
    follows_runs = rounds = False
    threads = 0

    def supports(self, dtype: DType) -> bool:
        return dtype.kind != "c" and not dtype.is_float8

    def block_rows(self, segment: int, size: int, is_alone: bool) -> int:
        """A fused kernel may add its rows one by one, so blocks are short unless there are many."""
        if is_alone:
            return 512
        return 32 if size < _BUSY else min(max(size // _BUSY, 8), 64)

    loops = staticmethod(kernels.launch)

    def matmul_dtypes(self, left: Shape, right: Shape, dtype: DType) -> tuple[DType, DType] | None:
        sizes = math.prod(left[:-2]), left[-2], *right[-2:]
        fits = dtype in cublas.DATA_TYPES and all(size <= cublas.LARGEST for size in sizes)
        return (dtype, dtype) if fits else None

    def widens(self, a: Region, b: Region) -> bool:
        return False

    def rearranged(self, position: int, operand: Region) -> Layout | None:
        layout = operand.layout
        return None if cublas.describe(layout) is not None else Layout.dense(layout.shape)

    def matmul(self, a: Region, b: Region) -> Template:
        return Template("matmul", cublas.launch)

    def panels(self, left: Shape, right: Shape, dtype: DType) -> None:
        """cuBLAS reads its operands as they lie."""

    def quantized_matmul(self, bits: int) -> None:
        """The op's composition does it."""

    def depthwise(self, dtype: DType) -> None:
        """cuDNN does it, or else the op's composition."""

    def planes(self, dtype: DType) -> None:
        """cuDNN does it, or else the op's composition."""

    def winograd(self, width: int, dtype: DType) -> None:
        """cuDNN does it, or else the op's composition."""

    def attention(self, queries: int, dtype: DType) -> None:
        """cuDNN does it, or else the op's composition."""

    def transpose(self, source: Layout, target: Layout) -> None:
        """A loop does it."""

    def scan(self, combine: str) -> None:
        """CuPy does it."""

    def scatter(self, adds: bool) -> None:
        """`scatter.py` does it."""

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
