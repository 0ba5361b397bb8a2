"""Each distribution against scipy.stats."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import paddle
from paddle import distribution as D

A, B, P = np.array([[0.7], [3.5]]), np.array([0.4, 1.0, 2.5]), np.array([0.1, 0.5, 0.8])
WEIGHTS = np.array([[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]])
COVARIANCE = np.array([[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 1.5]])

CASES = {
    D.Normal: ((A, B), stats.norm),
    D.LogNormal: ((A, B / 4), lambda m, s: stats.lognorm(s, scale=np.exp(m))),
    D.Uniform: ((-A, B), lambda a, b: stats.uniform(a, b - a)),
    D.Laplace: ((A, B), stats.laplace),
    D.Cauchy: ((A, B), stats.cauchy),
    D.Gumbel: ((A, B), stats.gumbel_r),
    D.Exponential: ((B,), lambda rate: stats.expon(scale=1 / rate)),
    D.Gamma: ((A, B), lambda a, rate: stats.gamma(a, scale=1 / rate)),
    D.Chi2: ((B,), stats.chi2),
    D.Beta: ((A, B), stats.beta),
    D.StudentT: ((B + 2, A, B), stats.t),
    D.Bernoulli: ((P,), stats.bernoulli),
    D.Geometric: ((P,), lambda p: stats.geom(p, loc=-1)),
    D.Poisson: ((B * 10,), stats.poisson),
    D.Binomial: ((np.array([[4], [200]]), P), stats.binom),
}
DISCRETE = D.Bernoulli, D.Geometric, D.Poisson, D.Binomial
each = pytest.mark.parametrize("cls", CASES)


def pair(cls):
    arguments, reference = CASES[cls]
    return cls(*arguments), reference(*arguments)


def log_prob(reference, x):
    with np.errstate(all="ignore"):
        return (
            getattr(reference, "logpmf", None)(x)
            if hasattr(reference.dist, "pmf")
            else reference.logpdf(x)
        )


def tensor(x, dtype="float64"):
    return paddle.to_tensor(x, dtype)


def trained(x):
    return paddle.to_tensor(x, "float64", stop_gradient=False)


@each
def test_densities_and_summaries(cls):
    ours, theirs = pair(cls)
    x = np.array([-9, -1, 0, 1, 2, 30, np.nan] + [0.3] * (cls is not D.Bernoulli))
    x = x.reshape(-1, *[1] * len(ours.batch_shape))
    assert ours.batch_shape == theirs.entropy().shape and ours.event_shape == ()
    assert_allclose(ours.log_prob(tensor(x)), log_prob(theirs, x), 1e-9, 1e-12)
    assert not ours.prob(tensor(x[:2] * np.inf)).any() and not ours.prob(math.inf).any()
    assert_allclose(ours.entropy(), theirs.entropy(), 1e-9)
    if cls is not D.Cauchy:
        assert_allclose(ours.mean, theirs.mean())
        assert_allclose(ours.variance, theirs.var())
        assert_allclose(ours.stddev, theirs.std())
    if hasattr(ours, "cdf"):
        assert_allclose(ours.cdf(x), theirs.cdf(x), atol=1e-15)
    if hasattr(ours, "icdf"):
        levels = np.array([0, 1e-9, 0.3, 0.5, 0.9, 1, 2]).reshape(-1, *x.shape[1:])
        assert_allclose(ours.icdf(levels), theirs.ppf(levels))


@each
def test_samples_follow_the_distribution(cls):
    ours, theirs = pair(cls)
    x = ours.sample([4000])
    assert x.dtype == paddle.float64 and x.shape == [4000, *ours.batch_shape]
    for level in 0.1, 0.5, 0.9:
        end = theirs.ppf(level)
        assert_allclose((x.numpy() <= end).mean(0), theirs.cdf(end), atol=0.035)
    assert ours.sample([0, 2]).shape == [0, 2, *ours.batch_shape]


@each
def test_python_numbers_give_the_default_dtype(cls):
    ours = cls(*(x.flat[0].item() for x in CASES[cls][0]))
    x = ours.sample()
    assert x.shape == ([1] if cls is D.Poisson else [])
    assert x.dtype == ours.log_prob(x).dtype == ours.entropy().dtype == paddle.float32


@pytest.mark.parametrize("cls", [x for x in CASES if x not in (D.Gumbel, D.StudentT)])
def test_divergence_is_the_mean_log_ratio(cls):
    arguments, reference = CASES[cls]
    first, last = ([x.flat[n] for x in arguments] for n in (0, -1))
    p, q = reference(*first), reference(*last)
    if cls in DISCRETE:
        x = np.arange(min(p.support()[1], 400) + 1)
        expected = p.pmf(x) @ (p.logpmf(x) - q.logpmf(x))
    else:
        levels, weights = np.polynomial.legendre.leggauss(400)
        x = p.ppf((levels + 1) / 2)
        expected = weights @ (p.logpdf(x) - q.logpdf(x)) / 2
    ours = cls(*first)
    assert_allclose(D.kl_divergence(ours, cls(*last)), expected, 1e-3)
    assert_allclose(ours.kl_divergence(ours), 0, atol=1e-12)


@pytest.mark.parametrize("cls", [x for x in CASES if x not in (*DISCRETE, D.Cauchy)])
def test_reparameterised_samples_have_the_gradient_of_the_mean(cls):
    arguments = [trained(x.flat[-1]) for x in CASES[cls][0]]
    got = paddle.grad(cls(*arguments).rsample([20000]).mean(), arguments)
    expected = paddle.grad(cls(*arguments).mean, arguments, allow_unused=True)
    assert_allclose(got, [0 if x is None else x.item() for x in expected], 0.05, 0.04)


def vector_cases(x):
    weights = x / x.sum(-1, keepdim=True)
    return [
        D.Normal(x, x),
        D.Beta(x, 2.0),
        D.Binomial(7, weights),
        D.ContinuousBernoulli(weights),
        D.Dirichlet(x),
        D.Multinomial(5, x),
        D.Independent(D.Poisson(x), 1),
        D.MultivariateNormal(x, COVARIANCE),
    ]


def test_a_program_with_an_unknown_batch_agrees_with_eager_mode():
    with paddle.static.program_guard(program := paddle.static.Program()):
        x = paddle.static.data("x", [-1, 3], "float64")
        cases = vector_cases(x)
        fetches = [(y := d.sample([2]), d.log_prob(y), d.entropy()) for d in cases]
        choice = D.Categorical(x)
        fetches += [choice.log_prob(choice.sample().unsqueeze(-1))]
    assert cases[0].batch_shape == (-1, 3)
    *results, chosen = paddle.static.Executor().run(program, {"x": WEIGHTS}, fetches)
    assert chosen.shape == (2, 1) and (chosen < 0).all()
    for n, d in enumerate(vector_cases(tensor(WEIGHTS))):
        y, logs, entropy = results[3 * n : 3 * n + 3]
        assert_allclose(logs, d.log_prob(y), 1e-9)
        assert_allclose(entropy, d.entropy(), 1e-9)


def test_certain_events():
    ends = tensor([0.0, 1.0])
    assert D.Bernoulli(ends).prob([[0.0], [1.0]]).tolist() == [[1, 0], [0, 1]]
    assert D.Bernoulli(ends).kl_divergence(D.Bernoulli(1.0)).tolist() == [math.inf, 0]
    assert D.Binomial(5, ends).prob([[0.0], [5.0]]).tolist() == [[1, 0], [0, 1]]
    assert D.Binomial(5, 0.5).kl_divergence(D.Binomial([4, 5], 0.5)).tolist() == [math.inf, 0]
    assert D.Uniform(0, 2).kl_divergence(D.Uniform(0, 1)).item() == math.inf
    certain = D.Bernoulli(ends), D.Binomial(5, ends), D.Geometric(1.0), D.Poisson(0.0)
    for d in *certain, D.Multinomial(4, ends):
        assert_allclose(d.entropy(), 0, atol=1e-12)
        assert (d.sample([20]) == d.mean).all()
        assert_allclose(d.prob(d.mean), 1)


def test_large_parameters_in_float32():
    n = 2.0**22
    for ours, theirs, x in [
        (D.Poisson(n), stats.poisson(n), n + 100),
        (D.Binomial(n, 0.25), stats.binom(n, 0.25), n / 4),
        (D.Gamma(n, 1.0), stats.gamma(n), n),
        (D.Beta(n, n), stats.beta(n, n), 0.5),
        (D.StudentT(1e20, 0.0, 1.0), stats.norm(), 2.0),
    ]:
        assert_allclose(ours.log_prob(x), log_prob(theirs, x), 1e-6)
        assert_allclose(ours.entropy(), stats.norm(0, theirs.std()).entropy(), 1e-5)
    assert D.Multinomial(10**12, tensor(P)).sample().sum() == 10**12


def test_small_concentrations_do_not_underflow():
    for d in D.Dirichlet([1e-4, 3e-4]), D.Beta(1e-4, 3e-4):
        x = d.sample([4000])
        assert_allclose(x.mean(0), d.mean, atol=0.03)
        assert_allclose(x.var(0), d.variance, atol=0.03)
        assert d.log_prob(x).isfinite().all()


def test_gradients_at_corners():
    a = trained(1.0)
    logs = D.Gamma(a, 1.0).log_prob([2.0, -1.0])
    assert_allclose(paddle.grad(logs[0], a)[0], math.log(2) - special.psi(1))
    p = trained([0.0, 1.0])
    assert paddle.grad(D.Bernoulli(p).log_prob([0.0, 1.0]).sum(), p)[0].tolist() == [-1, 1]
    p = trained(0.3)
    slope = (stats.binom(9, 0.3001).entropy() - stats.binom(9, 0.2999).entropy()) / 2e-4
    assert_allclose(paddle.grad(D.Binomial(9, p).entropy(), p)[0], slope, 1e-5)


def test_which_samples_carry_gradients_and_seeds():
    x = trained(2.0)
    assert D.Normal(x, x).sample().requires_grad and not D.Gamma(x, x).sample().requires_grad
    assert D.Uniform(0, 1).sample([3], 7).tolist() == D.Uniform(0, 1).sample([3], 7).tolist()
    relaxed = D.Bernoulli(0.3).rsample([4000], temperature=0.01).sigmoid()
    assert_allclose(relaxed.mean(), 0.3, atol=0.03)


def test_complex_normal():
    d = D.Normal(1 + 2j, 2.0)
    parts = stats.norm([1, 2], math.sqrt(2))
    assert_allclose(d.log_prob(1j), parts.logpdf([0, 1]).sum(), 1e-6)
    assert_allclose(d.entropy(), parts.entropy().sum(), 1e-6)
    assert_allclose(d.kl_divergence(D.Normal(2j, 1.0)), 4 - math.log(4), 1e-6)
    assert_allclose(d.sample([8000]).imag().var(), 2, 0.06)


def test_categorical_is_a_softmax_throughout():
    d = D.Categorical(np.log(WEIGHTS) - 5)
    assert_allclose(d.probs(paddle.to_tensor([2, 0, 1])), WEIGHTS[:, [2, 0, 1]])
    assert_allclose(d.probs(paddle.to_tensor([[2], [0]])), [[0.5], [0.6]])
    assert_allclose(D.Independent(d, 1).prob(paddle.to_tensor([2, 0])), 0.3)
    assert_allclose(d.entropy(), stats.entropy(WEIGHTS, axis=1))
    assert_allclose((d.sample([4000]) == 0).mean(0), WEIGHTS[:, 0], atol=0.03)
    divergence = d.kl_divergence(D.Categorical(np.zeros(3)))
    assert_allclose(divergence, stats.entropy(WEIGHTS, np.ones(3), axis=1)[:, None])
    masked = D.Categorical(logits := trained([0, -np.inf, 0]))
    assert_allclose(masked.probs([-1, 0, 1, 3]), [0, 0.5, 0, 0])
    assert paddle.grad(masked.entropy() + masked.kl_divergence(masked), logits)[0].isfinite().all()
    assert d.kl_divergence(masked).isinf().all()


def test_dirichlet_and_multinomial():
    ours, theirs = D.Dirichlet(B), stats.dirichlet(B)
    assert_allclose(ours.log_prob(WEIGHTS), theirs.logpdf(WEIGHTS.T))
    assert_allclose(ours.entropy(), theirs.entropy())
    assert_allclose(ours.variance, theirs.var())
    ours, theirs = D.Multinomial(6, WEIGHTS * 3), stats.multinomial(6, WEIGHTS)
    counts = np.array([[[1, 2, 3]], [[6, 0, 0]], [[1, 1, 1]], [[-1, 4, 3]]])
    assert_allclose(ours.log_prob(paddle.to_tensor(counts)), theirs.logpmf(counts))
    assert_allclose(ours.entropy(), theirs.entropy())
    x = ours.sample([4000])
    assert_allclose(x.mean(0), ours.mean, 0.06)
    assert_allclose(x.var(0), ours.variance, 0.1)


@pytest.mark.parametrize(
    "form",
    [
        {"covariance_matrix": COVARIANCE},
        {"precision_matrix": np.linalg.inv(COVARIANCE)},
        {"scale_tril": np.linalg.cholesky(COVARIANCE)[None]},
    ],
)
def test_multivariate_normal(form):
    ours, theirs = D.MultivariateNormal(WEIGHTS, **form), stats.multivariate_normal(cov=COVARIANCE)
    x = ours.sample([4000])
    assert_allclose(np.cov(x[:, 1].numpy().T), COVARIANCE, atol=0.15)
    assert_allclose(ours.log_prob(x[:3]), theirs.logpdf(x[:3].numpy() - WEIGHTS))
    assert_allclose(ours.entropy(), [theirs.entropy()] * 2)
    assert_allclose(ours.covariance_matrix @ ours.precision_matrix, [np.eye(3)] * 2, atol=1e-12)
    cross = (np.trace(COVARIANCE) + (WEIGHTS**2).sum(1) + 3 * math.log(math.tau)) / 2
    standard = D.MultivariateNormal(np.zeros(3), np.eye(3))
    assert_allclose(ours.kl_divergence(standard), cross - theirs.entropy())


@pytest.mark.parametrize("p", [1e-6, 0.3, 0.49, 0.5, 0.9])
def test_continuous_bernoulli(p):
    def mean(function, end=1):
        areas = (
            integrate.quad(lambda x, f=f: f(x) * p**x * (1 - p) ** (1 - x), 0, top)[0]
            for f, top in ((function, end), (np.ones_like, 1))
        )
        return next(areas) / next(areas)

    d = D.ContinuousBernoulli(tensor(p))
    assert_allclose(d.mean, mean(lambda x: x))
    assert_allclose(d.variance, mean(np.square) - mean(lambda x: x) ** 2)
    assert_allclose(d.cdf(0.3), mean(np.ones_like, 0.3))
    assert_allclose(d.icdf(d.cdf(0.3)), 0.3)
    assert_allclose(d.entropy(), -mean(lambda x: d.log_prob(x).item()), atol=1e-12)
    assert_allclose(d.kl_divergence(D.ContinuousBernoulli(tensor(0.5))), -d.entropy(), atol=1e-12)


def test_lkj_correlations_follow_a_beta_distribution():
    factors = D.LKJCholesky(4, tensor(1.5)).sample([3000])
    matrices = (factors @ factors.mT).numpy()
    assert_allclose(matrices.diagonal(0, 1, 2), 1)
    for row, column in (1, 0), (3, 2):
        assert stats.kstest(matrices[:, row, column], stats.beta(2.5, 2.5, -1, 2).cdf).pvalue > 1e-3
    density = D.LKJCholesky(2, B).log_prob([[1, 0], [0.6, 0.8]])
    assert_allclose(density, stats.beta(B, B, -1, 2).logpdf(0.6))
    # The 3 by 3 correlation matrices fill a volume of pi ** 2 / 2.
    assert_allclose(D.LKJCholesky(3).prob(paddle.eye(3)), 2 / math.pi**2, 1e-6)


class Waiting(D.ExponentialFamily):
    _mean_carrier_measure = 0

    def __init__(self, rate):
        super().__init__(rate.shape)
        self.rate = rate

    @property
    def _natural_parameters(self):
        return (-self.rate,)

    def _log_normalizer(self, x):
        return -paddle.log(-x)


def test_an_exponential_family_needs_only_its_normaliser():
    rate, other = trained(B), tensor(A)
    assert_allclose(Waiting(other).entropy(), D.Exponential(other).entropy())
    assert Waiting(other).entropy().stop_gradient
    got, expected = (cls(rate).kl_divergence(cls(other)) for cls in (Waiting, D.Exponential))
    assert_allclose(got, expected)
    assert_allclose(*(paddle.grad(x.sum(), rate)[0] for x in (got, expected)))


def test_the_nearest_registered_rule_is_used():
    class Special(D.Normal):
        pass

    D.register_kl(Special, D.Normal)(lambda p, q: "special")
    assert D.kl_divergence(Special(0, 1), Special(0, 1)) == "special"
    assert D.kl_divergence(D.Normal(0, 1), Special(1, 1)) == 0.5
    with pytest.raises(NotImplementedError, match="a Beta and a Gamma"):
        D.kl_divergence(D.Beta(1, 1), D.Gamma(1, 1))


@pytest.mark.parametrize(
    "make",
    [
        lambda: D.Chi2(-1.0),
        lambda: D.StudentT(1.0, 0.0, [1.0, 0.0]),
        lambda: D.Normal([0, 0], [1, 1, 1]),
        lambda: D.Dirichlet(1.0),
        lambda: D.Multinomial(0, P),
        lambda: D.MultivariateNormal(P),
        lambda: D.MultivariateNormal(P, np.eye(2)),
        lambda: D.LKJCholesky(1),
        lambda: D.Independent(D.Normal(0, 1), 1),
        lambda: D.Cauchy(0, 1).stddev,
    ],
)
def test_refusals(make):
    with pytest.raises(ValueError, match="InvalidArgument"):
        make()
