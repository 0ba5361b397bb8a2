"""Random tensors have the right distribution, and a seed fixes them in both modes."""

import numpy as np
import pytest
from scipy import stats

import paddle
from paddle.testing.running import run_eagerly, run_recorded

X = np.full(2000, 0.25)
CASES = {
    "rand": (lambda x: paddle.rand([2000]), "float32", stats.uniform()),
    "rand_like": (paddle.rand_like, "float64", stats.uniform()),
    "uniform": (
        lambda x: paddle.uniform([2000], "float16", -1, 3),
        "float16",
        stats.uniform(-1, 4),
    ),
    "uniform_": (lambda x: x.clone().uniform_(2, 3), "float64", stats.uniform(2, 1)),
    "randn": (lambda x: paddle.randn([2000]), "float32", stats.norm()),
    "randn_like": (paddle.randn_like, "float64", stats.norm()),
    "normal": (lambda x: paddle.normal(1, 2, [2000]), "float32", stats.norm(1, 2)),
    "normal of a tensor": (lambda x: paddle.normal(x, 3), "float64", stats.norm(0.25, 3)),
    "normal_": (lambda x: x.clone().normal_(5), "float64", stats.norm(5)),
    "randint": (lambda x: paddle.randint(5, shape=[2000]), "int64", stats.randint(0, 5)),
    "randint_like": (lambda x: paddle.randint_like(x, -2, 2), "float64", stats.randint(-2, 2)),
    "randperm": (lambda x: paddle.randperm(2000), "int64", stats.randint(0, 2000)),
    "bernoulli": (paddle.bernoulli, "float64", stats.bernoulli(0.25)),
    "bernoulli of p": (lambda x: paddle.bernoulli(x, 0.9), "float64", stats.bernoulli(0.9)),
}


@pytest.mark.parametrize(("function", "dtype", "distribution"), CASES.values(), ids=CASES)
def test_distribution_and_seed(function, dtype, distribution):
    place = paddle.CPUPlace()
    (first,), (second,) = (run_eagerly(function, [X], place) for _ in range(2))
    assert (first.dtype, first.shape) == (dtype, X.shape)
    assert not np.array_equal(first, second)
    points = np.unique(first).astype(float)
    assert abs((first <= points[:, None]).mean(1) - distribution.cdf(points)).max() < 0.05
    paddle.seed(0)
    (recorded,) = run_recorded(function, [X], place, unknown_rows=True)
    np.testing.assert_allclose(recorded, first, atol=1e-5)


def test_randperm_has_each_number_once():
    assert sorted(paddle.randperm(50).tolist()) == list(range(50))


def test_own_seed_repeats_and_leaves_the_generator_alone():
    state = paddle.get_rng_state()
    assert paddle.uniform([3], seed=5).tolist() == paddle.uniform([3], seed=5).tolist()
    assert paddle.get_rng_state() == state
