"""The float8 types, which can be cast, moved and stored."""

import ml_dtypes
import numpy as np
import pytest

import paddle

TYPES = "float8_e4m3fn", "float8_e5m2"
GIVEN = [0.3, -1.06, 1.0625, 1.1875, 464, 500, 1e5, 1e-3, -np.inf]
#: What PaddlePaddle 3.3.1 makes of them.
ROUNDED = {
    "float8_e4m3fn": [0.3125, -1, 1, 1.25, 448, 448, 448, 2**-9, -448],
    "float8_e5m2": [0.3125, -1, 1, 1.25, 448, 512, 57344, 2**-10, -57344],
}


@pytest.mark.parametrize("dtype", TYPES)
def test_every_way_of_making_one_rounds_to_even_and_saturates(dtype):
    written = paddle.zeros([len(GIVEN)], dtype)
    for n, number in enumerate(GIVEN):
        written[n] = number
    filled = paddle.concat([paddle.full([1], number, dtype) for number in GIVEN])
    for x in paddle.to_tensor(GIVEN).astype(dtype), paddle.to_tensor(GIVEN, dtype), written, filled:
        assert x.dtype is getattr(paddle, dtype) and x.numpy().dtype == getattr(ml_dtypes, dtype)
        assert x.astype("float32").tolist() == ROUNDED[dtype]
    assert paddle.to_tensor(np.nan).astype(dtype).isnan()


def test_bits_limits_and_text():
    x = paddle.to_tensor([0.3, -1.06]).astype(paddle.float8_e4m3fn)
    assert x.view("uint8").tolist() == [42, 184] and x.element_size() == 1
    assert x.view("uint8").view(x.dtype).tolist() == [0.3125, -1]
    assert "dtype=float8_e4m3fn" in repr(x) and "0.31250000" in repr(x)
    assert [paddle.finfo(dtype).max for dtype in TYPES] == [448, 57344]


@pytest.mark.parametrize("function", [lambda x: x + x, lambda x: 2 * x, paddle.sum, paddle.exp])
def test_arithmetic_is_refused(function):
    with pytest.raises(TypeError, match="float8_e5m2"):
        function(paddle.ones([2], "float8_e5m2"))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("rows", [3, 300])
def test_compiled_code_and_gradients_round_as_eager_code_does(dtype, rows):
    def function(x):
        narrow = (x * 2).astype(dtype)
        moved = paddle.concat([narrow.t()[1:], paddle.ones([1, rows], dtype)]).flatten()
        return moved.astype("float32") * 0.3

    data = np.random.default_rng(0).normal(size=(rows, 200)).astype("float32")
    narrow = (data * 2).astype(getattr(ml_dtypes, dtype)).astype("float32")
    expected = np.concatenate([narrow.T[1:], np.ones((1, rows), "float32")]).ravel() * 0.3
    for run in function, paddle.jit.to_static(function, full_graph=True):
        x = paddle.to_tensor(data, stop_gradient=False)
        (out := run(x)).sum().backward()
        np.testing.assert_allclose(out.numpy(), expected, rtol=1e-6)
        assert x.grad[0, :2].tolist() == [0, 0.625]
    with paddle.static.program_guard(program := paddle.static.Program()):
        out = function(paddle.static.data("x", [rows, 200]))
    (found,) = paddle.static.Executor().run(program, {"x": data}, [out])
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_parameter_takes_the_bits_that_a_checkpoint_holds():
    layer = paddle.nn.Layer()
    layer.weight = layer.create_parameter([2], dtype="float8_e4m3fn", is_bias=True)
    layer.set_state_dict({"weight": np.array([42, -72], "int8")})
    assert layer.weight.tolist() == [0.3125, -1]
