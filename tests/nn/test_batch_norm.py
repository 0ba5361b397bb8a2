import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn


def normal(*shape):
    return np.random.default_rng(0).normal(1, 2, shape).astype("float32")


def standardized(x, axes):
    x = x.astype("float64")
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    ("make", "shape", "axes"),
    [
        (lambda: nn.BatchNorm1D(3), (8, 3), (0,)),
        (lambda: nn.BatchNorm1D(3, data_format="NLC"), (2, 4, 3), (0, 1)),
        (lambda: nn.BatchNorm2D(3), (2, 3, 4, 5), (0, 2, 3)),
        (lambda: nn.BatchNorm3D(3, data_format="NDHWC"), (2, 2, 4, 5, 3), (0, 1, 2, 3)),
        (lambda: nn.SyncBatchNorm(3), (2, 3, 4), (0, 2)),
        (lambda: nn.BatchNorm(3), (2, 3, 4, 5), (0, 2, 3)),
    ],
)
def test_training_moves_the_running_moments_and_evaluation_uses_them(make, shape, axes):
    layer, x = make(), normal(*shape)
    assert list(layer.state_dict()) == ["weight", "bias", "_mean", "_variance"]
    np.testing.assert_allclose(layer(paddle.to_tensor(x)), standardized(x, axes), atol=1e-5)
    mean, variance = 0.1 * x.mean(axes, keepdims=True), 0.9 + 0.1 * x.var(axes, keepdims=True)
    result = layer.eval()(paddle.to_tensor(x))
    np.testing.assert_allclose(result, (x - mean) / np.sqrt(variance + 1e-5), atol=1e-5)
    np.testing.assert_allclose(layer._mean, mean.ravel(), rtol=1e-5)
    np.testing.assert_allclose(layer._variance, variance.ravel(), rtol=1e-5)


def test_a_program_trains_as_eager_mode_does_and_its_test_clone_changes_nothing():
    x = normal(4, 3, 2, 5)
    eager = nn.BatchNorm2D(3)
    optimizer = paddle.optimizer.SGD(0.1, eager.parameters())
    for _ in range(2):
        (eager(paddle.to_tensor(x)) ** 3).mean().backward()
        optimizer.step()
        optimizer.clear_grad()
    expected = eager.eval()(paddle.to_tensor(x)).numpy()

    paddle.enable_static()
    layer = nn.BatchNorm2D(3)
    y = layer(paddle.static.data("x", [None, 3, None, None]))
    paddle.optimizer.SGD(0.1).minimize((y**3).mean())
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    for _ in range(2):
        executor.run(feed={"x": x})
    test = paddle.static.default_main_program().clone(for_test=True)
    for _ in range(2):
        np.testing.assert_allclose(executor.run(test, {"x": x}, [y])[0], expected, atol=1e-5)


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_a_large_mean_does_not_swamp_the_variance(data_format):
    x = normal(8, 16, 16, 16) + 3000
    axes = (0, 2, 3) if data_format == "NCHW" else (0, 1, 2)
    result = nn.BatchNorm2D(16, data_format=data_format)(paddle.to_tensor(x))
    np.testing.assert_allclose(result, standardized(x, axes), atol=2e-3)


def test_use_global_stats_overrides_the_mode():
    x = paddle.to_tensor(normal(6, 3))
    frozen = nn.BatchNorm1D(3, use_global_stats=True)
    np.testing.assert_allclose(frozen(x), x, rtol=1e-4)
    assert not frozen._mean.any()
    live = nn.BatchNorm1D(3, use_global_stats=False).eval()
    np.testing.assert_allclose(live(x), standardized(x.numpy(), 0), atol=1e-5)


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_samples_leave_the_running_moments(rows):
    layer = nn.BatchNorm1D(3)
    layer(paddle.to_tensor(normal(rows, 3))).sum().backward()
    assert (layer._mean.tolist(), layer._variance.tolist()) == ([0] * 3, [1] * 3)
    assert layer.weight.grad.tolist() == [0] * 3


def test_backward_survives_later_batches():
    layer, x = nn.BatchNorm1D(3), paddle.to_tensor(normal(6, 3), stop_gradient=False)
    first = layer.eval()(x)
    layer.train()(x)
    first.sum().backward()
    np.testing.assert_allclose(x.grad, 1, rtol=1e-4)


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_half_input_keeps_float32_moments(level):
    layer, x = nn.BatchNorm2D(3), paddle.to_tensor(normal(2, 3, 4, 5) * 300).astype("float16")
    with paddle.amp.auto_cast(level=level):
        result = layer(x)
    result.astype("float32").sum().backward()
    assert (result.dtype, layer.weight.grad.dtype) == (paddle.float16, paddle.float32)
    variance = x.numpy().astype("float64").var((0, 2, 3))
    np.testing.assert_allclose(layer._variance, 0.9 + 0.1 * variance, rtol=1e-5)


def test_the_older_layer_applies_its_activation():
    x = normal(6, 3)
    result = nn.BatchNorm(3, act="relu", is_test=True)(paddle.to_tensor(x))
    np.testing.assert_allclose(result, x.clip(0), rtol=1e-4)


def test_conversion_keeps_tensors_settings_and_sharing():
    shared = nn.BatchNorm2D(3, momentum=0.5, use_global_stats=True).eval()
    model = nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(shared, nn.Sequential(shared)))
    assert type(model[0]) is nn.SyncBatchNorm and model[0] is model[1][0]
    assert model[0].weight is shared.weight and model[0]._mean is shared._mean
    assert (model[0]._momentum, model[0]._use_global_stats, model[0].training) == (0.5, True, False)


def test_wrong_calls_are_named():
    with pytest.raises(ValueError, match=r"BatchNorm2D: got shape \[2, 3\], expected 4 axes"):
        nn.BatchNorm2D(3)(paddle.ones([2, 3]))
    with pytest.raises(ValueError, match=r"batch_norm: got a weight of shape \[4\], expected \[3"):
        nn.BatchNorm1D(4)(paddle.ones([2, 3]))
    with pytest.raises(ValueError, match="batch_norm: got data_format 'CHW'"):
        F.batch_norm(paddle.ones([2, 3]), paddle.ones([3]), paddle.ones([3]), data_format="CHW")


@pytest.mark.parametrize(
    ("act", "expected"), [("hard_swish", [-1 / 3, 5 / 3]), ("hard_sigmoid", [0.3, 0.9])]
)
def test_the_legacy_layer_takes_legacy_names_of_activations(act, expected):
    result = nn.BatchNorm(1, act=act, is_test=True)(paddle.to_tensor([[-1.0], [2.0]]))
    np.testing.assert_allclose(result.numpy().ravel(), expected, rtol=1e-4)
