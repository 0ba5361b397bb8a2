"""Weights in int8 and int4."""

import zlib

import numpy as np
import pytest

import paddle
from paddle.nn.quant import weight_dequantize, weight_only_linear, weight_quantize
from paddle.static import InputSpec

#: The CRC-32 of what PaddlePaddle stores, by dtype and bits, for group sizes of -1, 64 and 128.
STORED = {
    ("float16", 8): (3311643314, 2309007471, 3320010582),
    ("float16", 4): (77869510, 200969496, 2920757146),
    ("bfloat16", 8): (3311643314, 3721039056, 852685712),
    ("bfloat16", 4): (812342471, 3567173104, 118384911),
}


@pytest.mark.parametrize(("dtype", "bits"), STORED)
def test_the_bytes_are_paddles(dtype, bits, pattern):
    x = pattern(192, 32)
    x[:, 3] = 0
    for group_size, expected in zip((-1, 64, 128), STORED[dtype, bits], strict=True):
        weight, scale = weight_quantize(
            paddle.to_tensor(x, dtype), f"weight_only_int{bits}", 80, group_size
        )
        assert weight.shape == [4 * bits, 192] and scale.dtype == getattr(paddle, dtype)
        stored = weight.numpy().tobytes() + scale.astype("float32").numpy().tobytes()
        assert zlib.crc32(stored) == expected


@pytest.mark.parametrize("group_size", [-1, 64, 128])
@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_a_linear_map_uses_the_nearest_levels(kind, group_size):
    algo, bias = f"weight_only_{kind}", paddle.randn([12])
    original = paddle.randn([320, 12]) * paddle.linspace(0.1, 3, 320)[:, None]
    weight, scale = weight_quantize(original, algo, group_size=group_size)
    restored = weight_dequantize(weight, scale, algo, group_size=group_size)
    steps = scale if group_size < 0 else scale.repeat_interleave(group_size, 0)[:320]
    assert ((restored - original).abs() <= steps * 0.5001).all()

    def linear(x):
        return weight_only_linear(x, weight, bias, scale, kind, group_size=group_size)

    compiled = paddle.jit.to_static(linear, full_graph=True)
    for shape in [320], [2, 3, 320], [4, 5, 320], [0, 320]:
        x = paddle.randn(shape)
        for function in linear, compiled:
            np.testing.assert_allclose(function(x), x @ restored + bias, atol=2e-4)


def test_halves_stay_halves_and_the_input_has_a_gradient():
    weight, scale = weight_quantize(paddle.randn([64, 4]))
    x = paddle.randn([3, 64]).astype("bfloat16")
    x.stop_gradient = False
    y = weight_only_linear(x, weight, weight_scale=scale)
    assert y.dtype == paddle.bfloat16
    expected = weight_dequantize(weight, scale).sum(1).expand([3, 64])
    np.testing.assert_allclose(paddle.grad(y.sum(), x)[0].astype("float32"), expected, rtol=0.01)


def test_a_saved_model_takes_any_batch(tmp_path):
    weight, scale = weight_quantize(paddle.randn([192, 8]), "weight_only_int4", group_size=128)

    def linear(x):
        return weight_only_linear(x, weight, None, scale, "int4", group_size=128)

    paddle.jit.save(linear, path := str(tmp_path / "model"), [InputSpec([None, None, 192])])
    x = paddle.randn([2, 5, 192])
    np.testing.assert_allclose(paddle.jit.load(path)(x), linear(x), atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ([96, 16], {}, "96 inputs by 16 outputs, expected multiples of 64 and 2"),
        ([64, 6], {"algo": "weight_only_int4"}, "multiples of 64 and 4"),
        ([64], {}, "expected a matrix"),
        ([0, 16], {}, "expected a matrix"),
        ([64, 16], {"arch": 70}, "arch=70"),
        ([64, 16], {"group_size": 32}, "group_size=32"),
        ([64, 16], {"algo": "w4a8"}, "algo='w4a8'"),
    ],
)
def test_what_the_layout_cannot_hold_is_refused(shape, options, message):
    with pytest.raises(ValueError, match=message):
        weight_quantize(paddle.ones(shape), **options)


def test_operands_that_do_not_belong_together_are_refused():
    x, (weight, scale) = paddle.ones([2, 128]), weight_quantize(paddle.ones([128, 8]))
    for arguments, message in [
        ((x, weight), "no weight_scale"),
        ((x, weight, None, scale, "int4"), r"expected \[16\]"),
        ((x, weight, None, scale, "int8", None, 64), r"expected \[2, 8\]"),
        ((x, weight, paddle.ones([3]), scale), "a bias of shape"),
        ((x[:, :64], weight, None, scale), "64 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            weight_only_linear(*arguments)
