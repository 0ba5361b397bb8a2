"""The CPU's code generator: its kernels, and sequences of them as single native calls."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..backend import Launch, Locator, Region
from ..dtypes import DType
from ..layout import Layout
from ..tile.nest import Extent, Nest
from . import gemm, gemv, jit, loops, memory, narrow, ordered, pairs, pool, strands, transpose
from .convention import encode
from .threads import thread_count

CHUNK_COST = 1_500  # nanoseconds of work that are worth handing to another thread
CALL_COST = 100_000_000  # nanoseconds after which a call returns to Python, which sees Ctrl-C
#: Bytes between threads' scratch memory, so that no prefetcher runs on into a neighbour's.
_GAP = 1 << 16


def _calls(launches: Sequence[Launch], locate: Locator) -> Iterator[list[pool.Job]]:
    jobs: list[pool.Job] = []
    threads, spent = thread_count(), 0.0
    for launch in launches:
        arguments, task_cost = encode(launch.arguments, locate), launch.cost / launch.tasks
        most = max(int(CALL_COST / task_cost), 4) * threads
        for begin in range(0, launch.tasks, most):
            count = min(most, launch.tasks - begin)
            chunks = max(min(int(count * task_cost / CHUNK_COST), 8 * threads), 1)
            grain = -(-count // chunks) if threads > 1 else count
            if spent > CALL_COST * threads / 2:
                yield jobs
                jobs, spent = [], 0
            jobs.append(pool.Job(launch.kernel.address, begin, begin + count, grain, arguments))
            spent += count * task_cost
    yield jobs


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
        return math.prod(source.shape) >= 2048 and transpose.split(source, target) is not None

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

    def sequence(self, launches: Sequence[Launch], locate: Locator) -> Callable[[tuple], None]:
        stride = max(launch.scratch for launch in launches)
        stride += -stride % memory.ALIGNMENT
        calls = list(_calls(launches, locate))
        shared = any(job.end - job.begin > job.grain for jobs in calls for job in jobs)
        tables = [pool.table(jobs, stride + _GAP) for jobs in calls]
        nbytes = stride + (stride + _GAP) * (thread_count() - 1 if shared else 0)

        def run(arrays: tuple) -> None:
            scratch = memory.borrow(nbytes)
            for table in tables:
                pool.run(pool.state() if shared else 0, table, arrays, scratch)
            memory.give_back(scratch)

        run.kernels = [launch.kernel for launch in launches]  # type: ignore[attr-defined]
        return run

    number: Any = staticmethod(np.asarray)
    borrow, give_back = staticmethod(memory.borrow), staticmethod(memory.give_back)
