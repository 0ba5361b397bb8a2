import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import nn, static


def line(*values):
    return paddle.to_tensor([[values]], "float32")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"padding": 1}, [10, 21, 32, 43, 4]),
        ({"padding": [0, 1]}, [21, 32, 43, 4]),
        ({"padding": [[0, 0], [0, 0], [1, 0]]}, [10, 21, 32, 43]),
        ({"padding": "valid"}, [21, 32, 43]),
        ({"padding": "SAME", "stride": 3}, [21, 4]),
        ({"padding": 1, "dilation": 2}, [20, 31, 42, 3]),
    ],
)
def test_padding_forms(evaluate, options, expected):
    assert (
        evaluate(F.conv1d(line(1, 2, 3, 4), line(1, 10), **options))[0].ravel().tolist() == expected
    )


@pytest.mark.parametrize("kind", [nn.Conv1D, nn.Conv1DTranspose])
def test_same_padding_drops_the_dilation_and_says_so(kind):
    x, layer = line(1, 2, 3, 4), kind(1, 1, 3, padding="same", dilation=2, bias_attr=False)
    function = F.conv1d if kind is nn.Conv1D else F.conv1d_transpose
    expected = function(x, layer.weight, padding=1).tolist()
    for call in layer, lambda x: function(x, layer.weight, padding="SAME", dilation=3):
        with pytest.warns(UserWarning, match="ignores its dilation"):
            assert call(x).tolist() == expected


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_padding_modes_take_any_padding(mode):
    layer, x = (
        nn.Conv2D(2, 3, 2, padding=[1, 2, 0, 1], padding_mode=mode),
        paddle.randn([1, 2, 4, 3]),
    )
    expected = F.conv2d(F.pad(x, [0, 1, 1, 2], mode), layer.weight, layer.bias)
    assert_allclose(layer(x), expected, atol=1e-5)


def test_transposed_sizes():
    x, weight = line(1, 2), line(1, 10)
    for options in {"output_padding": 1}, {"output_size": 5}:
        assert F.conv1d_transpose(x, weight, stride=2, **options).tolist() == [[[1, 10, 2, 20, 0]]]
    assert F.conv1d_transpose(x, weight, dilation=2, output_padding=1).tolist() == [
        [[1, 2, 10, 20, 0]]
    ]


def test_convolutions_start_as_paddles_do():
    paddle.seed(0)
    layer = nn.Conv2D(32, 64, 3, groups=4, bias=False)
    assert (layer.weight.shape, layer.bias, layer._stride) == ([64, 8, 3, 3], None, [1, 1])
    assert float(layer.weight.std()) == pytest.approx((2 / 288) ** 0.5, rel=0.05)
    assert nn.Conv3DTranspose(4, 6, 2, groups=2).weight.shape == [4, 3, 2, 2, 2]


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        (nn.MaxPool1D(2, ceil_mode=True), [2, 4, 5]),
        (nn.MaxPool1D(2, 2, 1, ceil_mode=True), [1, 3, 5]),  # no window of padding alone
        (nn.AvgPool1D(7), [3]),
        (nn.AvgPool1D(3, 2, 1), [1.5, 3, 4.5]),
        (nn.AvgPool1D(3, 2, 1, exclusive=False), [1, 3, 3]),
        (nn.AvgPool1D(2, exclusive=False, ceil_mode=True), [1.5, 3.5, 5]),
        (nn.LPPool1D(2, 2), [5**0.5, 5]),
        (nn.AdaptiveAvgPool1D(3), [1.5, 3, 4.5]),
        (nn.AdaptiveMaxPool1D(3), [2, 4, 5]),
    ],
)
def test_pooling_at_the_edges(evaluate, pool, expected):
    assert_allclose(evaluate(pool(line(1, 2, 3, 4, 5)))[0].ravel(), expected, rtol=1e-6)


def test_divisor_override_divides_the_sum():
    result = F.avg_pool2d(paddle.ones([1, 1, 2, 2]), 3, 1, 1, divisor_override=2)
    assert_array_equal(result, np.full((1, 1, 2, 2), 2))


def test_fractional_windows():
    x = line(2, 4, 3, 1, 5, 2, 3)[None]
    values, positions = F.fractional_max_pool2d(x, [1, 5], random_u=0.3, return_mask=True)
    assert (values.tolist(), positions.tolist()) == ([[[[2, 4, 1, 5, 3]]]], [[[[0, 1, 3, 4, 6]]]])
    for _ in range(20):  # whatever is drawn, the windows cover the axis
        assert (
            F.fractional_max_pool2d(paddle.arange(11.0).reshape([1, 1, 1, 11]), [1, 4]).max() == 10
        )


def test_unpooling_puts_maxima_back():
    values, positions = F.max_pool1d(line(1, 3, 4, 2, 9), 2, return_mask=True)
    assert F.max_unpool1d(values, positions, 2, output_size=[5]).tolist() == [[[0, 3, 4, 0, 0]]]
    with pytest.raises(IndexError):
        F.max_unpool1d(values, positions + 2, 2)


def test_unfold_pads_top_left_bottom_right():
    columns = F.unfold(paddle.ones([1, 1, 1, 1]), 1, paddings=[1, 0, 0, 2])
    assert columns.tolist() == [[[0, 0, 0, 1, 0, 0]]]
    assert nn.Fold([2, 3], 1)(columns).tolist() == [[[[0, 0, 0], [1, 0, 0]]]]


def test_image_sizes_may_be_unknown():
    def network(x):
        weight = paddle.arange(36.0).reshape([2, 2, 3, 3]) / 36
        x = F.conv2d_transpose(F.conv2d(x, weight, None, 2, "same"), weight, None, 2, 1, 1)
        x = F.avg_pool2d(F.max_pool2d(x, 2, ceil_mode=True), 2, 1, "same")
        return F.adaptive_max_pool2d(x, [3, 2]) + F.adaptive_avg_pool2d(x, [3, 2])

    x = paddle.randn([2, 2, 9, 6], requires_grad=True)
    expected = network(x), *paddle.grad(network(x).sum(), x)
    with static.program_guard(program := static.Program()):
        fed = static.data("x", [None, 2, None, None])
        fed.stop_gradient = False
        fetches = network(fed), *static.gradients(network(fed).sum(), fed)
    for got, wanted in zip(
        static.Executor().run(program, {"x": x.numpy()}, fetches), expected, strict=True
    ):
        assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.conv1d(x, x, padding=-1),
        lambda x: F.conv1d(x, x, padding=[[0, 0], [1, 1], [0, 0]]),
        lambda x: F.conv1d(x, x, stride=1.5),
        lambda x: F.conv2d(x, x),
        lambda x: F.conv1d_transpose(x, x, stride=2, output_size=9),
        lambda x: F.max_pool1d(x, 5, 1),
        lambda x: F.avg_pool1d(x, 0),
        lambda x: F.adaptive_avg_pool1d(x, 0),
        lambda x: F.fractional_max_pool2d(x[None], [1, 4]),
        lambda x: nn.Conv1D(3, 4, 1, groups=2),
    ],
)
def test_wrong_windows_are_refused(call):
    with pytest.raises(ValueError, match="InvalidArgument"):
        call(line(1, 2, 3))
