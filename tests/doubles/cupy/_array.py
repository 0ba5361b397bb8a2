"""The device array: a NumPy view of device memory, which NumPy cannot reach by itself."""

import math
import operator
import types

import numpy as np

import cupy

from .cuda import Device, MemoryPointer, alloc, get_current_stream

CUDA_DLPACK = 2


class ndarray:
    __slots__ = ("__weakref__", "_host", "_mem", "base")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        shape = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
        dtype = np.dtype(dtype)
        if dtype.kind in "OSUMm":
            raise ValueError(f"Unsupported dtype {dtype}")
        if min(shape, default=0) < 0:
            raise ValueError("Negative dimensions are not allowed")
        memptr = memptr or alloc(math.prod(shape) * dtype.itemsize)
        self._mem, self.base = memptr.mem, None
        offset = memptr.ptr - memptr.mem.ptr if all(shape) else 0
        self._host = np.ndarray(
            shape, dtype, self._mem._bytes, offset, strides if all(shape) else None, order
        )

    def _view(self, host):
        """The array for a NumPy view of this one's memory."""
        pointer = MemoryPointer(self._mem, host.ctypes.data - self._mem.ptr)
        view = ndarray(host.shape, host.dtype, pointer, host.strides)
        view.base = self if self.base is None else self.base
        return view

    @property
    def data(self):
        offset = self._host.ctypes.data - self._mem.ptr if self._mem.ptr else 0
        return MemoryPointer(self._mem, offset)

    @property
    def device(self):
        return Device(self._mem.device_id)

    @property
    def flags(self):
        flags = self._host.flags
        return _Flags(
            c_contiguous=flags.c_contiguous,
            f_contiguous=flags.f_contiguous,
            fnc=flags.fnc,
            forc=flags.forc,
            owndata=self.base is None,
        )

    def get(self, stream=None, order="C", out=None, blocking=True):
        stream = stream or get_current_stream()
        if out is not None:
            self._check_host_twin(out)
        if not self.flags.c_contiguous:
            with stream:  # as CuPy does to make it dense, which forgets a stream chosen by use()
                pass
        stream._transfer("syncs" if blocking else None)
        if out is None:
            return self._host.copy(order)
        out[...] = self._host
        return out

    def set(self, arr, stream=None):
        self._check_host_twin(arr)
        if not self.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        (stream or get_current_stream())._transfer("uploads")
        self._host[...] = arr

    def _check_host_twin(self, host):
        if not isinstance(host, np.ndarray) or host.dtype != self.dtype:
            raise TypeError(f"expected a numpy.ndarray of {self.dtype}")
        if host.shape != self.shape:
            raise ValueError(f"Shape mismatch: {self.shape} and {host.shape}")

    def fill(self, value):
        if not isinstance(value, ndarray):
            value = np.asarray(value, self.dtype)[()]
        if value.shape:
            raise ValueError("non-scalar array cannot be used for fill")
        cupy._calls.write(cupy._kernels.assign, self, ..., value)

    def astype(self, dtype, order="K", casting=None, subok=None, copy=True):
        if casting is not None or subok is not None:
            raise TypeError("casting and subok are not supported yet")
        return cupy._calls.compute(cupy._kernels.astype, (self, dtype, order, copy), layout="K")

    def copy(self, order="C"):
        """A copy on the current device, whichever device this array is on."""
        host = self._host
        if self.device != Device() and order == "K" and not self.flags.forc:
            raise NotImplementedError("CuPy cannot copy non-contiguous array between devices.")
        copy = cupy._calls.allocate_like(host, order)
        target = copy._host
        addresses = self.data.ptr, copy.data.ptr
        get_current_stream()._submit(lambda: np.copyto(target, host), addresses)
        return copy

    def reshape(self, *shape, order="C"):
        return cupy.reshape(self, shape[0] if len(shape) == 1 else shape, order=order)

    def transpose(self, *axes):
        return self._view(self._host.transpose(*axes))

    def view(self, dtype=None):
        return self._view(self._host.view(dtype or self.dtype))

    def flatten(self, order="C"):
        return self.copy(order).ravel(order)

    def clip(self, min=None, max=None, out=None):
        return cupy.clip(self, min, max, out=out)

    def sort(self, axis=-1, kind=None):
        self[...] = cupy.sort(self, axis, kind=kind)

    T = property(transpose)
    mT = property(lambda self: self.swapaxes(-1, -2))
    real = property(lambda self: cupy.real(self), lambda self, x: cupy.copyto(self.real, x))
    imag = property(lambda self: cupy.imag(self), lambda self, x: cupy.copyto(self.imag, x))

    def __getitem__(self, index):
        return cupy._calls.getitem(self, index)

    def __setitem__(self, index, value):
        cupy._calls.scatter(cupy._kernels.assign, self, index, value)

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return (self[i] for i in range(len(self)))

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        with self.device:
            return self.copy()

    def __reduce__(self):
        return cupy.array, (self.get(),)

    def __array__(self, dtype=None, copy=None):
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. "
            "Please use `.get()` to construct a NumPy array explicitly."
        )

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if not hasattr(cupy, ufunc.__name__):
            return NotImplemented
        if ufunc.__name__.startswith(("less", "greater", "equal", "not_equal")):
            # NumPy turns the scalar on the left of a comparison into a 0-d array.
            inputs = [x[()] if isinstance(x, np.ndarray) else x for x in inputs]
        return getattr(getattr(cupy, ufunc.__name__), method)(*inputs, **kwargs)

    def __array_function__(self, func, kinds, args, kwargs):
        if func.__module__ != "numpy" or not hasattr(cupy, func.__name__):
            return NotImplemented
        return getattr(cupy, func.__name__)(*args, **kwargs)

    @property
    def __cuda_array_interface__(self):
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "stream": get_current_stream().ptr or 1,
            "version": 3,
            "strides": None if self.flags.c_contiguous else self.strides,
            "data": (self.data.ptr if self.size else 0, False),
        }

    def __dlpack_device__(self):
        return CUDA_DLPACK, self.device.id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if dl_device == (1, 0) and copy is not False:
            return self.get().__dlpack__(max_version=max_version)
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("only a copy to the CPU or a view on the same device is supported")
        return PyCapsule(self.view())


class PyCapsule:
    """Stands for a DLPack capsule. Only the double's from_dlpack opens it, and only once."""

    def __init__(self, array):
        self._array = array


class _Flags(types.SimpleNamespace):
    def __getitem__(self, name):
        return vars(self)[name.lower()]


def _define(names, make):
    for name in names.split():
        setattr(ndarray, name, make(name))


def _define_operator(name, function):
    def forward(self, other):
        if getattr(other, "__array_ufunc__", True) is None:
            return NotImplemented
        return getattr(cupy, function)(self, other)

    setattr(ndarray, f"__{name}__", forward)
    if name not in ("lt", "le", "gt", "ge", "eq", "ne"):
        setattr(ndarray, f"__r{name}__", lambda x, y: getattr(cupy, function)(y, x))
    if name not in ("lt", "le", "gt", "ge", "eq", "ne", "divmod"):
        setattr(ndarray, f"__i{name}__", lambda x, y: getattr(cupy, function)(x, y, out=x))


_define(
    "shape strides dtype ndim size itemsize nbytes",
    lambda name: property(operator.attrgetter(f"_host.{name}")),
)
_define(
    "item tolist tobytes __bool__ __int__ __float__ __complex__ __repr__ __str__ __format__",
    lambda name: lambda self, *args: getattr(self.get(), name)(*args),
)
_define(
    "all any argmax argmin argpartition argsort conj conjugate cumprod cumsum diagonal dot max "
    "mean min nonzero prod ptp put ravel repeat round searchsorted squeeze std sum swapaxes take "
    "trace var",
    lambda name: lambda *args, **kwargs: getattr(cupy, name)(*args, **kwargs),
)
_UNARY = {"__neg__": "negative", "__pos__": "positive", "__abs__": "abs", "__invert__": "invert"}
_define(" ".join(_UNARY), lambda name: lambda self: getattr(cupy, _UNARY[name])(self))
_BINARY = (
    "add:add sub:subtract mul:multiply truediv:divide floordiv:floor_divide mod:remainder "
    "divmod:divmod pow:power matmul:matmul and:bitwise_and or:bitwise_or xor:bitwise_xor "
    "lshift:left_shift rshift:right_shift lt:less le:less_equal gt:greater ge:greater_equal "
    "eq:equal ne:not_equal"
)
for _pair in _BINARY.split():
    _define_operator(*_pair.split(":"))
