"""Plans of the cuDNN Frontend, and the handles that run them."""

import contextlib
import functools
import importlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cupy
import numpy as np

from ... import dtypes
from ...device import Array
from ...dtypes import DType
from .. import memory

Shape = tuple[int, ...]
Kernel = Callable[..., Array]

_DATA_TYPES = {
    dtypes.float16: "HALF",
    dtypes.bfloat16: "BFLOAT16",
    dtypes.float32: "FLOAT",
    dtypes.float64: "DOUBLE",
}
#: Engines that do not repeat exactly, that round early, or that spread one NaN over a whole image.
_UNWANTED = "NONDETERMINISTIC", "DOWN_CONVERT_INPUTS", "REDUCED_PRECISION_REDUCTION", "FFT"
_ALIGNMENT = 16  # bytes; the frontend promises this of every tensor
_LARGEST = 2**31 - 1  # elements; many engines index with C ints

#: For each device, the handles that no thread is using. None is ever destroyed, since doing so
#: during a capture would spoil it.
_idle: dict[int, list[Any]] = defaultdict(list)


@functools.cache
def frontend() -> Any:
    try:
        module = importlib.import_module("cudnn")  # slow, so not before the first convolution
    except (ImportError, OSError):
        return None
    return module if hasattr(module, "Handle") else None  # not an old one, or a folder of the name


@contextlib.contextmanager
def borrowed_handle() -> Iterator[Any]:
    """A handle for the current device and stream."""
    idle = _idle[cupy.cuda.runtime.getDevice()]
    try:
        handle = idle.pop()
    except IndexError:
        handle = frontend().create_handle()
    try:
        frontend().set_stream(handle, cupy.cuda.get_current_stream().ptr)
        yield handle
    finally:
        idle.append(handle)


def data_type(dtype: DType) -> Any:
    return getattr(frontend().data_type, _DATA_TYPES[dtype])


def _dense(x: Array) -> Array:
    x = cupy.ascontiguousarray(x)
    return x.copy() if x.data.ptr % _ALIGNMENT else x


class Plan:
    """One operation on dense arrays, whose axes are cuDNN's in some `order`."""

    def __init__(self, handle: Any, dtype: DType, order: Sequence[int]) -> None:
        self.dtype, self.order = dtype, order
        stored, computed = data_type(dtype), data_type(dtype.widened)
        self.graph = frontend().pygraph(
            io_data_type=stored,
            intermediate_data_type=computed,
            compute_data_type=computed,
            handle=handle,
        )
        self.tensors: list[Any] = []
        self.results: list[tuple[Shape, np.dtype]] = []

    def _strides(self, dims: Sequence[int], adjacent: bool) -> list[int]:
        """An `adjacent` tensor lies in cuDNN's own order. Only cuDNN reads it."""
        order = range(len(dims)) if adjacent else self.order
        sizes = [dims[axis] for axis in order]
        return [math.prod(sizes[order.index(axis) + 1 :]) for axis in range(len(dims))]

    def operand(self, dims: Sequence[int], adjacent: bool = False, **options: Any) -> Any:
        tensor = self.graph.tensor(dim=list(dims), stride=self._strides(dims, adjacent), **options)
        self.tensors.append(tensor)
        return tensor

    def result(
        self, tensor: Any, dims: Sequence[int], dtype: DType | None = None, adjacent: bool = False
    ) -> None:
        if math.prod(dims) > _LARGEST:
            raise frontend().cudnnGraphNotSupportedError("the result is too large")
        dtype = dtype or self.dtype
        tensor.set_output(True).set_dim(list(dims)).set_stride(self._strides(dims, adjacent))
        self.tensors.append(tensor.set_data_type(data_type(dtype)))
        self.results.append((tuple(dims[axis] for axis in self.order), dtype.numpy))

    def build(self) -> None:
        cudnn, graph = frontend(), self.graph
        graph.validate()
        graph.build_operation_graph()
        graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        unwanted = *_UNWANTED, *["TENSOR_CORE"] * (self.dtype is dtypes.float32)  # that is TF32
        graph.deselect_numeric_notes([getattr(cudnn.numerical_note, name) for name in unwanted])
        graph.check_support()
        graph.build_plans()
        self.workspace = graph.get_workspace_size()

    def run(self, *operands: Array) -> list[Array]:
        """A NumPy operand is one that is passed by value."""
        arrays = [x if isinstance(x, np.ndarray) else _dense(x) for x in operands]
        arrays += [memory.empty(*result) for result in self.results]
        addresses = [x.ctypes.data if isinstance(x, np.ndarray) else x.data.ptr for x in arrays]
        # The pool reuses memory in stream order, so this can go back once the call is queued.
        workspace = memory.empty((max(self.workspace, 1),), np.dtype(np.uint8))
        with borrowed_handle() as handle:
            given = dict(zip(self.tensors, addresses, strict=True))
            self.graph.execute(given, workspace.data.ptr, handle=handle)
        return arrays[len(operands) :]


def fit(*specs: Any) -> bool:
    """Whether the operands that are given have one dtype, and sizes that cuDNN takes."""
    dtype = specs[0].dtype
    return dtype in _DATA_TYPES and all(
        x.dtype is dtype and not x.weak and 0 < x.size <= _LARGEST for x in specs if x
    )
