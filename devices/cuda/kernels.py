"""Compiles CUDA C through CuPy, and shapes the launches of fused nests."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np

from ..backend import Launch, Loops
from ..symbolic import ceildiv, computed, later
from ..tile.nest import Extent, Level, Nest
from . import printer, teams

#: No fused multiply-add, so that a result does not depend on what was fused with what.
OPTIONS = ("--std=c++17", "--fmad=false")

_ENOUGH, _LANES = 1 << 16, 16  # tasks that fill a large GPU; lanes for each task if there are fewer

#: Queues a launch on a stream. Its arguments are whatever its words hold at that moment.
Start = Callable[[Any], None]


def starter(kernel: Any, blocks: int, threads: int, words: np.ndarray) -> Start:
    """For a kernel of the current device that takes one struct of int64 words.

    CuPy's own call of a kernel takes twice as long, most of it to convert the arguments.
    """
    function, parameters = kernel.kernel, np.array([words.ctypes.data])
    launch, address = cupy.cuda.driver.launchKernel, parameters.ctypes.data

    def start(stream: Any, _kept: Any = (parameters, words)) -> None:
        launch(function.ptr, blocks, 1, 1, threads, 1, 1, 0, stream.ptr, address, 0)

    return start


def _spilling_starter(kernel: Any, blocks: int, threads: int, words: np.ndarray) -> Start:
    """For a kernel with too many words, which reads the last of them from device memory."""
    own = np.empty(printer.MOST_WORDS, np.int64)
    kept, spilled = np.split(words, [len(own) - 1])
    launch = starter(kernel, blocks, threads, own)

    def start(stream: Any) -> None:
        # The pool reuses memory in stream order, so this can go back once the launch is queued.
        table = cupy.empty(len(spilled), np.int64)
        store_words(table, spilled.tolist())
        own[:-1], own[-1] = kept, table.data.ptr
        launch(stream)

    return start


@functools.lru_cache(maxsize=2048)
def _fused(nest: Nest, variant: teams.Variant) -> Any:
    return cupy.RawKernel(teams.source(nest, variant), "fused", options=OPTIONS)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _division(
    extent: Extent, width: int, has_rows: bool, goes_down: bool
) -> tuple[int, int, int, int, int, int, int]:
    """The tasks, with their tile and block; then the team, width, loads and lanes of a variant."""
    columns = extent.shape[-1]
    width = width if columns >= 4 else 1
    tile = extent.tile if has_rows else width
    loads = _power_of_two(ceildiv(tile, width))
    team = min(loads, 256) if loads <= 1024 else min(loads // 4, 1024)
    block = extent.block if goes_down else 1
    tasks = extent.rows // extent.segment * ceildiv(extent.segment, block) * ceildiv(columns, tile)
    lanes = 1 if has_rows or block < 4 or tasks >= _ENOUGH else _LANES
    return tasks, tile, block, team, width, loads // team, lanes


def _launcher(start: Any, nest: Nest, variant: teams.Variant, tasks: int) -> Callable[..., Start]:
    blocks = ceildiv(tasks * variant.team * variant.lanes, variant.threads)
    return functools.partial(start, _fused(nest, variant), blocks, variant.threads)


def launch(loops: Loops) -> Launch:
    nest, extent, regions, _ = loops
    code = nest.code
    moved = [
        x.dtype.itemsize for x in code if x.opcode in ("load", "store") and x.level is Level.ELEMENT
    ]
    width = 1 if None in nest.steps else 8 if max(moved, default=4) <= 2 else 4
    has_rows = any(x.level is Level.ROW and x.opcode in ("across", "store") for x in code)
    tasks, tile, block, team, width, loads, lanes = computed(
        _division, extent, width, has_rows, any(x.opcode == "down" for x in code)
    )
    numbers = frozenset(n for n, region in enumerate(regions) if region.is_number)
    arguments = [*loops.arguments(), tasks, tile, block, extent.segment]
    start = starter if len(arguments) + len(numbers) <= printer.MOST_WORDS else _spilling_starter
    variant = teams.Variant(team, width, loads, numbers, lanes)
    return Launch(later(_launcher, start, nest, variant, tasks), arguments)


_FEW_WORDS, _MANY_WORDS = 32, 256
_STORE_WORDS = """
struct Words { long long target, count, w[%d]; };

extern "C" __global__ void store_words(const Words a) {
  if (threadIdx.x < a.count) ((long long*)a.target)[threadIdx.x] = a.w[threadIdx.x];
}
"""


@functools.cache
def _named(source: str, name: str) -> Any:
    return cupy.RawKernel(source, name, options=OPTIONS)


def run_once(source: str, name: str, blocks: int, threads: int, words: Sequence[int]) -> None:
    start = starter(_named(source, name), blocks, threads, np.array(words, np.int64))
    start(cupy.cuda.get_current_stream())


def store_words(target: Any, words: Sequence[int]) -> None:
    """Write to an int64 array. As a kernel's arguments, the words need no copy to wait for."""
    size = _FEW_WORDS if len(words) <= _FEW_WORDS else _MANY_WORDS
    for start in range(0, len(words), size):
        part = words[start : start + size]
        arguments = [target.data.ptr + 8 * start, len(part), *part, *[0] * (size - len(part))]
        run_once(_STORE_WORDS % size, "store_words", 1, size, arguments)
