"""Convolution and attention through the cuDNN Frontend, where that is installed.

A call is planned when it is compiled, and the plan is kept and dropped with that call. Declining
leaves the call to the op's composition.
"""

import contextlib
import functools
import importlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import cupy
import numpy as np

from .. import dtypes
from ..device import Array
from ..dtypes import DType
from . import memory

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
def _frontend() -> Any:
    try:
        module = importlib.import_module("cudnn")  # slow, so not before the first convolution
    except (ImportError, OSError):
        return None
    return module if hasattr(module, "Handle") else None  # not an old one, or a folder of the name


@contextlib.contextmanager
def _handle() -> Iterator[Any]:
    """A handle for the current device and stream."""
    idle = _idle[cupy.cuda.runtime.getDevice()]
    try:
        handle = idle.pop()
    except IndexError:
        handle = _frontend().create_handle()
    try:
        _frontend().set_stream(handle, cupy.cuda.get_current_stream().ptr)
        yield handle
    finally:
        idle.append(handle)


def _dense(x: Array) -> Array:
    x = cupy.ascontiguousarray(x)
    return x.copy() if x.data.ptr % _ALIGNMENT else x


class _Plan:
    """One operation on dense arrays, whose axes are cuDNN's in some `order`."""

    def __init__(self, handle: Any, dtype: DType, order: Sequence[int]) -> None:
        self.dtype, self.order = dtype, order
        stored, computed = (
            getattr(_frontend().data_type, _DATA_TYPES[x]) for x in (dtype, dtype.widened)
        )
        self.graph = _frontend().pygraph(
            io_data_type=stored,
            intermediate_data_type=computed,
            compute_data_type=computed,
            handle=handle,
        )
        self.tensors: list[Any] = []

    def _strides(self, dims: Sequence[int]) -> list[int]:
        sizes = [dims[axis] for axis in self.order]
        return [math.prod(sizes[self.order.index(axis) + 1 :]) for axis in range(len(dims))]

    def operand(self, dims: Sequence[int], **options: Any) -> Any:
        tensor = self.graph.tensor(dim=list(dims), stride=self._strides(dims), **options)
        self.tensors.append(tensor)
        return tensor

    def build(self, result: Any, dims: Sequence[int]) -> None:
        cudnn, graph = _frontend(), self.graph
        if math.prod(dims) > _LARGEST:
            raise cudnn.cudnnGraphNotSupportedError("the result is too large")
        result.set_output(True).set_dim(list(dims)).set_stride(self._strides(dims))
        self.tensors.append(result.set_data_type(getattr(cudnn.data_type, _DATA_TYPES[self.dtype])))
        self.shape = tuple(dims[axis] for axis in self.order)
        graph.validate()
        graph.build_operation_graph()
        graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        unwanted = *_UNWANTED, *["TENSOR_CORE"] * (self.dtype is dtypes.float32)  # that is TF32
        graph.deselect_numeric_notes([getattr(cudnn.numerical_note, name) for name in unwanted])
        graph.check_support()
        graph.build_plans()
        self.workspace = graph.get_workspace_size()

    def run(self, *operands: Array) -> Array:
        """A NumPy operand is one that is passed by value."""
        arrays = [x if isinstance(x, np.ndarray) else _dense(x) for x in operands]
        arrays.append(memory.empty(self.shape, self.dtype.numpy))
        addresses = [x.ctypes.data if isinstance(x, np.ndarray) else x.data.ptr for x in arrays]
        # The pool reuses memory in stream order, so this can go back once the call is queued.
        workspace = memory.empty((max(self.workspace, 1),), np.dtype(np.uint8))
        with _handle() as handle:
            given = dict(zip(self.tensors, addresses, strict=True))
            self.graph.execute(given, workspace.data.ptr, handle=handle)
        return arrays[-1]


def _fit(*specs: Any) -> bool:
    """Whether the operands that are given have one dtype, and sizes that cuDNN takes."""
    dtype = specs[0].dtype
    return dtype in _DATA_TYPES and all(
        x.dtype is dtype and not x.weak and 0 < x.size <= _LARGEST for x in specs if x
    )


def _convolution(op: str, handle: Any, specs: Sequence[Any], attrs: Mapping) -> Kernel | None:
    """cuDNN has no 1-D form, so a line is an image of one row. Shapes tell it the groups."""
    x, other, last = *specs[:2], attrs["last"]
    before, after = zip(*attrs["padding"], strict=True)
    if not _fit(*specs) or x.ndim > 5 or min(before + after) < 0:
        return None
    row, rank, gives_weight = [1] * (x.ndim == 3), max(x.ndim, 4), op == "conv_weight"

    def dims(shape: Shape, last: bool) -> list[int]:
        first, channels, *sizes = (shape[0], shape[-1], *shape[1:-1]) if last else shape
        return [first, channels, *row, *sizes]

    plan = _Plan(handle, x.dtype, (0, *range(2, rank), 1) if last else range(rank))
    left, right = dims(x.shape, last), dims(other.shape, last and gives_weight)
    operands = plan.operand(left), plan.operand(right)
    window = {
        "pre_padding": [0] * len(row) + [*before],
        "post_padding": [0] * len(row) + [*after],
        "stride": [*row, *attrs["stride"]],
        "dilation": [*row, *attrs["dilation"]],
    }
    if op == "conv":
        result = plan.graph.conv_fprop(*operands, **window)
        plan.build(result, result.get_dim())
    elif gives_weight:
        made = right[1], left[1] // attrs["groups"], *row, *attrs["kernel"]
        plan.build(plan.graph.conv_wgrad(*operands, **window), made)
    else:
        made = left[0], right[1] * attrs["groups"], *row, *attrs["size"]
        plan.build(plan.graph.conv_dgrad(*operands, **window), made)

    def kernel(xp: Any, x: Array, other: Array, bias: Array = None, **_: Any) -> Array:
        # A weight has to lie as the images do.
        out = plan.run(x, xp.moveaxis(other, 1, -1) if last and not gives_weight else other)
        out = out.squeeze(1 if last else 2) if row else out
        if bias is not None:
            out += bias.reshape(-1, *[1] * (0 if last else out.ndim - 2))
        return xp.moveaxis(out, -1, 1) if last and gives_weight else out

    return kernel


def _attention(op: str, handle: Any, specs: Sequence[Any], attrs: Mapping) -> Kernel | None:
    query, key, value, mask, scale, seed, _ = specs
    (_, length, _, size), count, diagonal = query.shape, key.shape[1], attrs["diagonal"]
    if diagonal is not None and diagonal >= count - 1:  # nothing is hidden
        diagonal = None
    if (
        not (query.dtype.is_half and _fit(query, key, value))
        or mask
        or (scale and not scale.weak)
        or (seed and attrs["training"])
        or attrs["cap"]
        or attrs["with_weights"]
        or diagonal not in (None, 0, max(count - length, 0))
        or count == 1
    ):
        return None
    cudnn, order = _frontend(), (0, 2, 1, 3)
    plan = _Plan(handle, query.dtype, order)
    operands = [plan.operand([x.shape[axis] for axis in order]) for x in (query, key, value)]
    alignment = cudnn.diagonal_alignment
    result, _ = plan.graph.sdpa(
        *operands,
        attn_scale=plan.operand([1] * 4, data_type=cudnn.data_type.FLOAT, is_pass_by_value=True),
        diagonal_alignment=alignment.BOTTOM_RIGHT if diagonal else alignment.TOP_LEFT,
        diagonal_band_right_bound=None if diagonal is None else 0,
        generate_stats=False,
    )
    plan.build(result, result.get_dim())

    def kernel(xp: Any, query: Array, key: Array, value: Array, *rest: Any, **_: Any) -> Array:
        # A scale that changes between replays is on the device. Reading it ends the capture.
        factor = size**-0.5 if rest[1] is None else float(rest[1])
        if factor <= 0:  # cuDNN may scale after it has masked and found each row's maximum
            query, factor = -query if factor else xp.zeros_like(query), -factor or 1
        return plan.run(query, key, value, np.array([factor], np.float32))

    return kernel


PLANNERS = dict.fromkeys(["conv", "conv_transposed", "conv_weight"], _convolution)
PLANNERS["attention"] = _attention


def kernel_for(op: str, specs: Sequence[Any], attrs: Mapping) -> Kernel | None:
    """For one of `PLANNERS` on the current device."""
    if not (cudnn := _frontend()):
        return None
    try:
        with _handle() as handle:
            return PLANNERS[op](op, handle, specs, attrs)
    except (cudnn.cudnnGraphNotSupportedError, RuntimeError, ValueError, ImportError):
        return None  # the frontend refuses with any of these, also when a library of its is missing
