"""cuBLAS as a shared library whose functions call back into Python.

An exception cannot cross C, so a refusal returns cuBLAS's status and prints its reason.
"""

import ctypes
import functools
import itertools
import threading
import traceback
import types

import ml_dtypes
import numpy as np
from cupy.cuda import memory, runtime, stream
from cupy.double import build_library

NOT_INITIALIZED, INVALID_VALUE, EXECUTION_FAILED, NOT_SUPPORTED = 1, 7, 13, 15
TF32_MATH, COMPUTE_32F, COMPUTE_32F_FAST_TF32 = 3, 68, 77
DTYPES = {0: np.float32, 1: np.float64, 2: np.float16, 14: ml_dtypes.bfloat16}
# By compute type: the type of alpha and beta, and the allowed (type of A and B, type of C).
COMPUTE_TYPES = {
    **dict.fromkeys([64, 65], (np.float16, {(2, 2)})),
    **dict.fromkeys([68, 69], (np.float32, {(0, 0), (2, 2), (14, 14), (2, 0), (14, 0)})),
    **dict.fromkeys([70, 71], (np.float64, {(1, 1)})),
    **dict.fromkeys([74, 75, 77], (np.float32, {(0, 0)})),
}
C_TYPES = {
    "p": ("void*", ctypes.c_size_t),
    "i": ("int", ctypes.c_int),
    "l": ("long long", ctypes.c_longlong),
}

_exports = {}
_handles = {}
_handle_numbers = itertools.count(0x7100_0000_1000, 0x100)


class Refusal(Exception):
    pass


def require(condition, status, reason):
    if not condition:
        raise Refusal(status, reason)


def export(signature):
    def register(function):
        def guarded(*args):
            try:
                function(*args)
            except Exception as error:
                traceback.print_exc()
                return error.args[0] if isinstance(error, Refusal) else EXECUTION_FAILED
            return 0

        prototype = ctypes.CFUNCTYPE(ctypes.c_int, *(C_TYPES[code][1] for code in signature))
        _exports[function.__name__] = signature, prototype(guarded)
        return function

    return register


@functools.cache
def library_path():
    source = ""
    for name, (signature, _) in _exports.items():
        parameters = ", ".join(f"{C_TYPES[code][0]} a{i}" for i, code in enumerate(signature))
        arguments = ", ".join(f"a{i}" for i in range(len(signature)))
        source += f"int (*python_{name})({parameters});\n"
        source += f"int {name}({parameters}) {{ return python_{name}({arguments}); }}\n"
    path = build_library(f'extern "C" {{\n{source}}}')
    library = ctypes.CDLL(path)
    for name, (_, callback) in _exports.items():
        slot = ctypes.c_void_p.in_dll(library, f"python_{name}")
        slot.value = ctypes.cast(callback, ctypes.c_void_p).value
    return path


def _state(handle):
    require(handle in _handles, NOT_INITIALIZED, f"{handle:#x} is not a handle")
    return _handles[handle]


def _check_memory(name, address, size):
    blocks = memory._blocks_at([address])
    require(blocks, EXECUTION_FAILED, f"{name} is not in device memory")
    blocks[0].check_usable(f"cuBLAS's {name}")
    end = blocks[0].ptr + blocks[0].asked
    require(address + size <= end, EXECUTION_FAILED, f"{name} overruns its allocation")


@export("p")
def cublasCreate_v2(result):
    handle = ctypes.c_size_t.from_address(result).value = next(_handle_numbers)
    _handles[handle] = types.SimpleNamespace(
        device=runtime.getDevice(), stream=0, workspace=(0, 0), math=0
    )


@export("p")
def cublasDestroy_v2(handle):
    _state(handle)
    del _handles[handle]


@export("pp")
def cublasSetStream_v2(handle, pointer):
    require(pointer in stream._streams, INVALID_VALUE, f"{pointer:#x} is not a stream")
    state = _state(handle)
    state.stream, state.workspace = pointer, (0, 0)  # cuBLAS forgets the workspace here


@export("ppp")
def cublasSetWorkspace_v2(handle, address, size):
    require(address % 256 == 0, INVALID_VALUE, "the workspace is not aligned to 256 bytes")
    _state(handle).workspace = address, size


@export("pi")
def cublasSetMathMode(handle, mode):
    require(mode & ~16 in (0, 1, 2, TF32_MATH), INVALID_VALUE, f"math mode {mode}")
    _state(handle).math = mode & ~16


def _matrices(name, address, code, leading, stride, batch, rows, columns):
    """A batch of column-major matrices."""
    dtype, shape = np.dtype(DTYPES[code]), (batch, rows, columns)
    if not all(shape):
        return np.empty(shape, dtype)
    require(address % dtype.itemsize == 0, INVALID_VALUE, f"{name} is misaligned")
    require(stride >= 0 or batch == 1, NOT_SUPPORTED, f"{name} has a negative stride")
    size = ((batch - 1) * stride + (columns - 1) * leading + rows) * dtype.itemsize
    _check_memory(name, address, size)
    strides = [step * dtype.itemsize for step in (stride, 1, leading)]
    return np.ndarray(shape, dtype, memory._bytes_at(address, size), strides=strides)


def _tf32(x):
    return ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)


@export("piiiii" + "p" + "piil" * 2 + "p" + "piil" + "iii")
def cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, *rest):
    # Each operand is its address, type, leading dimension and batch stride.
    a, b, beta, c, (batch, compute, algorithm) = rest[:4], rest[4:8], rest[8], rest[9:13], rest[13:]
    state = _state(handle)
    require({transa, transb} <= {0, 1, 2}, INVALID_VALUE, f"operations {transa} and {transb}")
    require(min(m, n, k, batch) >= 0, INVALID_VALUE, f"sizes {m, n, k, batch}")
    require(alpha and beta, INVALID_VALUE, "alpha or beta is null")
    require(-1 <= algorithm <= 23 or 99 <= algorithm <= 115, INVALID_VALUE, "the algorithm")
    operands = {
        "A": (a, (k, m) if transa else (m, k)),
        "B": (b, (n, k) if transb else (k, n)),
        "C": (c, (m, n)),
    }
    for name, (operand, (rows, _)) in operands.items():
        require(operand[2] >= max(1, rows), INVALID_VALUE, f"ld of {name} {operand[2]} < {rows}")
    scalar, pairs = COMPUTE_TYPES.get(compute, (None, ()))
    supported = a[1] == b[1] and (a[1], c[1]) in pairs
    require(supported, NOT_SUPPORTED, f"types {a[1], b[1], c[1]} with compute type {compute}")
    require(state.device == runtime.getDevice(), EXECUTION_FAILED, "another device's handle")
    queue = stream._streams[state.stream]
    capturing = any(capture.thread is threading.current_thread() for capture in stream._captures)
    require(queue.is_capturing() or not capturing, EXECUTION_FAILED, "not the capturing stream")
    if not (m and n and batch):
        return
    require(batch == 1 or c[3], EXECUTION_FAILED, "the matrices of C overlap")
    require(not memory._blocks_at([alpha, beta]), EXECUTION_FAILED, "alpha or beta is on a device")
    if state.workspace[1]:
        _check_memory("workspace", *state.workspace)
    addresses = a[0], b[0], c[0], state.workspace[0]
    a, b, c = (_matrices(name, *x, batch, *shape) for name, (x, shape) in operands.items())
    a, b = a.mT if transa else a, b.mT if transb else b
    wide = np.promote_types(scalar, np.float32)
    alpha, beta = (
        memory._bytes_at(address, np.dtype(scalar).itemsize).view(scalar).astype(wide)[0]
        for address in (alpha, beta)
    )
    tf32 = compute == COMPUTE_32F_FAST_TF32 or (compute, state.math) == (COMPUTE_32F, TF32_MATH)

    def work():
        x, y = a.astype(wide), b.astype(wide)
        product = alpha * (_tf32(x) @ _tf32(y) if tf32 else x @ y)
        c[...] = product + beta * c.astype(wide) if beta else product

    queue._submit(work, addresses, ["kernels", "gemms"])
