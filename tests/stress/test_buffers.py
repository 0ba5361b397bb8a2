"""Bad input gives an error or the right result, and never reaches past a buffer."""

import faulthandler
import signal

import numpy as np
import pytest
from trials import fences, large

import paddle
from paddle import static
from paddle.devices.cpu.device import CPUDevice
from paddle.testing.running import run_eagerly, run_expanded, run_recorded

F, PLACE = paddle.nn.functional, paddle.CPUPlace()


def test_a_kernel_that_passes_a_fence_is_caught(in_child):
    def add(extra):
        faulthandler.disable()
        fences.pytest_configure()
        CPUDevice.empty = lambda _, shape, dtype: np.empty(shape[0] - extra, dtype)
        paddle.from_numpy(np.ones(50_003, "uint8")).square()

    assert [in_child(lambda n=n: add(n)) for n in (0, 1)] == [0, -signal.SIGSEGV]


def compiled(function, arrays, place):
    return paddle.jit.to_static(function, full_graph=True)(*map(paddle.to_tensor, arrays))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, index: x[index] + 1,
        lambda x, index: F.embedding(index, x),
        lambda x, index: paddle.take_along_axis(x, index[:, None], 1),
        lambda x, index: paddle.scatter(x, index, x, overwrite=False),
        lambda x, index: paddle.index_put(x, (index, index), x[0]),
        lambda x, index: F.cross_entropy(x, index),
    ],
)
@pytest.mark.parametrize("run", [run_eagerly, run_recorded, compiled])
def test_a_bad_index_raises(function, run):
    for bad in 200, -201, 1 << 32, (1 << 63) - 1, -1 << 63:
        with pytest.raises((IndexError, ValueError), match=str(bad)):
            run(function, [np.ones((200, 200), "float32"), np.array([0] * 199 + [bad])], PLACE)


def odd_arrays(plain):
    """The same values: read-only, unaligned, byte-swapped, in a record and reversed."""
    read_only = np.frombuffer(plain.tobytes(), plain.dtype).reshape(plain.shape)
    unaligned = fences.fenced(plain.nbytes + 1, False)[1:].view(plain.dtype).reshape(plain.shape)
    field = np.zeros(plain.shape, [("flag", "u1"), ("value", plain.dtype)])["value"]
    unaligned[:] = field[:] = plain
    swapped = plain.astype(plain.dtype.newbyteorder())
    return read_only, unaligned, swapped, field, plain[::-1].copy()[::-1]


def test_arrays_of_any_layout_give_the_same_results_and_read_only_ones_stay_so():
    def function(x):
        return (x @ x.T + x).sum(0)

    plain = np.arange(40_000, dtype="float32").reshape(200, 200) % 3
    expected, whole = function(plain).tolist(), paddle.jit.to_static(function, full_graph=True)
    with static.program_guard(program := static.Program()):
        y = function(static.data("x", [200, 200]))
    for array in odd_arrays(plain):
        assert static.Executor().run(program, {"x": array}, [y])[0].tolist() == expected
        for x in paddle.to_tensor(array), paddle.from_numpy(array):
            assert function(x).tolist() == whole(x).tolist() == expected
    read_only, unaligned, *_ = odd_arrays(plain)
    for share in paddle.from_numpy, paddle.from_dlpack:
        assert share(read_only).add_(share(unaligned)).tolist() == (2 * plain).tolist()
    assert (read_only == plain).all()


def test_what_changes_its_shape_between_runs_is_checked_again():
    weight, big = paddle.ones([4]), np.ones(100_000, "float32")
    function = paddle.jit.to_static(lambda x: x * weight, full_graph=True)
    with static.program_guard(program := static.Program(), startup := static.Program()):
        own = paddle.create_parameter([4], "float32")
        y = static.data("x", [None]) * weight * own
    executor, small = static.Executor(), big[:4]
    executor.run(startup), executor.run(program, {"x": small}, [y]), function(small)
    with pytest.raises(ValueError, match="100000"):
        executor.run(program, {"x": big}, [y])
    for variable in static.global_scope().find_var(own.name), weight:
        variable.get_tensor().set(big)
        with pytest.raises(ValueError, match="100000"):
            executor.run(program, {"x": small}, [y])
    with pytest.raises(ValueError, match="100000"):
        function(small)


def test_feeds_that_share_a_size_must_agree():
    with static.program_guard(program := static.Program()):
        x = static.data("x", [None, 64])
        total = ((a := x * 2) * (b := x + 1)).sum()
    program = static.normalize_program(program, [a, b], [total])

    def run(*rows):
        feed = {x.name: np.ones((n, 64), "float32") for x, n in zip((a, b), rows, strict=True)}
        return static.Executor().run(program, feed, [total])

    assert run(3, 3) == [192]
    with pytest.raises(ValueError, match="other feeds"):
        run(1, 90_000)


def test_offsets_past_32_bits():
    assert not large.wrong_results("gather", "gather rows", "max of rows")


def test_sizes_past_63_bits_are_refused():
    with pytest.raises(ValueError, match=r"under 2\*\*63"):
        run_expanded(lambda x: x.expand([1 << 40, 1 << 40]).sum(), [np.ones(1)], PLACE, True)
