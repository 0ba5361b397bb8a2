"""Matrix products through cuBLAS, called directly.

CuPy's own `matmul` widens or refuses batches of half types, and cannot be captured in a graph.
"""

import ctypes
import functools
import math
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import cupy
import numpy as np

from .. import dtypes
from ..backend import Launch, Region
from ..layout import Layout, collapse
from ..symbolic import later
from .kernels import Start

#: cudaDataType for each dtype, from library_types.h.
DATA_TYPES = {dtypes.float32: 0, dtypes.float64: 1, dtypes.float16: 2, dtypes.bfloat16: 14}
LARGEST = 2**31 - 1  # sizes are C ints
# From cublas_api.h. Plain 32-bit computation does not round operands to TF32.
_COMPUTE_32F, _COMPUTE_64F, _DEFAULT_ALGORITHM, _NO_REDUCED_PRECISION_REDUCTION = 68, 70, -1, 16
_WORKSPACE = 32 << 20  # bytes; what NVIDIA recommends for Hopper

# Calls pass C ints as Python's, and all else as ctypes objects: declaring types slows each call.
_long, _pointer = ctypes.c_longlong, ctypes.c_void_p
_FUNCTIONS = (
    *("cublasCreate_v2", "cublasDestroy_v2", "cublasSetMathMode", "cublasSetStream_v2"),
    *("cublasSetWorkspace_v2", "cublasGemmStridedBatchedEx"),
)


def _check(status: int, function: Any, _arguments: Any) -> int:
    if status:
        raise RuntimeError(f"(External) {function.__name__} failed with cuBLAS status {status}")
    return status


@functools.cache
def library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib  # comes with CuPy

    loaded = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
    for name in _FUNCTIONS:
        getattr(loaded, name).errcheck = _check
    return loaded


class _Handle:
    def __init__(self) -> None:
        self.library, self.address = library(), _pointer()
        self.library.cublasCreate_v2(ctypes.byref(self.address))
        self.library.cublasSetMathMode(self.address, _NO_REDUCED_PRECISION_REDUCTION)
        # Destroyed with its thread, but not at exit, when CUDA may be gone already.
        weakref.finalize(self, self.library.cublasDestroy_v2, self.address).atexit = False
        self.stream = None

    def move_to(self, stream: Any) -> None:
        """The workspace is the stream's own memory, and during a capture the graph's."""
        self.workspace = cupy.empty(_WORKSPACE, np.uint8)
        self.library.cublasSetStream_v2(self.address, _pointer(stream.ptr))
        place = _pointer(self.workspace.data.ptr), ctypes.c_size_t(_WORKSPACE)
        self.library.cublasSetWorkspace_v2(self.address, *place)
        self.stream = stream


_local = threading.local()


def _handle(device: str, stream: Any) -> ctypes.c_void_p:
    """This thread's handle for the current device."""
    handle = vars(_local).get(device) or vars(_local).setdefault(device, _Handle())
    if handle.stream is not stream:
        handle.move_to(stream)
    return handle.address


class Operand(NamedTuple):
    """A row-major batch of matrices as cuBLAS, which is column-major, sees their transposes."""

    transposed: int
    leading: int
    batch_stride: int


def describe(layout: Layout) -> Operand | None:
    """None for a layout that cuBLAS cannot read."""
    (rows, columns), (down, along) = layout.shape[-2:], layout.strides[-2:]
    batch = collapse(zip(layout.shape[:-2], layout.strides[:-2], strict=True))
    batch_stride = batch[0][1] if batch else 0
    if len(batch) > 1 or batch_stride < 0:
        return None
    ways = (columns, along, rows, down), (rows, down, columns, along)
    for transposed, (length, step, lines, leading) in enumerate(ways):
        leading = length if lines == 1 else leading
        if (step == 1 or length == 1) and length <= leading <= LARGEST:
            return Operand(transposed, leading, batch_stride)
    return None


def _launcher(
    count: int, m: int, k: int, n: int, left: Operand, right: Operand, dtype: dtypes.DType
) -> Callable[[np.ndarray], Start]:
    """C = A B, which in column-major terms is C' = B' A'."""
    data_type, is_double = DATA_TYPES[dtype], dtype is dtypes.float64
    number, compute = (
        (ctypes.c_double, _COMPUTE_64F) if is_double else (ctypes.c_float, _COMPUTE_32F)
    )
    one, zero = ctypes.pointer(number(1)), ctypes.pointer(number(0))

    def starter(words: np.ndarray) -> Start:
        at_a, at_b, at_c = (_pointer.from_buffer(words.data, 8 * n) for n in range(3))
        arguments = (
            *(right.transposed, left.transposed, n, m, k, one),
            *(at_b, data_type, right.leading, _long(right.batch_stride)),
            *(at_a, data_type, left.leading, _long(left.batch_stride)),
            *(zero, at_c, data_type, n, _long(m * n), count, compute, _DEFAULT_ALGORITHM),
        )
        multiply, device = (
            library().cublasGemmStridedBatchedEx,
            f"gpu{cupy.cuda.runtime.getDevice()}",
        )
        return lambda stream: multiply(_handle(device, stream), *arguments)

    return starter


def launch(a: Region, b: Region, c: Region) -> Launch:
    sizes = math.prod(c.layout.shape[:-2]), *a.layout.shape[-2:], b.layout.shape[-1]
    operands = describe(a.layout), describe(b.layout)
    return Launch(later(_launcher, *sizes, *operands, c.dtype), [a, b, c])
