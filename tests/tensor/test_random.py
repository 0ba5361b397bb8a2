"""Random tensors have the right distribution, and a seed fixes them in both modes."""

import numpy as np
import pytest
from scipy import stats

import paddle
from paddle.testing.running import run_eagerly, run_recorded

X = np.full(2000, 0.25)
WEIGHTS = [2.0, 0.0, 5.0, 3.0]


def _choice(*chances):
    return stats.rv_discrete(values=(range(len(chances)), chances))


def _rows(x):
    return x[:, None] * paddle.to_tensor(WEIGHTS)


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
    "bernoulli_": (lambda x: x.clone().bernoulli_(0.7), "float64", stats.bernoulli(0.7)),
    "binomial": (lambda x: paddle.binomial(x * 400, x), "int64", stats.binom(100, 0.25)),
    "rare poisson": (paddle.poisson, "float64", stats.poisson(0.25)),
    "poisson": (lambda x: paddle.poisson(x.astype("float32") * 400), "float32", stats.poisson(100)),
    "gamma below 1": (paddle.standard_gamma, "float64", stats.gamma(0.25)),
    "gamma": (lambda x: paddle.standard_gamma(x * 30), "float64", stats.gamma(7.5)),
    "log_normal": (lambda x: paddle.log_normal(0, x), "float64", stats.lognorm(0.25)),
    "log_normal_": (lambda x: x.clone().log_normal_(0, 1), "float64", stats.lognorm(1)),
    "exponential_": (lambda x: x.clone().exponential_(4), "float64", stats.expon(0, 0.25)),
    "cauchy_": (lambda x: x.clone().cauchy_(1, 2), "float64", stats.cauchy(1, 2)),
    "geometric_": (lambda x: x.clone().geometric_(x), "float64", stats.geom(0.25)),
    "random_": (lambda x: x.clone().random_(3, 9), "float64", stats.randint(3, 9)),
    "random_ to": (lambda x: x.astype("int32").random_(4), "int32", stats.randint(0, 4)),
    "random_ of all": (lambda x: x.astype("uint8").random_(), "uint8", stats.randint(0, 256)),
    "complex randn": (
        lambda x: paddle.ops.imag(paddle.randn([2000], "complex64")),
        "float32",
        stats.norm(0, 0.5**0.5),
    ),
    "multinomial": (
        lambda x: paddle.multinomial(paddle.to_tensor(WEIGHTS), 2000, True),
        "int64",
        _choice(0.2, 0, 0.5, 0.3),
    ),
    "multinomial of rows": (
        lambda x: paddle.multinomial(_rows(x))[:, 0],
        "int64",
        _choice(0.2, 0, 0.5, 0.3),
    ),
    "multinomial's second without replacement": (
        lambda x: paddle.multinomial(_rows(x), 2)[:, 1],
        "int64",
        _choice(0.2 + 0.06 / 0.7, 0, 0.1 / 0.8 + 0.15 / 0.7, 0.06 / 0.8 + 0.3),
    ),
    "top_p_sampling": (
        lambda x: (_rows(x) * 0.4).top_p_sampling(x * 2.4)[1][:, 0],
        "int64",
        _choice(0, 0, 5 / 6, 1 / 6),
    ),
    "top_p_sampling, whole": (
        lambda x: (_rows(x) * 0.4).top_p_sampling(x * 2.4, mode="non-truncated")[1][:, 0],
        "int64",
        _choice(0, 0, 5 / 8, 3 / 8),
    ),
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


def test_sizes_come_one_by_one_and_results_go_to_out():
    out = paddle.empty([1])
    assert paddle.rand(2, 3).shape == paddle.randn(2, 3, dtype="float64").shape == [2, 3]
    assert paddle.randn(size=[4], out=out) is out
    assert out.shape == [4]


def test_multinomial_without_replacement_takes_each_positive_weight_once():
    drawn = paddle.multinomial(paddle.to_tensor([[1e-40, 0, 3e38, 3e38]] * 50), 3)
    assert (np.sort(drawn.numpy()) == [0, 2, 3]).all()


def test_top_p_sampling_follows_row_seeds_and_the_threshold():
    x, ps = paddle.to_tensor([[0.1, 0.4, 0.3, 0.2]] * 60), paddle.ones([60])
    seeds = paddle.arange(60) % 30
    scores, ids, top, top_ids = x.top_p_sampling(ps, ps / 4, seeds, k=2, return_top=True)
    assert ids[:30].tolist() == ids[30:].tolist()
    assert set(ids.numpy().flat) == {1, 2}
    assert scores.tolist() == x.index_sample(ids).tolist()
    assert (top.shape, top_ids[0].tolist()) == ([60, 2], [1, 2])


def test_gamma_gradient_is_that_of_a_fixed_quantile():
    alpha = np.repeat([0.05, 0.7, 3, 500, 1e5], 20)
    x = paddle.to_tensor(alpha, stop_gradient=False)
    sample = paddle.standard_gamma(x)
    sample.sum().backward()
    level, step = stats.gamma.cdf(sample.numpy(), alpha), alpha * 1e-5
    ends = [stats.gamma.ppf(level, alpha + sign * step) for sign in (1, -1)]
    np.testing.assert_allclose(x.grad, (ends[0] - ends[1]) / (2 * step), rtol=1e-4)


def test_edges_of_the_parameters():
    rates = paddle.to_tensor([0, np.inf, np.nan, 1e30], "float64")
    np.testing.assert_array_equal(paddle.poisson(rates), rates)
    count = paddle.to_tensor([2**60 + 1, 5])
    assert paddle.binomial(count, paddle.to_tensor([1.0, 0.0])).tolist() == [2**60 + 1, 0]
    assert paddle.standard_gamma(paddle.full([99], 1e-4)).min() > 0
    assert paddle.zeros([3]).geometric_(1.0).tolist() == [1, 1, 1]


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: paddle.multinomial(-x), "expected a finite one"),
        (lambda x: paddle.multinomial(x / 0), "expected a finite one"),
        (lambda x: paddle.multinomial(x * 0, 2, True), "positive weights"),
        (lambda x: paddle.multinomial(x, 3), "positive weights"),
        (lambda x: paddle.multinomial(x, 4), "at most the 3"),
        (paddle.bernoulli, "probability"),
        (lambda x: paddle.binomial(x, x), "probability 2"),
        (lambda x: paddle.poisson(-x), "rate -1"),
        (lambda x: paddle.standard_gamma(-x), "parameter -1"),
        (lambda x: x.clone().geometric_(0.0), "probability 0"),
        (lambda x: x.clone().exponential_(0), "lam 0"),
    ],
)
def test_bad_parameters_are_refused(run, function, message):
    with pytest.raises(ValueError, match=message):
        run(function, [np.array([0.0, 1, 2])], paddle.CPUPlace())


def test_there_is_a_cuda_state_for_each_gpu():
    states = paddle.get_cuda_rng_state()
    assert len(states) == paddle.device.cuda.device_count()
    paddle.set_cuda_rng_state(states)
    assert paddle.get_cuda_rng_state() == states
