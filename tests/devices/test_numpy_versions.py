"""What NumPy 1.26 and NumPy 2 would do differently. `make test-numpy1` runs these on the former."""

import io
import itertools
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.devices.numpy_versions import IS_NUMPY_1, QUIET, result_type
from paddle.testing.running import run_eagerly, run_expanded

FORMULAS = [
    op
    for op in ops.TABLE.values()
    if op.is_built_in and op.elementwise and callable(op.kernel) and not op.attr_names
]


def test_numpy_stays_as_it_was_for_the_user():
    code = """
import numpy as np
def settings():
    return np.geterr(), (np.float32(1) * 0.5).dtype, np.get_printoptions(), hasattr(np, "vecdot")
before = settings()
import paddle
assert (paddle.ones([2]) / 0).isinf().all() and settings() == before
"""
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", code], check=True)


def test_kernels_are_quiet_in_their_own_thread_and_until_they_end():
    def elsewhere():
        (thread := threading.Thread(target=lambda: seen.append(np.geterr()["divide"]))).start()
        thread.join()
        seen.append(np.geterr()["divide"])
        raise KeyError

    seen = []
    with np.errstate(divide="raise"):
        with pytest.raises(KeyError):
            QUIET.copy().run(elsewhere)
        assert [*seen, np.geterr()["divide"]] == ["warn", "ignore", "raise"]


@pytest.mark.parametrize(
    ("operands", "expected"),
    [
        ((np.dtype("f4"), 1e300), "f4"),
        ((np.dtype("f4"), 100_000), "f4"),
        ((np.dtype("f4"), np.float64(1)), "f8"),
        ((np.dtype("i4"), 1), "i4"),
        ((np.dtype("u8"), -1), "u8"),
        ((np.dtype("i1"), np.int32(1)), "i4"),
        ((np.dtype("i1"), 0.5), "f8"),
        ((np.dtype(bool), 1), "i8"),
        ((np.dtype(bool), True), bool),
        ((1, 0.5), "f8"),
    ],
)
def test_python_numbers_are_weak(operands, expected):
    assert result_type(*operands) == expected


@pytest.mark.parametrize("number", [100_000, 2**40 + 1, 1e39, float(np.finfo("f4").min)])
def test_a_large_number_takes_the_dtype_of_its_tensor(number):
    x = paddle.to_tensor([0.1, 0.3])
    with np.errstate(over="ignore"):
        expected = x.numpy() * np.full(2, number).astype("f4")
    np.testing.assert_array_equal((x * number).numpy(), expected, strict=True)


@pytest.mark.parametrize("op", FORMULAS, ids=lambda op: op.name)
def test_a_scalar_gives_the_bits_that_a_vector_does(op):
    values = [0.1, 0.7, 0.3][: len(op.operand_names)]
    for dtype in {dtypes.float32, dtypes.uint8, dtypes.uint64} & set(op.dtypes or dtypes.FLOAT):
        kinds = [(op.own_dtypes(n) or [dtype])[0] for n in range(len(values))]
        arrays = [
            np.array([x if kind.is_inexact else 300 * x], kind.numpy)
            for x, kind in zip(values, kinds, strict=True)
        ]
        (vector,) = run_eagerly(op, arrays, paddle.CPUPlace())
        for has_axis in itertools.product([False, True], repeat=len(arrays)):
            some = [x if keep else x.reshape(()) for x, keep in zip(arrays, has_axis, strict=True)]
            (got,) = run_eagerly(op, some, paddle.CPUPlace())
            assert (got.ndim, got.tobytes()) == (any(has_axis), vector.tobytes())


@pytest.mark.parametrize("native", [False, True])
def test_random_bits_of_scalars(native):
    def bits(key, position):
        return ops.random_bits(key, position, bits=63)

    (got,) = run_expanded(bits, [np.array(0), np.array(0)], paddle.CPUPlace(), native)
    assert got == 0xE220A8397B1DCDAF >> 1  # the first output of SplitMix64 from a seed of 0


def test_dlpack_shares_memory_both_ways():
    array = np.zeros(3, "f4")
    paddle.from_dlpack(array, copy=False).add_(paddle.ones([3]))
    assert array.tolist() == [1] * 3
    array.flags.writeable = False
    paddle.from_dlpack(array).add_(paddle.ones([3]))
    assert array.tolist() == [1] * 3
    with pytest.raises(BufferError, match="copy=False"):
        paddle.from_dlpack(array, copy=False)
    for dtype, copy in itertools.product(["bool", "bfloat16", "complex64"], [None, True]):
        x = paddle.ones([2], dtype)
        paddle.from_dlpack(x.__dlpack__(max_version=(1, 0), dl_device=(1, 0), copy=copy)).zero_()
        assert x.tolist() == [bool(copy)] * 2


@pytest.mark.parametrize("home", [b"numpy.core.", b"numpy._core."])
def test_arrays_load_whichever_numpy_pickled_them(home):
    data = pickle.dumps([np.arange(3.0), np.float32(2), np.array([None])], 2)
    data = data.replace(b"numpy.core." if IS_NUMPY_1 else b"numpy._core.", home)
    allowed = [np.dtype, np.ndarray]
    array, scalar, objects = paddle.load(io.BytesIO(data), return_numpy=True, allow=allowed)
    assert (array.tolist(), scalar, objects.tolist()) == ([0, 1, 2], 2, [None])


def test_to_static_records_past_numpys_own_python():
    @paddle.jit.to_static
    def scaled(x):
        return x * float(np.prod(np.pad(np.linspace(2, 3, 2), 1, constant_values=1)))

    assert scaled(paddle.ones([2])).tolist() == [6, 6]
    assert "multiply" in str(scaled.main_program)


def test_an_overlap_that_equals_the_threshold_suppresses_nothing():
    boxes = paddle.to_tensor([[0.0, 0, 10, 1], [0, 0, 3, 1]])
    assert paddle.vision.ops.nms(boxes, 0.3).tolist() == [0, 1]
