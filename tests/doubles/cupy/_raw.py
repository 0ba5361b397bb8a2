"""RawKernel: CUDA C compiled by g++ and run on the host."""

import ctypes
import functools
import itertools
import os
import re
import tempfile
from pathlib import Path

import numpy as np

from . import _shim
from ._array import ndarray
from .cuda import MemoryPointer, driver, get_current_stream, memory
from .double import Misuse, build_library, digest

_FLAGS = (
    "-O0 -w -ffp-contract=off -fwrapv -fno-strict-aliasing -fno-exceptions -fno-gnu-unique "
    "-fvisibility=hidden -fsanitize=alignment,null,bounds,integer-divide-by-zero "
    "-nostdinc -nostdlib -lm -lc -lgcc"
)


class CompileException(Exception):
    pass


@functools.cache
def _scheduler():
    path = build_library(_shim.SCHEDULER, "-O1", "-fcf-protection=none")
    return ctypes.CDLL(path, ctypes.RTLD_GLOBAL)


@functools.cache
def _load(code, name, defines):
    """A kernel's launcher, and the kind and size of each parameter."""
    _scheduler()
    headers = ""
    for header, text in _shim.HEADERS.items():
        code, included = re.subn(rf'#include\s*[<"]{header}[>"]', "", code)
        headers += text if included else ""
    source = f'{_shim.PRELUDE}{headers}#line 1 "{name}.cu"\n{code}\n{_shim.LAUNCHER}'
    try:
        path = build_library(source, f"-DDOUBLE_KERNEL={name}", *defines, *_FLAGS.split())
    except SyntaxError as error:
        raise CompileException(f"{error}\n{code}") from None
    library = ctypes.PyDLL(path)  # keeps the GIL, as the scheduler runs one grid at a time
    library.double_signature.restype = ctypes.POINTER(ctypes.c_int)
    launch = library.double_launch
    launch.argtypes = ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_bool
    launch.restype = ctypes.c_char_p
    words = itertools.takewhile(bool, library.double_signature())
    return launch, [(chr(word & 255), word >> 8) for word in words]


def _argument(value):
    """The kind and bytes of an argument as CuPy passes it."""
    if value is None or isinstance(value, ndarray | MemoryPointer):
        pointer = value.data if isinstance(value, ndarray) else value
        return "p", np.uint64(pointer.ptr if pointer else 0).tobytes()
    if not isinstance(value, np.ndarray | np.generic | int | float | complex):
        raise TypeError(f"Unsupported type {type(value)}")
    if np.size(value) != 1:
        raise TypeError("Only numpy.ndarrays of size one can be passed by value.")
    value = np.asarray(value)
    kind = "i" if value.dtype.kind in "iub" else "f" if value.dtype.char in "fd" else "V"
    return kind, value.tobytes()


def _only_x(sizes, what, limit):
    if not isinstance(sizes, tuple):
        raise TypeError(f"Argument '{what}' has incorrect type (expected tuple)")
    if any(size != 1 for size in sizes[1:]):
        raise NotImplementedError(f"the test double runs only a 1-D {what}")
    if not 1 <= sizes[0] <= limit:
        raise Misuse(f"a {what} of {sizes[0]}: expected 1 to {limit}")
    return sizes[0]


class RawKernel:
    def __init__(self, code, name, options=(), backend="nvrtc"):
        if not isinstance(options, tuple):
            raise TypeError("Argument 'options' has incorrect type (expected tuple)")
        self.code, self.name, self.options = code, name, options
        self._fibers = "__syncthreads" in code or "__shfl" in code
        bound = re.search(rf"__launch_bounds__\((\d+)[^)]*\)\s*(?:void\s+)?{name}\b", code)
        self._most_threads = min(int(bound[1]), 1024) if bound else 1024
        if folder := os.environ.get("CUPY_DOUBLE_SOURCES"):
            os.makedirs(folder, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
                file.write(code)
            os.replace(file.name, Path(folder, f"{digest(code)}.cu"))

    def compile(self):
        self._compiled()

    @property
    def kernel(self):
        return driver.Function(self)

    def _launch_from(self, grid, block, parameters, shared_mem, stream):
        """As the driver does, read each argument at the size that the kernel declares."""
        sizes = [size for _, size in (self._compiled() or (None, []))[1]]
        addresses = (ctypes.c_void_p * len(sizes)).from_address(parameters)
        args = [np.void(ctypes.string_at(*pair)) for pair in zip(addresses, sizes, strict=True)]
        self(grid, block, args, shared_mem=shared_mem, stream=stream)

    def _compiled(self):
        if os.environ.get("CUPY_DOUBLE_SKIP_KERNELS") == "1":
            return None
        if not re.search(r'extern\s+"C"', self.code):
            raise Misuse(f'{self.name} is not extern "C", so CUDA would not find it by name')
        return _load(self.code, self.name, tuple(o for o in self.options if o.startswith("-D")))

    def __call__(self, grid, block, args, *, shared_mem=0, stream=None):
        grid, block = _only_x(grid, "grid", 2**31 - 1), _only_x(block, "block", self._most_threads)
        if shared_mem:
            raise NotImplementedError("the test double has no dynamic shared memory")
        name, fibers, values = self.name, self._fibers, [_argument(value) for value in args]
        if sum(len(data) for _, data in values) > 4096:
            raise Misuse(f"{name} has more than 4096 bytes of arguments")
        if compiled := self._compiled():
            _check_arguments(name, values, compiled[1])
        # Any 64-bit word that falls inside an allocation is taken for an address.
        words = b"".join(data for _, data in values if len(data) % 8 == 0)
        addresses = np.frombuffer(words, np.uint64).tolist()
        blocks = memory._blocks_at(addresses)
        for allocation in blocks:
            allocation.check_usable(name)

        stream = stream or get_current_stream()
        # By the time a graph runs, a block may have been handed out again with another size.
        guarded = () if stream.is_capturing() else blocks

        def work():
            if compiled is None:
                return
            pointers = (ctypes.c_char_p * len(values))(*(data for _, data in values))
            if failure := compiled[0](pointers, grid, block, fibers):
                raise Misuse(f"{name}: {failure.decode()}")
            for allocation in guarded:
                allocation.check_guard(name)

        stream._submit(work, addresses, ["kernels", "raw_kernels"])


def _check_arguments(name, values, parameters):
    """CuPy checks nothing here, and the kernel would read garbage."""
    given = [(kind, len(data)) for kind, data in values]
    if len(given) != len(parameters) or any(
        size != expected_size or (kind != expected and "f" in (kind, expected))
        for (kind, size), (expected, expected_size) in zip(given, parameters, strict=True)
    ):
        raise Misuse(f"{name} takes (kind, bytes) {parameters} but was given {given}")
