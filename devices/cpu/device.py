"""The CPU as a device."""

import functools
from types import MappingProxyType

from ..backend import Backend
from ..device import Device
from . import blas, memory, small


@functools.cache
def _backend() -> Backend:
    from .backend import CPUBackend  # loads LLVM

    return CPUBackend()


class CPUDevice(Device):
    overrides = MappingProxyType({"batched_matmul": blas.matmul})
    small_kernels = MappingProxyType({"batched_matmul": small.matmul, "sum": small.total})
    empty = staticmethod(memory.empty)

    def backend(self) -> Backend:
        return _backend()

    def empty_cache(self) -> None:
        memory.empty_cache()
