"""Running a NumPy function on device arrays, now or as part of a capture."""

import numpy as np

from . import _kernels
from ._array import CUDA_DLPACK, ndarray
from .cuda import MemoryPointer, UnownedMemory, get_current_stream, runtime


def unwrap(value, found):
    """`value` with NumPy views for its device arrays, which are added to `found`."""
    if isinstance(value, ndarray):
        found.append(value)
        return value._host
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}")
    if type(value) in (list, tuple):
        return type(value)(unwrap(item, found) for item in value)
    if type(value) is dict:
        return {key: unwrap(item, found) for key, item in value.items()}
    return value


def _launch(work, arrays):
    for array in arrays:
        if array._mem.device_id != runtime.getDevice():
            raise ValueError(
                f"The device where the array resides ({array._mem.device_id}) is different from "
                f"the current device ({runtime.getDevice()}). Peer access is unavailable."
            )
    get_current_stream()._submit(work, (array.data.ptr for array in arrays))


def allocate_like(host, order):
    return ndarray(host.shape, host.dtype, strides=np.empty_like(host, order=order).strides)


def compute(function, args, kwargs=None, layout="C"):
    """The result of a function that changes nothing: a view of an operand, or new memory.

    Under capture the function runs on whatever the memory holds, only to learn the shapes.
    """
    operands = []
    args, kwargs = unwrap((tuple(args), kwargs or {}), operands)
    with np.errstate(all="ignore"):
        result = function(*args, **kwargs)
    several = isinstance(result, tuple | list)
    parts = [np.asarray(part) for part in (result if several else [result])]
    arrays, fresh = [], {}
    for position, part in enumerate(parts):
        same = [x for x in operands if x._host is part]
        bases = [x for x in operands if np.may_share_memory(x._host, part)]
        if same or bases:
            arrays.append(same[0] if same else bases[0]._view(part))
        else:
            arrays.append(allocate_like(part, layout))
            fresh[position] = arrays[-1]._host
    deferred = get_current_stream().is_capturing()

    def work():
        values = function(*args, **kwargs) if deferred else result
        for position, target in fresh.items():
            target[...] = values[position] if several else values

    if any(target.size for target in fresh.values()):
        _launch(work, operands + arrays)
    if not several:
        return arrays[0]
    return result._make(arrays) if hasattr(result, "_make") else type(result)(arrays)


def write(function, target, *args, **kwargs):
    """Call a function that changes its first operand."""
    if not isinstance(target, ndarray):
        raise TypeError(f"Unsupported type {type(target)}")
    operands = []
    host, args, kwargs = unwrap((target, args, kwargs), operands)
    if get_current_stream().is_capturing():  # bad arguments are refused now, not at the launch
        with np.errstate(all="ignore"):
            function(host.copy(), *args, **kwargs)
    _launch(lambda: function(host, *args, **kwargs), operands)


def _device_index(index):
    """An index with its host arrays uploaded, and whether it has any arrays."""
    items = [
        asarray(item, None if np.size(item) else int) if isinstance(item, list) else item
        for item in (index if isinstance(index, tuple) else (index,))
    ]
    items = [asarray(item) if isinstance(item, np.ndarray | tuple) else item for item in items]
    arrays = [item for item in items if isinstance(item, ndarray | bool | np.bool)]
    if any(isinstance(item, ndarray) and item.dtype == bool for item in arrays):
        get_current_stream()._transfer("syncs")  # to count the mask
    if not any(item is ... for item in items):
        items.append(...)  # so that NumPy gives a 0-d view, not a scalar
    return tuple(items), bool(arrays)


def getitem(x, index):
    index, advanced = _device_index(index)
    return compute(_kernels.gather, (x, index)) if advanced else x._view(x._host[index])


def scatter(function, x, index, value):
    index, advanced = _device_index(index)
    if advanced:
        if not isinstance(value, ndarray):
            get_current_stream()._transfer("uploads")
            value = asarray(value, x.dtype)
        write(function, x, index, value)
    elif isinstance(value, ndarray) or function is not _kernels.assign:
        write(function, x[index], ..., value)
    else:
        x[index].fill(value)


def _from_interface(owner):
    facts = owner.__cuda_array_interface__
    shape, dtype, ptr = facts["shape"], np.dtype(facts["typestr"]), facts["data"][0]
    if not all(shape):
        return ndarray(shape, dtype)
    strides = facts.get("strides") or np.empty(shape, dtype).strides
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    mem = UnownedMemory(ptr - before, sum(map(abs, reaches)) + dtype.itemsize, owner)
    return ndarray(shape, dtype, MemoryPointer(mem, before), strides)


def array(obj, dtype=None, copy=True, order="K", subok=False, ndmin=0, *, blocking=False):
    order = order or "K"
    if not isinstance(obj, ndarray) and hasattr(obj, "__cuda_array_interface__"):
        obj = _from_interface(obj)
    if isinstance(obj, list | tuple) and obj and all(isinstance(x, ndarray) for x in obj):
        obj = compute(np.stack, [obj])
    if isinstance(obj, ndarray):
        if obj.device.id != runtime.getDevice():
            obj = obj.copy(order)
        result = obj.astype(obj.dtype if dtype is None else dtype, order, copy=copy)
        if copy is False and result is not obj:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result
    if copy is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    host = np.array(obj, dtype, copy=None, ndmin=ndmin)
    fortran = order == "F" or (order != "C" and host.flags.fnc)
    result = ndarray(host.shape, host.dtype.newbyteorder("="), order="F" if fortran else "C")
    if not host.ndim:  # a scalar goes as a kernel's argument, so a capture allows it
        result.fill(host)
    elif host.size:
        result.set(host.astype(result.dtype, copy=False))
        if blocking:
            get_current_stream().synchronize()
    return result


def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    return array(a, dtype, copy, order, blocking=blocking)


def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    if not hasattr(a, "__cuda_array_interface__"):
        return np.asarray(a, order=order)
    return (a if isinstance(a, ndarray) else _from_interface(a)).get(stream, order, out, blocking)


def from_dlpack(array, *, copy=None):
    if not hasattr(array, "__dlpack__"):
        capsule = array
    elif array.__dlpack_device__()[0] != CUDA_DLPACK:
        raise TypeError("CuPy is built against CUDA, and the array is not on a CUDA device")
    else:
        stream = get_current_stream(array.__dlpack_device__()[1]).ptr or 1
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0), copy=copy)
    result, capsule._array = capsule._array, None
    if result is None:
        raise ValueError("A DLPack tensor object cannot be consumed multiple times")
    return result
