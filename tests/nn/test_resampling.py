import numpy as np
import pytest
from scipy import ndimage

import paddle
import paddle.nn.functional as F
from paddle import nn

X = np.random.default_rng(0).normal(size=(2, 3, 5, 7))


def row(*values, dtype="float32"):
    return paddle.to_tensor([[[values]]], dtype)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"size": [1, 7]}, [0, 0, 1, 1, 2, 2, 3]),
        ({"scale_factor": 1.6}, [0, 0, 1, 1, 2, 3]),
        ({"scale_factor": 1.6, "recompute_scale_factor": True}, [0, 0, 1, 2, 2, 3]),
        ({"scale_factor": 1.6, "mode": "bilinear"}, [0, 0.4375, 1.0625, 1.6875, 2.3125, 2.9375]),
        (
            {"scale_factor": 1.6, "mode": "bilinear", "align_mode": 1},
            [0, 0.625, 1.25, 1.875, 2.5, 3],
        ),
        ({"size": [1, 7], "mode": "bilinear", "align_corners": True}, np.arange(7) / 2),
        ({"size": [1, 1], "mode": "bilinear"}, [0]),
        ({"size": [1, 1], "mode": "bicubic"}, [-0.09375]),  # at the first pixel's edge
        ({"size": [1, 2], "mode": "bicubic"}, [0.40625, 2.59375]),
        ({"size": [1, 2], "mode": "bilinear", "antialias": True}, [5 / 7, 16 / 7]),
        ({"size": [1, 3], "mode": "area"}, [0.5, 1.5, 2.5]),
    ],
)
def test_where_a_ramp_is_sampled(options, expected, evaluate):
    (result,) = evaluate(F.interpolate(row(0, 1, 2, 3), **options))
    np.testing.assert_allclose(result.ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("align_corners", [True, False])
@pytest.mark.parametrize(
    ("mode", "x", "layout"),
    [("linear", X[0], "NWC"), ("bilinear", X, "NHWC"), ("trilinear", X[None], "NDHWC")],
)
def test_linear_modes_match_scipy_in_both_layouts(mode, x, layout, align_corners):
    zoom = (1, 1) + (2,) * (x.ndim - 2)
    expected = ndimage.zoom(x, zoom, order=1, mode="nearest", grid_mode=not align_corners)
    first = nn.Upsample(None, 2, mode, align_corners)(paddle.to_tensor(x))
    last = nn.Upsample(None, 2, mode, align_corners, 0, layout)(
        paddle.to_tensor(np.moveaxis(x, 1, -1))
    )
    np.testing.assert_allclose(first, expected, atol=1e-12)
    np.testing.assert_allclose(np.moveaxis(last.numpy(), -1, 1), expected, atol=1e-12)


@pytest.mark.parametrize("size", [(10, 21), (2, 3), (1, 40)])
@pytest.mark.parametrize(
    "options", [{}, {"mode": "area"}, {"mode": "bicubic"}, {"mode": "bicubic", "antialias": True}]
)
def test_the_gradient_is_the_adjoint(size, options):
    x = paddle.to_tensor(X, stop_gradient=False)
    y = F.interpolate(x, size, **options)
    g = paddle.randn(y.shape, "float64")
    y.backward(g)
    assert float((x.grad * x).sum()) == pytest.approx(float((g * y).sum()))


def test_a_scale_in_a_tensor_gives_the_size_that_its_number_would():
    scales = paddle.to_tensor([0.7, 1 / 3])
    assert F.interpolate(paddle.ones([1, 1, 10, 30]), scale_factor=scales).shape == [1, 1, 7, 10]


def test_a_nan_or_an_infinity_reaches_only_the_outputs_that_read_it():
    x = row(np.inf, 1, 2, 3, np.nan)
    result = F.interpolate(x, [1, 9], mode="bilinear", align_corners=True)
    np.testing.assert_array_equal(
        result[0, 0, 0], [np.inf] * 2 + [1, 1.5, 2, 2.5, 3] + [np.nan] * 2
    )


def test_integers_are_rounded_and_saturate():
    result = F.interpolate(row(0, 0, 255, 255, dtype="uint8"), [1, 8], mode="bicubic")
    assert result.flatten().tolist() == [0, 0, 0, 58, 197, 255, 255, 255]
    assert F.interpolate(row(2**60 + 1, dtype="int64"), [1, 2])[0, 0, 0, 1].item() == 2**60 + 1


def test_sizes_and_scales_may_be_fed_to_a_program_with_unknown_sizes():
    def model(x, size, scale):
        y = F.interpolate(x, size, mode="bicubic")
        y = F.interpolate(y, scale_factor=scale, mode="bilinear")
        return F.interpolate(y, paddle.shape(x)[2:], mode="area") + x

    feed = {"x": X, "size": np.array([4, 9]), "scale": np.array([1.7, 0.6], "float32")}
    x = paddle.to_tensor(X, stop_gradient=False)
    y = model(x, [4, 9], [1.7, 0.6])
    expected = [y.numpy(), paddle.grad((y * y).sum(), x)[0].numpy()]

    paddle.enable_static()
    x = paddle.static.data("x", [None, 3, None, None], "float64")
    x.stop_gradient = False
    y = model(x, paddle.static.data("size", [2], "int64"), paddle.static.data("scale", [2]))
    fetches = [y, *paddle.static.gradients((y * y).sum(), x)]
    np.testing.assert_allclose(
        paddle.static.Executor().run(None, feed, fetches), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a size"),
        ({"size": [2, 2], "scale_factor": 2}, "either a size"),
        ({"size": [2]}, "1 values as size"),
        ({"size": [0, 2]}, "positive sizes"),
        ({"scale_factor": -1}, "a positive number"),
        ({"size": 2, "mode": "linear"}, "got mode 'linear'"),
        ({"size": 2, "align_corners": True}, "no align_corners"),
        ({"size": 2, "antialias": True}, "got antialias"),
    ],
)
def test_wrong_resizing(options, message):
    with pytest.raises(ValueError, match=f"interpolate: .*{message}"):
        F.interpolate(paddle.to_tensor(X), **options)


@pytest.mark.parametrize("align_corners", [True, False])
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
def test_an_affine_grid_flips_an_image(mode, align_corners, evaluate):
    x, theta = paddle.to_tensor(X), paddle.to_tensor([[[-1, 0, 0], [0, 1, 0]]] * 2, "float64")
    grid = F.affine_grid(theta, paddle.shape(x), align_corners)
    (result,) = evaluate(F.grid_sample(x, grid, mode, align_corners=align_corners))
    np.testing.assert_allclose(result, X[..., ::-1], atol=1e-12)


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
def test_points_far_outside_or_undefined(mode):
    grid = paddle.to_tensor([[[[-1e30, 0], [np.inf, 0], [np.nan, 0]]]])
    x = row(np.inf, 2, 3)
    np.testing.assert_array_equal(F.grid_sample(x, grid, mode).flatten(), [0, 0, np.nan])
    np.testing.assert_array_equal(
        F.grid_sample(x, grid, mode, "border").flatten(), [np.inf, 3, np.nan]
    )


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_shuffles_undo_each_other(layout):
    x = paddle.arange(2 * 12 * 2 * 12).reshape([2, 12, 2, 12])
    pixels = nn.Sequential(nn.PixelShuffle(2, layout), nn.PixelUnshuffle(2, layout))
    channels = nn.Sequential(nn.ChannelShuffle(3, layout), nn.ChannelShuffle(4, layout))
    for model in pixels, channels:
        assert model[0](x).tolist() != x.tolist() == model(x).tolist()
    with pytest.raises(
        ValueError, match="pixel_shuffle: got 12 channels, expected a multiple of 9"
    ):
        F.pixel_shuffle(x, 3, layout)
