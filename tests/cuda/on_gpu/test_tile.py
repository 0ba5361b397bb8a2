"""One program with every portable statement of the tile IR, through both printers."""

import unittest

import numpy as np

import paddle
from paddle.devices.cpu import pool
from paddle.devices.cpu.convention import CPUKernel
from paddle.devices.tile import xp
from paddle.devices.tile.builder import Accumulator

SINGLE = np.dtype(np.float32)
X, RESULTS = np.arange(1, 41, dtype=SINGLE) % 7, 42


def write(fn):
    """Its arguments are a count, and the addresses of X and of the results."""
    count, x, out = fn.next_scalar(), fn.next_pointer(SINGLE), fn.next_pointer(SINGLE)
    x.prefetch()
    sums = Accumulator(fn.full(0, SINGLE, 4), 2, 1)
    with fn.loop(0, count) as k:
        sums.dot([x[k], x[count + k]], [(x + k * 4).load(4)], SINGLE)
    for n, (row,) in enumerate(sums.get()):
        (out + 4 * n).store(row)
    for column, mask in fn.vectors(count + 2, 4):
        (out + 8 + column).store((x + column * 2).load(4, mask, 2), mask)
    numbers, first = fn.lane_numbers(4), x.load(4)
    (out + 16).store(x.gather(numbers * numbers, first > 1), step=2)
    (out + 24).store(fn.shuffle(first, -first, [7, 0, 5, 2]), first != 3)
    out[28], out[29] = fn.across(xp.maximum, first), fn.any(first > 3).astype(SINGLE)
    power, kept = fn.variable(fn.constant(1)), fn.local(SINGLE, 4)
    with fn.repeat() as while_:
        while_(power.get() < count * 9)
        power.set(power.get() * 3)
    with fn.when(power.get() > 50):
        out[30], out[31] = fn.divmod(power.get(), 7)
    kept.store(first * 2)
    (fn.pointer(out.address() + 4 * 32, SINGLE)).store(kept.load(4, first < 3))


def expected(count=5):
    out, first = np.full(RESULTS, -9, SINGLE), X[:4]
    out[:8] = (X[: 2 * count].reshape(2, -1) @ X[: 4 * count].reshape(-1, 4)).ravel()
    out[8 : 10 + count] = X[::2][: count + 2]
    out[16:24:2] = np.where(first > 1, X[[0, 1, 4, 9]], 0)
    out[24:36] = -4, 1, -9, 3, 4, 1, 11, 4, 2, 4, 0, 0
    return out


class Printers(unittest.TestCase):
    def test_llvm(self):
        write(fn := CPUKernel())
        kernel, out = fn.compile(), np.full(RESULTS, -9, SINGLE)
        table = pool.table([pool.Job(kernel.address, 0, 1, 1, [5, 0, 0, 1, 0])])
        pool.run(1, 0, table, (X, out), table)
        np.testing.assert_array_equal(out, expected())
        self.assertRegex(str(fn), r"= for 0, v\d+, 1\n  v\d+: place = offset")

    @unittest.skipUnless(paddle.device.cuda.is_available(), "needs a GPU")
    def test_cuda(self):
        import cupy

        from paddle.devices.cuda.builder import CUDAKernel
        from paddle.devices.cuda.kernels import run_once

        write(fn := CUDAKernel(1))
        x, out = cupy.asarray(X), cupy.full(RESULTS, -9, SINGLE)
        run_once(fn.source("program"), "program", 1, 1, [5, x.data.ptr, out.data.ptr])
        np.testing.assert_array_equal(out.get(), expected())
