"""The methods and properties of tensors that are not also functions of `paddle`."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import DType, DTypeLike, Place, PlaceLike, as_dtype, current_place
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.devices.names import Device
from paddle.devices.places import CPUPlace, CUDAPinnedPlace, CUDAPlace, current_gpu
from paddle.engine import (
    GRAD_ENABLED,
    Operand,
    Tensor,
    current_mode,
    host_array,
    memory,
    mode,
    setting,
    write_in_place,
)
from paddle.ops.core.sizes import may_match
from paddle.ops.shape.movement import swap_last_axes

from .arguments import moved, target_place
from .conventions import is_trained_leaf, public, public_with, stored

METHODS = [
    "_copy_to",
    "_grad_ivar",
    "_md5sum",
    "_numel",
    "_share_buffer_to",
    "_slice",
    "_to",
    "apply",
    "apply_",
    "astype",
    "contiguous",
    "copy_",
    "cpu",
    "cuda",
    "dim",
    "element_size",
    "get_device",
    "gradient",
    "is_dense",
    "is_dist",
    "is_same_shape",
    "is_selected_rows",
    "is_sparse",
    "is_sparse_coo",
    "is_sparse_csr",
    "ndimension",
    "pin_memory",
    "requires_grad_",
    "set_value",
    "to",
    "type_as",
    "value",
]


def dim(x: Tensor) -> int:
    """The number of axes."""
    return x.ndim


ndimension = dim


def element_size(x: Tensor) -> int:
    """The number of bytes in one element."""
    return x.dtype.itemsize


def reversed_axes(x: Tensor) -> Tensor:
    """A view with the axes in reverse order."""
    return ops.transpose(x, tuple(range(x.ndim))[::-1])


def transposed_matrices(x: Tensor) -> Tensor:
    """A view with the last two axes swapped."""
    if x.ndim < 2:
        raise invalid_argument(f"mT: got shape {x.shape}, expected at least two axes")
    return swap_last_axes(x)


@public
def astype(x: Tensor, dtype: DTypeLike) -> Tensor:
    """A copy in another dtype, or this tensor itself if it has that dtype."""
    return ops.convert(x, as_dtype(dtype))


@public
def type_as(x: Tensor, other: Tensor) -> Tensor:
    """`astype` with the dtype of `other`."""
    return ops.convert(x, other._spec.dtype)


def contiguous(x: Tensor) -> Tensor:
    """This tensor if it is contiguous, and otherwise a copy that is."""
    return x if x.is_contiguous() else ops.copy(x)


def _destination(given: Any) -> tuple[Place | None, DType | None]:
    if isinstance(given, Operand):
        return given._spec.place, given.dtype
    try:
        return None, as_dtype(given)
    except TypeError:
        return target_place(given), None


@public
def to(
    x: Tensor,
    *args: PlaceLike | DTypeLike | Tensor | bool | None,
    device: PlaceLike | None = None,
    dtype: DTypeLike | None = None,
    other: Tensor | None = None,
    blocking: bool | None = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """The tensor on a device, in a dtype, or like another tensor in both. Gradients flow back.

    It is this tensor itself if nothing changes, unless `copy` is set. A copy from or to pinned
    memory that does not block is complete after the next synchronisation.
    """
    found = [_destination(given) for given in (*args, other) if not isinstance(given, bool | None)]
    found.append((target_place(device), None if dtype is None else as_dtype(dtype)))
    places, kinds = ([item for item in column if item] for column in zip(*found, strict=True))
    if len(places) > 1 or len(kinds) > 1:
        raise invalid_type(f"got {places + kinds}, expected one device and one dtype at most")
    flags = [given for given in (*args, blocking) if isinstance(given, bool)]
    waits = all(flags) and not non_blocking
    out = ops.convert(moved(x, next(iter(places), None), waits), next(iter(kinds), x.dtype))
    return ops.copy(x) if copy and out is x else out


def cpu(x: Tensor) -> Tensor:
    """The tensor in the host's memory."""
    return moved(x, CPUPlace())


def cuda(x: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    """The tensor on a GPU: by default the current one, or else the process's own."""
    return moved(x, current_gpu() if device_id is None else CUDAPlace(device_id), blocking)


def pin_memory(x: Tensor, blocking: bool = True) -> Tensor:
    """The tensor in page-locked host memory."""
    return moved(x, CUDAPinnedPlace(), blocking)


def _beside(x: Tensor, value: Any) -> Tensor:
    if isinstance(value, Operand):
        return moved(value, x._spec.place)
    if type(value) is np.ndarray and value.dtype == x.dtype.numpy and value.flags.c_contiguous:
        return current_mode().borrowed(value, x._spec.place)
    is_number_for_floats = x.dtype.is_inexact and not hasattr(value, "dtype")
    array = host_array(value, x.dtype if is_number_for_floats else None)
    return current_mode().constant(array, x._spec.place)


@public
def set_value(x: Tensor, value: Any) -> None:
    """Take the elements of a tensor or array of the same shape, unseen by gradients."""
    with setting(GRAD_ENABLED, False):
        stored(_beside(x, value), x)


@public_with(other="src")
def copy_(x: Tensor, src: Tensor, blocking: bool = True, non_blocking: bool = False) -> Tensor:
    """Take the elements of `src`, and return this tensor.

    One of another shape takes their shape and dtype, but to a parameter or a view they broadcast.
    Gradients flow to `src`, unless this tensor is a leaf that collects gradients of its own.
    """
    values = _beside(x, src)
    with setting(GRAD_ENABLED, GRAD_ENABLED.get() and not is_trained_leaf(x)):
        if may_match(x.dims, values.dims) or x.persistable or memory.is_view(x):
            return write_in_place(x, values)
        current_mode().become(x, lambda _: ops.copy(values))
        return x


def _share_buffer_to(x: Tensor, dst: Tensor) -> None:
    """Make `dst` share this tensor's memory."""
    dst.data = x


def _slice(x: Tensor, begin: int, end: int) -> Tensor:
    """A view of some rows, through which no gradient flows."""
    return x.detach()[begin:end]


def _numel(x: Tensor) -> int:
    """The number of elements."""
    return int(x.size)


def _md5sum(x: Tensor) -> str:
    """The MD5 checksum of the elements' bytes."""
    import hashlib

    return hashlib.md5(x.numpy().tobytes(), usedforsecurity=False).hexdigest()


def _copy_to(x: Tensor, place: PlaceLike, blocking: bool = True) -> Tensor:
    """A copy at a place, through which no gradient flows."""
    return ops.copy(to(x.detach(), place))


_to = to


def gradient(x: Tensor) -> np.ndarray | None:
    """`grad` as a NumPy array, or None."""
    grad = x.grad
    return None if grad is None else grad.numpy()


def _grad_ivar(x: Tensor) -> Tensor | None:
    """`grad`, as Paddle's optimizers and their subclasses ask for it."""
    return x.grad


def requires_grad_(x: Tensor, requires_grad: bool = True) -> Tensor:
    """Set `requires_grad`, and return this tensor."""
    x.stop_gradient = not requires_grad
    return x


def apply(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """What a function gives for this whole tensor, which must not require a gradient."""
    if x.requires_grad:
        raise precondition_not_met("apply: got a tensor that requires a gradient; detach it first")
    return func(x)


@public
def apply_(x: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """`apply`, written to this tensor, which is returned."""
    return stored(apply(x, func), x)


def value(x: Tensor) -> Tensor:
    """This tensor itself."""
    return x


def is_dense(x: Tensor) -> bool:
    """True: every tensor stores all its elements."""
    return True


def is_sparse(x: Tensor) -> bool:
    """False: every tensor stores all its elements."""
    return False


is_sparse_coo = is_sparse_csr = is_sparse


def is_same_shape(x: Tensor, y: Tensor) -> bool:
    """Whether two tensors have one shape."""
    return x.shape == y.shape


def is_dist(x: Tensor) -> bool:
    """False: every tensor is whole, and on one device."""
    return False


is_selected_rows = is_dist


def _place(x: Tensor) -> Place:
    """For a recorded value, the place that new tensors go to."""
    return x._spec.place or current_place()


def device(x: Tensor) -> str:
    """The `paddle.device.Device` that the tensor is on."""
    return Device("cpu" if _place(x).is_cuda_pinned_place() else _place(x))


def is_cuda(x: Tensor) -> bool:
    """Whether the tensor is on a GPU."""
    return _place(x).is_gpu_place()


def get_device(x: Tensor) -> int:
    """The number of the tensor's device, or -1 for the host."""
    place = _place(x)
    return -1 if place.is_cpu_place() or place.is_cuda_pinned_place() else place.index


class VarType(enum.Enum):
    """How a tensor is stored. There is one way."""

    DENSE_TENSOR = 7


def storage_type(x: Tensor) -> VarType:
    """How the tensor is stored. `dtype` is the type of its elements."""
    return VarType.DENSE_TENSOR


def layout(x: Tensor) -> str:
    """Always "NCHW", Paddle's name for axes that are stored in their own order."""
    return "NCHW"


def distribution_fact(x: Tensor) -> None:
    """None: only a tensor that is spread over processes has this."""


def block(x: Tensor) -> Any:
    """The Program that records the tensor, or the default one. Initializers take it."""
    return x._recorder if hasattr(x, "_recorder") else mode.programs().main


PROPERTIES = {
    "T": reversed_axes,
    "block": block,
    "device": device,
    "is_cuda": is_cuda,
    "itemsize": element_size,
    "layout": layout,
    "mT": transposed_matrices,
    "type": storage_type,
    **dict.fromkeys(("num_shard", "placements", "process_mesh"), distribution_fact),
}
