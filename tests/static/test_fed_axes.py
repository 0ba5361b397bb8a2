"""An axis or a size may be in a tensor that only a run can read."""

import numpy as np
import pytest

import paddle
from paddle import static

X = np.random.default_rng(0).standard_normal((2, 3, 4)).astype("float32")


def as_program(function, count):
    with static.program_guard(program := static.Program()):
        x, axis = static.data("x", X.shape), static.data("axis", [count], "int64")
        x.stop_gradient = False
        y = function(x, axis)
        fetches = [y] if y.stop_gradient else [y, *static.gradients([(y * y).sum()], [x])]
    return lambda *axes: static.Executor().run(program, {"x": X, "axis": np.int64(axes)}, fetches)


@pytest.mark.parametrize(
    "function",
    [
        paddle.argmax,
        paddle.cumsum,
        paddle.flip,
        paddle.unsqueeze,
        lambda x, axis: paddle.argmin(x, dim=axis, keepdim=True),
        lambda x, axis: x.sum(axis),
        lambda x, axis: x.max(axis=[axis]),
        lambda x, axis: paddle.concat([x, x * 2], axis),
        lambda x, axis: paddle.split(paddle.tile(x, [1, 2, 1]), 2, axis)[1],
        lambda x, axis: paddle.gather(x, paddle.to_tensor([1, 0]), axis),
    ],
)
def test_each_axis_gives_what_eager_mode_gives(function):
    run = as_program(function, 1)
    for axis in 0, 1, -1:
        x = paddle.to_tensor(X, stop_gradient=False)
        y = function(x, paddle.to_tensor([axis]))
        expected = [y] if y.stop_gradient else [y, *paddle.grad((y * y).sum(), x)]
        for got, values in zip(run(axis), expected, strict=True):
            np.testing.assert_allclose(got, values, rtol=1e-5, atol=1e-5, strict=True)


def test_an_axis_to_squeeze_has_to_have_size_one():
    run = as_program(lambda x, axis: x[:1, :, :1].squeeze(axis), 1)
    assert [run(axis)[0].shape for axis in (0, -1)] == [(3, 1), (1, 3)]
    with pytest.raises(ValueError, match="size is not 1"):
        run(1)


def test_several_axes_and_wrong_ones():
    run = as_program(paddle.mean, 2)
    np.testing.assert_allclose(run(-1, 0)[0], X.mean((0, 2)), rtol=1e-5)
    with pytest.raises(ValueError, match="each axis once"):
        run(1, -2)
    with pytest.raises((ValueError, IndexError), match="axis"):
        run(0, 3)


def test_compiled_code_reads_sizes_and_axes_from_its_arguments_at_each_call():
    @paddle.jit.to_static(full_graph=True)
    def folded(x, rows, axis):
        return x.reshape([0, rows, -1]).sum(axis) + x[axis, 0, :rows].sum()

    for rows, axis in (2, 1), (4, 0):
        got = folded(*map(paddle.to_tensor, (X, rows, axis)))
        expected = X.reshape(2, rows, -1).sum(axis) + X[axis, 0, :rows].sum()
        np.testing.assert_allclose(got, expected, rtol=1e-5)
    assert folded.get_traced_count() == 1
