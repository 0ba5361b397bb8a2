"""Machine code runs wherever the system maps it, and only on objects that it can read."""

import ctypes
import subprocess
import sys
import weakref

import numpy as np
import pytest

from paddle.devices.cpu import convention, jit

# Leaves the process with free pages that are 5 GiB apart, and takes every other gap above them.
# Linux gives a mapping the highest gap that fits, so two small ones then lie that far apart.
SCATTERED = """
import ctypes, mmap, sys, unittest.mock
import llvmlite.binding, numpy as np, paddle

with unittest.mock.patch("sys.platform", sys.argv[1]):
    import paddle.devices.cpu.jit
import paddle.devices.cpu.backend

libc, word = ctypes.CDLL(None), ctypes.c_ssize_t
libc.mmap.restype, libc.mmap.argtypes, libc.munmap.argtypes = word, [word] * 6, [word] * 2

def reserve(size):
    address = libc.mmap(0, size, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    assert address != -1
    return address

pages, distance = 64, 5 << 30
start = reserve(pages * distance)
for size in (mmap.PAGESIZE << n for n in reversed(range(20))):
    while (address := reserve(size)) > start:
        pass
    libc.munmap(address, size)
for page in range(1, pages):
    libc.munmap(start + page * distance, mmap.PAGESIZE)

x = np.linspace(-1e6, 1e6, 1 << 17, dtype="f")  # constants, and calls of the C library and the pool
for name in "sin", "tanh", "cos":
    got = getattr(paddle, name)(paddle.to_tensor(x))
    np.testing.assert_allclose(got, getattr(np, name)(x), atol=1e-6)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="relies on where Linux puts a mapping")
def test_kernels_run_where_free_pages_are_gigabytes_apart(tmp_path, monkeypatch):
    """The first two share code on disk. The last has the code model and the linker of Windows."""
    monkeypatch.setenv("TWINBLADE_CACHE_DIR", str(tmp_path))
    for platform in "linux", "linux", "win32":
        subprocess.run([sys.executable, "-c", SCATTERED, platform], check=True, timeout=120)
        assert len(list(tmp_path.glob("*/*"))) >= 3


def test_linkers_are_dropped_and_their_live_kernels_still_run(monkeypatch):
    monkeypatch.setenv("TWINBLADE_CACHE_DIR", "")
    source = "define double @kernel() {\n ret double %d.5\n}"
    linkers, create = [], jit.llvm.create_lljit_compiler

    def watched(**options):
        linkers.append(weakref.ref(linker := create(**options)))
        return linker

    monkeypatch.setattr(jit.llvm, "create_lljit_compiler", watched)
    kept = [jit.Kernel(source % n) for n in range(4 * jit._KERNELS_PER_LINKER)][::50]
    assert [linker() is None for linker in linkers] == [True, True, True, False]
    assert [ctypes.CFUNCTYPE(ctypes.c_double)(x.address)() for x in kept] == [0.5, 50.5, 100.5]


def test_dropped_code_is_freed_while_no_thread_can_fork(monkeypatch):
    source, locked = "define void @kernel() {\n ret void\n}", []
    kernel, dispose = jit.Kernel(source), jit.llvm.ResourceTracker._dispose
    monkeypatch.setattr(
        jit.llvm.ResourceTracker,
        "_dispose",
        lambda x: [locked.append(jit._lock.locked()), dispose(x)],
    )
    del kernel
    jit.Kernel(source)
    assert locked and all(locked)


@pytest.mark.parametrize("offset", ["_TUPLE_ITEMS", "_ARRAY_DATA"])
@pytest.mark.parametrize("shift", [-8, 8])
def test_objects_with_another_layout_are_refused(monkeypatch, offset, shift):
    convention.check_layouts()
    monkeypatch.setattr(convention, offset, getattr(convention, offset) + shift)
    with pytest.raises(RuntimeError, match=f"64-bit CPython.*NumPy {np.__version__}"):
        convention.check_layouts()


def test_layouts_are_checked_before_the_first_kernel_runs():
    code = """if True:
        import sys, paddle
        sys.implementation.name = "another"
        paddle.ones([512, 512]).tanh()
    """
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert child.returncode == 1 and "64-bit CPython" in child.stderr
