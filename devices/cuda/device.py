"""A GPU as a device, and the page-locked host memory that feeds it."""

import importlib
import weakref
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType, ModuleType
from typing import Any

import cupy
import cupyx
import numpy as np

from ..backend import Backend
from ..cpu.device import CPUDevice
from ..device import QUIET, Array, Device
from ..target import Tuning
from . import cublas, cudnn, faults, graphs, memory, streams
from .backend import CUDABackend
from .fourier import Fourier
from .scatter import scatter


class _LinearAlgebra(ModuleType):
    """CuPy's solvers report a singular matrix only if asked, since finding out waits for them."""

    def __getattr__(self, name: str) -> Any:
        routine = getattr(cupy.linalg, name)
        if name in ("inv", "solve", "cholesky"):
            return cupyx.errstate(linalg="raise")(routine)
        return routine


def _logical(name: str) -> Any:
    """CuPy's own takes no complex numbers."""

    def function(*arrays: Array) -> Array:
        return getattr(cupy, name)(*(x != 0 if x.dtype.kind == "c" else x for x in arrays))

    return staticmethod(function)


class _ArrayModule(ModuleType):
    """CuPy, with the names that `paddle.devices.portable` looks for, and solvers that raise."""

    linalg, fft = _LinearAlgebra("cupy.linalg"), Fourier("cupy.fft")
    logical_and, logical_or = _logical("logical_and"), _logical("logical_or")
    logical_xor, logical_not = _logical("logical_xor"), _logical("logical_not")
    refuse, refuse_outside = staticmethod(faults.refuse), staticmethod(faults.refuse_outside)
    raise_pending = staticmethod(faults.raise_unread)

    def __getattr__(self, name: str) -> Any:
        is_special = name == "special"  # slow to import
        value = (
            importlib.import_module("cupyx.scipy.special") if is_special else getattr(cupy, name)
        )
        setattr(self, name, value)
        return value


def _download(array: Array, **options: Any) -> np.ndarray:
    """When CuPy makes an array dense for this itself, it forgets which stream is current."""
    is_strided = isinstance(array, cupy.ndarray) and not array.flags.c_contiguous
    return cupy.asnumpy(array.copy() if is_strided else array, **options)


_BACKEND = CUDABackend()


class CUDADevice(Device):
    xp = _ArrayModule("cupy")
    overrides = MappingProxyType({"scatter": scatter})
    streams = streams
    # A generated kernel costs no more to launch than one of CuPy's.
    tuning = Tuning(least_compiled=1, split_k_results=1 << 21, frozen_bytes=0)
    fault_flag = staticmethod(faults.flag)

    @classmethod
    def count(cls) -> int:
        return cupy.cuda.runtime.getDeviceCount()

    @staticmethod
    def load_libraries() -> None:
        """Raise RuntimeError without the CUDA toolkit. A driver alone is enough to count GPUs."""
        cupy.cuda.nvrtc.getVersion()
        cublas.library()

    def backend(self) -> Backend:
        return _BACKEND

    def override(
        self, op: str, specs: Sequence[Any], attrs: Mapping[str, Any]
    ) -> Callable[..., Array] | None:
        if planner := cudnn.planner(op, attrs):
            return self.run(cudnn.kernel_for, planner, op, specs, attrs)
        return super().override(op, specs, attrs)

    def context(self) -> Any:
        return self

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """CuPy works on the calling thread's current device, whichever its arrays are on."""
        try:
            with cupy.cuda.Device(self.index):
                return QUIET.copy().run(function, *arguments)
        except cupy.cuda.memory.OutOfMemoryError as error:
            message = (
                f"(ResourceExhausted) gpu:{self.index} is out of memory. {error} Use a smaller "
                "batch, delete tensors, or call paddle.device.cuda.empty_cache()"
            )
        # Raised out here, so that no traceback keeps the failed call's arrays alive.
        raise MemoryError(message)

    def scalar(self, value: Any, dtype: np.dtype) -> Array:
        if isinstance(value, cupy.ndarray):
            return value.astype(dtype)
        return cupy.full((), np.asarray(value).astype(dtype)[()], dtype)  # a kernel, and no copy

    def from_host(self, array: np.ndarray) -> Array:
        """CuPy stages values at once unless they are pinned, so only that copy is waited for."""
        is_pinned = cupy.cuda.pinned_memory.is_memory_pinned
        return self.run(lambda: self._upload(array, is_pinned(array.ctypes.data)))

    def _upload(self, array: Any, blocking: bool) -> Array:
        result = cupy.asarray(array, order="C", blocking=blocking)
        memory.sample()
        return result

    def to_host(self, array: Array) -> np.ndarray:
        result = self.run(_download, array)
        self.run(faults.raise_pending)
        return result

    def receive(self, array: Array, source: Device, blocking: bool) -> Array:
        if not isinstance(source, CUDADevice):
            return self.run(self._upload, source.to_host(array), blocking)
        if source is self:
            result = self.run(array.copy)
        else:
            dense = source.run(cupy.ascontiguousarray, array).reshape(array.shape)
            source.synchronize()  # its stream is not this device's
            result = self.run(dense.copy)
            # Until the copy is done, the source must neither change that memory nor reuse it.
            self.run(lambda: streams.current().synchronize())
        self.run(memory.sample)
        return result

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        return memory.empty(shape, dtype)

    def memory_use(self, kind: str, reset: bool = False) -> tuple[int, int]:
        """The bytes "allocated" or "reserved" now, and at their peak."""
        which = ("allocated", "reserved").index(kind)
        now, peaks = self.run(memory.sample)[which], memory.peaks[self.index]
        if reset:
            peaks[which] = now
        return now, peaks[which]

    def properties(self) -> tuple[Any, ...]:
        found = cupy.cuda.runtime.getDeviceProperties(self.index)
        numbers = ("major", "minor", "totalGlobalMem", "multiProcessorCount")
        return found["name"].decode(), *(found[name] for name in numbers)

    def synchronize(self) -> None:
        cupy.cuda.Device(self.index).synchronize()
        self.run(faults.raise_pending)

    def raise_pending(self, array: Array) -> None:
        self.run(faults.raise_unread)

    def empty_cache(self) -> None:
        graphs.drop_all()
        self.run(lambda: cupy.get_default_memory_pool().free_all_blocks())


class PinnedDevice(CPUDevice):
    """Tensors are kept here only to be copied: an op on one runs on the GPU."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        #: For the `id` of each copy that was not waited for: its GPU, and that one's note then.
        self._notes: dict[int, tuple[Device, np.ndarray]] = {}

    def raise_pending(self, array: Array) -> None:
        found = self._notes.get(id(array)) or self._notes.get(id(array.base))
        if found and found[1][0]:
            source, note = found
            source.synchronize()  # which raises, unless something has since
            raise faults.error_of(note)

    def to_host(self, array: Array) -> np.ndarray:
        self.raise_pending(array)
        return array

    def from_host(self, array: np.ndarray) -> Array:
        pinned = cupyx.empty_pinned(array.shape, array.dtype)
        pinned[...] = array
        return pinned

    def receive(self, array: Array, source: Device, blocking: bool) -> Array:
        if blocking or not isinstance(source, CUDADevice):
            return self.from_host(source.to_host(array))
        pinned = cupyx.empty_pinned(array.shape, array.dtype)
        self._notes[id(pinned)] = source, source.run(faults.copy_note)  # it arrives first
        source.run(lambda: _download(array, out=pinned, blocking=False))
        # CuPy would hand the memory out again as soon as it is dropped, with the copy under way.
        done = source.run(lambda: streams.current().record())
        weakref.finalize(pinned, self._release, id(pinned), done).atexit = False
        return pinned

    def _release(self, key: int, done: Any) -> None:
        done.synchronize()
        del self._notes[key]
