"""The CuPy double is as strict as it claims. It is imported only in a subprocess."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

DOUBLES = Path(__file__).parents[1] / "doubles"
IMPORTS = """
import ctypes, cupy, cupyx, numpy as np
from cupy.double import Misuse, counts
from ml_dtypes import bfloat16
from pytest import raises
"""


def run(program, **switches):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CUPY_")}
    result = subprocess.run(
        [sys.executable, "-Werror", "-c", IMPORTS + textwrap.dedent(program)],
        env={**inherited, "PYTHONPATH": str(DOUBLES), **switches},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_arrays_stay_on_their_device_and_index_as_in_cupy():
    run("""
    x = cupy.arange(4.0)
    for leak in (np.asarray, lambda x: x + np.ones(4), lambda x: cupy.add(x, [1]),
                 lambda x: x.sum(where=True), lambda x: cupy.add(x, x, where=True),
                 lambda x: cupy.add.at(x.astype(bfloat16), x.astype(int), 1)):
        raises(TypeError, leak, x)
    raises(NotImplementedError, cupy.maximum.accumulate, x)
    assert not hasattr(cupy, "errstate") and not hasattr(x.flags, "writeable")
    with cupy.cuda.Device(1):
        raises(ValueError, cupy.exp, x)
        assert cupy.asarray(x).device.id == 1
    assert isinstance((np.float32(2) * x).sum(), cupy.ndarray) and counts.syncs == 0
    assert x[cupy.asarray([5, -6])].tolist() == [1, 2] and counts.syncs == 1
    x[cupy.asarray([0, 0])] = cupy.asarray([7.0, 8.0])
    assert x[0] == 7 and x[1:].base is x and x[1:].data.ptr == x.data.ptr + 8
    assert cupy.empty(2, np.int32).tolist() == [-1, -1]
    assert cupy.asarray([np.inf, -1]).astype(np.uint32).tolist() == [2**32 - 1, 0]
    assert cupy.ones(1000, bfloat16).sum().item() == 1000

    class Foreign:
        __cuda_array_interface__ = x[::-2].__cuda_array_interface__
    assert cupy.asarray(Foreign()).tolist() == [3, 1]
    assert cupy.from_dlpack(x).data.ptr == x.data.ptr

    cupy.get_default_memory_pool().set_limit(1 << 20)
    raises(cupy.cuda.memory.OutOfMemoryError, cupy.empty, 1 << 20)
    """)


def test_a_graph_defers_its_work_and_keeps_no_memory_alive():
    run("""
    stream, pool = cupy.cuda.Stream(non_blocking=True), cupy.cuda.MemoryPool()
    raises(RuntimeError, cupy.cuda.Stream.null.begin_capture)

    def capture(x, total):
        with stream:
            stream.begin_capture()
            total += (x * 2).sum()
            for forbidden in (x.get, x.nonzero, lambda: x @ x, lambda: cupy.asarray([1])):
                raises(RuntimeError, forbidden)
            return stream.end_capture()

    x, total = cupy.ones(3), cupy.zeros(())
    raises(Misuse, capture(x, total).launch)  # its temporaries went back to the default pool
    with cupy.cuda.using_allocator(pool.malloc):
        graph = capture(x, total)
    assert total == 0
    graph.launch()
    x.fill(2)
    graph.launch()
    assert total == 18 and counts.graph_launches == 2
    with cupy.cuda.using_allocator(pool.malloc):
        orphan = capture(cupy.ones(3), total)
    del x
    raises(Misuse, graph.launch)
    orphan.launch()
    del pool
    raises(Misuse, orphan.launch)
    """)


def test_raw_kernels_run_and_their_faults_show():
    run(r"""
    def kernel(body, parameters="float* x"):
        return cupy.RawKernel('''
            #include <cuda_fp16.h>
            #include <cuda_bf16.h>
            struct __align__(16) Four { float v[4]; };
            struct Words { long long x, y; };
            extern "C" __global__ void __launch_bounds__(128) k(%s) { int t = threadIdx.x; %s }
        ''' % (parameters, body), "k")

    x, y = cupy.arange(256, dtype="f"), cupy.empty(2, "f")
    row_sums = kernel('''
        __shared__ float partial[4];
        float sum = ((float*)a.x)[blockIdx.x * blockDim.x + t];
        for (int offset = 16; offset; offset /= 2) sum += __shfl_xor_sync(~0u, sum, offset);
        if (t % 32 == 0) partial[t / 32] = sum;
        __syncthreads();
        if (t == 0) ((float*)a.y)[blockIdx.x] = partial[0] + partial[1] + partial[2] + partial[3];
    ''', "const Words a")
    words = np.array([(x.data.ptr, y.data.ptr)], "i8,i8")

    for fault, body in [
        ("barrier", "if (t) __syncthreads();"),
        ("shuffle", "if (t) __shfl_xor_sync(~0u, t, 1);"),
        ("misaligned", "Four four = *(Four*)(x + 1); x[0] = four.v[0];"),
        ("past the end", "x[256] = 0;"),
    ]:
        raises(Misuse, kernel(body), (1,), (64,), (cupy.zeros_like(x),)).match(fault)
    raises(Misuse, row_sums, (0,), (128,), (words,))
    raises(Misuse, row_sums, (1,), (256,), (words,))
    raises(Misuse, kernel("", "float scale"), (1,), (1,), (1.0,))
    row_sums((2,), (128,), (words,))
    assert y.tolist() == [sum(range(128)), sum(range(128, 256))]
    row_sums((2,), (64,), (words,))  # half of the shared array is never written
    assert cupy.isnan(y).all()

    rounding = kernel('''
        t += blockIdx.x * 128;
        h[t] = __half2float(__float2half_rn(h[t]));
        b[t] = __bfloat162float(__float2bfloat16_rn(b[t]));
    ''', "float* h, float* b")
    values = (np.arange(1 << 20, dtype=np.uint32) << 12).view("f")
    h, b = cupy.asarray(values), cupy.asarray(values)
    rounding((values.size // 128,), (128,), (h, b))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(h.get(), values.astype("e").astype("f"))
        np.testing.assert_array_equal(b.get(), values.astype(bfloat16).astype("f"))
    """)


def test_cublas_is_column_major_and_checks_its_arguments():
    run("""
    from ctypes import byref, c_float, c_longlong, c_void_p
    from cuda.pathfinder import load_nvidia_dynamic_lib

    cublas, handle = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path), c_void_p()
    assert cublas.cublasCreate_v2(byref(handle)) == 0
    a, b = cupy.arange(24, dtype="f").reshape(2, 3, 4), cupy.arange(20, dtype="f").reshape(4, 5)
    c = cupy.empty((2, 3, 5), "f")

    def product(ldb=5, compute=68):
        return cublas.cublasGemmStridedBatchedEx(
            handle, 0, 0, 5, 3, 4, byref(c_float(1)),
            c_void_p(b.data.ptr), 0, ldb, c_longlong(0),
            c_void_p(a.data.ptr), 0, 4, c_longlong(12), byref(c_float(0)),
            c_void_p(c.data.ptr), 0, 5, c_longlong(15), 2, compute, -1)

    assert (product(ldb=4), product(ldb=6), product(compute=70)) == (7, 13, 15)
    stream = cupy.cuda.Stream(non_blocking=True)
    stream.begin_capture()
    assert product() == 13
    assert cublas.cublasSetStream_v2(handle, c_void_p(stream.ptr)) == product() == 0
    graph = stream.end_capture()
    assert cupy.isnan(c).all()
    graph.launch()
    np.testing.assert_array_equal(c.get(), a.get() @ b.get())
    """)


def test_switches(tmp_path):
    (tmp_path / "names.json").write_text('{"cupy": ["tanh"]}')
    run(
        """
        assert hasattr(cupy, "tanh") and not hasattr(cupy, "sinh")
        raises(cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.runtime.getDeviceCount)
        cupy.RawKernel("not C", "k")((1,), (1,), ())
        """,
        CUPY_NAMES=str(tmp_path / "names.json"),
        CUPY_DOUBLE_NO_DRIVER="1",
        CUPY_DOUBLE_SOURCES=str(tmp_path),
        CUPY_DOUBLE_SKIP_KERNELS="1",
    )
    assert [path.read_text() for path in tmp_path.glob("*.cu")] == ["not C"]
