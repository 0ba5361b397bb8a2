"""Matrix products through cuBLAS, called directly.

CuPy's own `matmul` widens or refuses batches of half types, and cannot be captured in a graph.
"""

import ctypes
import functools
import math
import threading
import weakref
from typing import Any, NamedTuple

import cupy
import numpy as np

from .. import dtypes
from ..backend import Launch, Region
from ..layout import Layout, collapse

#: cudaDataType for each dtype, from library_types.h.
DATA_TYPES = {dtypes.float32: 0, dtypes.float64: 1, dtypes.float16: 2, dtypes.bfloat16: 14}
LARGEST = 2**31 - 1  # sizes are C ints
# From cublas_api.h. Plain 32-bit computation does not round operands to TF32.
_COMPUTE_32F, _COMPUTE_64F, _DEFAULT_ALGORITHM, _NO_REDUCED_PRECISION_REDUCTION = 68, 70, -1, 16
_WORKSPACE = 32 << 20  # bytes; what NVIDIA recommends for Hopper

_int, _long, _pointer = ctypes.c_int, ctypes.c_longlong, ctypes.c_void_p
_MATRIX = (_pointer, _int, _int, _long)  # address, data type, leading dimension, batch stride
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "cublasCreate_v2": (_pointer,),
    "cublasDestroy_v2": (_pointer,),
    "cublasSetMathMode": (_pointer, _int),
    "cublasSetStream_v2": (_pointer, _pointer),
    "cublasSetWorkspace_v2": (_pointer, _pointer, ctypes.c_size_t),
    "cublasGemmStridedBatchedEx": (
        *(_pointer, *[_int] * 5, _pointer, *_MATRIX, *_MATRIX, _pointer, *_MATRIX, *[_int] * 3),
    ),
}


def _check(status: int, function: Any, _arguments: Any) -> int:
    if status:
        raise RuntimeError(f"(External) {function.__name__} failed with cuBLAS status {status}")
    return status


@functools.cache
def _library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib  # comes with CuPy

    library = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
    for name, parameters in _SIGNATURES.items():
        function = getattr(library, name)
        function.argtypes, function.errcheck = parameters, _check
    return library


class _Handle:
    def __init__(self) -> None:
        self.library, self.address = _library(), _pointer()
        self.library.cublasCreate_v2(ctypes.byref(self.address))
        self.library.cublasSetMathMode(self.address, _NO_REDUCED_PRECISION_REDUCTION)
        # Destroyed with its thread, but not at exit, when CUDA may be gone already.
        weakref.finalize(self, self.library.cublasDestroy_v2, self.address).atexit = False


_local = threading.local()


def _handle() -> _Handle:
    """This thread's handle for the current device."""
    handles, device = vars(_local), f"gpu{cupy.cuda.runtime.getDevice()}"
    return handles.get(device) or handles.setdefault(device, _Handle())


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


def launch(a: Region, b: Region, c: Region) -> Launch:
    """C = A B, which in column-major terms is C' = B' A'."""
    (m, k), n = a.layout.shape[-2:], b.layout.shape[-1]
    count, data_type = math.prod(c.layout.shape[:-2]), DATA_TYPES[c.dtype]
    left, right = describe(a.layout), describe(b.layout)
    assert left and right
    is_double = c.dtype is dtypes.float64
    number, compute = (
        (ctypes.c_double, _COMPUTE_64F) if is_double else (ctypes.c_float, _COMPUTE_32F)
    )
    one, zero = ctypes.pointer(number(1)), ctypes.pointer(number(0))

    def start(words: np.ndarray) -> None:
        (at_a, at_b, at_c), handle = words.tolist(), _handle()
        # The pool reuses memory in stream order, so this can go back once the call is queued.
        library, workspace = handle.library, cupy.empty(_WORKSPACE, np.uint8)
        library.cublasSetStream_v2(handle.address, cupy.cuda.get_current_stream().ptr)
        library.cublasSetWorkspace_v2(handle.address, workspace.data.ptr, _WORKSPACE)
        library.cublasGemmStridedBatchedEx(
            *(handle.address, right.transposed, left.transposed, n, m, k, one),
            *(at_b, data_type, right.leading, right.batch_stride),
            *(at_a, data_type, left.leading, left.batch_stride),
            *(zero, at_c, data_type, n, m * n, count, compute, _DEFAULT_ALGORITHM),
        )

    return Launch(start, [a, b, c])
