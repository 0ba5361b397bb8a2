import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import paddle
from paddle import nn, static
from paddle.nn import initializer as init


def symmetric(limit):
    return stats.uniform(-limit, 2 * limit)


@pytest.mark.parametrize(
    ("initializer", "shape", "distribution"),
    [
        (None, [50, 100], symmetric(math.sqrt(6 / 150))),
        (init.Uniform(1, 3), [5000], stats.uniform(1, 2)),
        (init.Normal(1, 2), [5000], stats.norm(1, 2)),
        (init.TruncatedNormal(1, 2, -1, 2), [5000], stats.truncnorm(-1, 0.5, 1, 2)),
        (init.TruncatedNormal(a=9, b=10), [5000], stats.truncnorm(9, 10)),
        (init.XavierNormal(gain=2), [10, 30, 4, 4], stats.norm(0, 2 * math.sqrt(2 / 640))),
        (init.XavierUniform(1, 5), [5000], symmetric(1)),
        (init.KaimingNormal(), [50, 100], stats.norm(0, 0.2)),
        (init.KaimingUniform(mode="fan_out"), [10, 30, 4, 4], symmetric(math.sqrt(6 / 160))),
        (init.KaimingUniform(3, 1.0, "leaky_relu"), [5000], symmetric(1)),
    ],
)
def test_distribution(evaluate, initializer, shape, distribution):
    (values,) = evaluate(paddle.create_parameter(shape, "float32", attr=initializer))
    assert stats.kstest(values.ravel(), distribution.cdf).pvalue > 0.001


def test_a_seed_gives_the_same_numbers_in_both_modes():
    def build():
        paddle.seed(3)
        layers = nn.Linear(3, 4), nn.Embedding(5, 2), nn.Linear(2, 2, init.TruncatedNormal())
        return nn.Sequential(*layers).parameters()

    eager = build()
    paddle.enable_static()
    recorded = build()
    static.Executor().run(static.default_startup_program())
    for ours, theirs in zip(eager, static.Executor().run(fetch_list=recorded), strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs, rtol=1e-6)


def test_an_existing_parameter_can_be_initialized(evaluate):
    layer = nn.Linear(2, 1)
    init.Assign(paddle.to_tensor([[1], [2]]))(layer.weight)
    init.Constant(3)(layer.bias, layer.bias.block)
    assert evaluate(layer(paddle.ones([2])))[0] == 6
    assert not layer.weight.stop_gradient


def test_assign_keeps_precision_and_checks_the_size(evaluate):
    parameter = paddle.create_parameter([2], "float64", attr=init.Assign([0.1, 0.2]))
    assert_array_equal(*evaluate(parameter), [0.1, 0.2])
    with pytest.raises(ValueError, match=r"shape \[1\], expected \[2\]"):
        init.Assign([1.0])(parameter)


def test_param_attr(evaluate):
    attr = paddle.ParamAttr("scale", init.Constant(7), learning_rate=0.5, trainable=False)
    p = paddle.create_parameter([], "float16", attr=attr)
    assert (p.name, p.learning_rate, p.trainable, *evaluate(p)) == ("scale", 0.5, False, 7)


def test_a_parameter_shares_no_memory_with_its_sources():
    class Kept(init.Initializer):
        def values(self, shape, dtype):
            return source

    source, array = paddle.ones([3]), np.ones(3, "float32")
    for initializer in init.Assign(source), init.Assign(array), Kept(), init.Constant(1):
        p = paddle.create_parameter([3], "float32", default_initializer=initializer)
        p.detach().add_(source)
        assert_array_equal([p, source, array], [[2] * 3, [1] * 3, [1] * 3])
        p.set_value(array)
        p.detach().add_(source)
        assert_array_equal([p, array], [[2] * 3, [1] * 3])
