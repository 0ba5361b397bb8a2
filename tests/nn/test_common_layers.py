import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn

X = np.random.default_rng(0).normal(1, 2, (2, 4, 3, 4)).astype("float32")


def standardized(rows):
    unit = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + 1e-5)
    return unit.reshape(X.shape)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (lambda: nn.GroupNorm(2, 4), {"weight": [4], "bias": [4]}),
        (lambda: nn.GroupNorm(2, 4, affine=False), {}),
        (lambda: nn.InstanceNorm3D(4), {"scale": [4], "bias": [4]}),
        (
            lambda: nn.SyncBatchNorm(4, weight_attr=False),
            {"bias": [4], "_mean": [4], "_variance": [4], "weight": [4]},
        ),
        (lambda: nn.SpectralNorm([2, 3, 4], 1), {"weight_u": [3], "weight_v": [8]}),
        (lambda: nn.Bilinear(2, 3, 4), {"weight": [4, 2, 3], "bias": [1, 4]}),
    ],
)
def test_state_is_laid_out_as_in_paddles_checkpoints(make, shapes):
    assert [(key, x.shape) for key, x in make().state_dict().items()] == list(shapes.items())


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_group_and_instance_norm(layout, evaluate):
    order = (0, 1, 2, 3) if layout == "NCHW" else (0, 2, 3, 1)
    x = paddle.to_tensor(X.transpose(order))
    layers = nn.GroupNorm(2, 4, data_format=layout), nn.InstanceNorm2D(4, data_format=layout)
    for result, groups in zip(evaluate(*(layer(x) for layer in layers)), (2, 4), strict=True):
        expected = standardized(X.reshape(2, groups, -1)).transpose(order)
        np.testing.assert_allclose(result, expected, atol=1e-5)


def test_instance_norm_can_use_given_moments():
    mean, variance = paddle.ones([4]), paddle.full([4], 4.0)
    result = F.instance_norm(paddle.to_tensor(X), mean, variance, use_input_stats=False, eps=0)
    np.testing.assert_allclose(result, (X - 1) / 2, atol=1e-6)


def test_groups_must_divide_the_channels():
    with pytest.raises(ValueError, match="group_norm: got 3 groups, expected a divisor of 4"):
        F.group_norm(paddle.to_tensor(X), 3)


def test_rms_norm_of_half_input_does_not_overflow():
    result, factor = F.rms_norm(paddle.full([2, 3], 4096, "float16"), 3, paddle.full([3], 2.0))
    assert (result.dtype, result.tolist()) == (paddle.float16, [[2] * 3] * 2)
    assert (factor.dtype, factor.tolist()) == (paddle.float32, [1 / 4096] * 2)


def test_an_even_response_window_reaches_further_back():
    result = nn.LocalResponseNorm(2, 1.0, 1.0)(paddle.arange(4.0).reshape([1, 4, 1]))
    np.testing.assert_allclose(result.flatten(), [0, 1 / 1.5, 2 / 3.5, 3 / 7.5], rtol=1e-6)


def test_spectral_norm_and_its_gradient():
    weight = paddle.to_tensor(X, "float64", stop_gradient=False)
    result = nn.SpectralNorm(X.shape, 1, 60, dtype="float64")(weight)
    result.sum().backward()

    def exact(w):
        return w / np.linalg.norm(w.swapaxes(0, 1).reshape(4, -1), 2)

    w, step = weight.numpy(), np.sin(np.arange(X.size)).reshape(X.shape) * 1e-6
    np.testing.assert_allclose(result, exact(w), rtol=1e-9)
    change = (exact(w + step) - exact(w - step)).sum() / 2
    assert np.vdot(weight.grad.numpy(), step) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize(
    ("drop", "shape", "shared"),
    [
        (F.dropout1d, (40, 5), (1,)),
        (F.dropout1d, (4, 10, 5), (2,)),
        (nn.Dropout2D(), (4, 10, 2, 3), (2, 3)),
        (nn.Dropout3D(data_format="NDHWC"), (4, 2, 3, 2, 10), (1, 2, 3)),
        (nn.FeatureAlphaDropout(), (4, 10, 5), (2,)),
    ],
)
def test_channels_are_dropped_whole(drop, shape, shared):
    result = drop(paddle.ones(shape)).numpy()
    assert len(np.unique(result)) == 2 and not np.ptp(result, shared).any()


def test_alpha_dropout_keeps_the_moments():
    x = paddle.randn([50_000])
    result = nn.AlphaDropout(0.3)(x)
    assert (float(result.mean()), float(result.std())) == pytest.approx((0, 1), abs=0.02)
    assert nn.AlphaDropout().eval()(x) is x
    assert not F.alpha_dropout(x, 1).any()


def test_cosine_similarity_of_zero_and_huge_vectors():
    x = paddle.to_tensor([[0, 0], [3e12, 4e12]], stop_gradient=False)
    result = nn.CosineSimilarity(dim=1)(x, x)
    result.sum().backward()
    np.testing.assert_allclose(result, [0, 1], rtol=1e-6)
    assert x.grad.isfinite().all()


def test_label_smoothing():
    label = paddle.to_tensor([[0.0, 1.0]])
    np.testing.assert_allclose(F.label_smooth(label), [[0.05, 0.95]], rtol=1e-6)
    prior = paddle.to_tensor([[1.0, 0.0]])
    np.testing.assert_allclose(F.label_smooth(label, prior, 0.25), [[0.25, 0.75]])


def test_unflatten():
    assert nn.Unflatten(1, [2, -1])(paddle.to_tensor(X)).shape == [2, 2, 2, 3, 4]
