"""Launches a kernel by its address, with a pointer to each argument."""

import weakref

from ..double import Misuse
from . import runtime, stream

_functions = weakref.WeakValueDictionary()


class Function:
    """A kernel as loaded on the current device."""

    def __init__(self, kernel):
        self.ptr, self._kernel, self._device = id(self), kernel, runtime.getDevice()
        _functions[self.ptr] = self


def launchKernel(function, gx, gy, gz, bx, by, bz, shared, queue, parameters, extra):
    if function not in _functions or _functions[function]._device != runtime.getDevice():
        raise Misuse("the kernel is not loaded on the current device")
    if extra:
        raise NotImplementedError("the test double takes no packed arguments")
    launch = _functions[function]._kernel._launch_from
    launch((gx, gy, gz), (bx, by, bz), parameters, shared, stream._streams[queue])
