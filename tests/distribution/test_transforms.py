import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import paddle
from paddle import distribution as D
from paddle.distribution import constraint, variable

X = np.array([[0.3, 1.2, 0.7], [2.0, 0.1, 0.9]])


def affine(loc, scale):
    return D.AffineTransform(paddle.to_tensor(loc, "float64"), paddle.to_tensor(scale, "float64"))


TRANSFORMS = [
    lambda: affine(1.0, -2.0),
    D.ExpTransform,
    D.SigmoidTransform,
    D.TanhTransform,
    D.StickBreakingTransform,
    lambda: D.PowerTransform(paddle.to_tensor(-1.5, "float64")),
    lambda: D.ReshapeTransform((2, 3), (6,)),
    lambda: D.IndependentTransform(affine(0.0, [1.0, 2.0, 3.0]), 2),
    lambda: D.StackTransform([D.ExpTransform(), affine(0.0, 3.0)]),
    lambda: affine(0.0, 2.0)(D.ReshapeTransform((3,), (3, 1)))(D.TanhTransform()),
    lambda: D.ChainTransform([]),
]


@pytest.mark.parametrize("make", TRANSFORMS)
def test_inverse_shapes_and_log_determinant(make):
    transform, x = make(), paddle.to_tensor(X, stop_gradient=False)
    y = transform(x)
    assert_allclose(transform.inverse(y), X)
    assert transform.forward_shape(x.shape) == y.dims and transform.inverse_shape(y.shape) == x.dims
    assert transform._codomain.constraint(y).all()
    free = (y[:, :3] if make is D.StickBreakingTransform else y).flatten()
    rows = [paddle.grad(z, x, retain_graph=True)[0].numpy().ravel() for z in free]
    whole = D.ChainTransform([D.ReshapeTransform((2, 3), (2, 3)), transform])
    assert_allclose(whole.forward_log_det_jacobian(x), np.linalg.slogdet(rows)[1])
    assert_allclose(transform.inverse_log_det_jacobian(y), -transform.forward_log_det_jacobian(x))


def test_saturation():
    x = paddle.to_tensor([-200.0, 200.0])
    assert_allclose(D.SigmoidTransform().forward_log_det_jacobian(x), -200)
    assert_allclose(D.TanhTransform().forward_log_det_jacobian(x), math.log(4) - 400)
    sticks, x = D.StickBreakingTransform(), paddle.to_tensor([30.0, 1.0])
    assert_allclose(sticks.inverse(sticks(x)), x, 1e-4)


def test_transforms_that_are_not_injective():
    x = paddle.to_tensor(X)
    assert_allclose(D.AbsTransform().inverse(D.AbsTransform()(-x)), [-X, X])
    assert_allclose(D.SoftmaxTransform()(x), np.exp(X) / np.exp(X).sum(1, keepdims=True))
    for transform in D.AbsTransform(), D.SoftmaxTransform():
        with pytest.raises(NotImplementedError):
            transform(D.Normal(x, x)).log_prob(x)


def test_transformed_density_inside_and_outside_its_support():
    loc = paddle.to_tensor(X, stop_gradient=False)
    d = D.TransformedDistribution(D.Normal(loc, 1.0), [D.ExpTransform(), affine(1.0, 2.0)])
    y = np.array([0.0, 1.0, 4.0, np.nan]).reshape(-1, 1, 1)
    logs = d.log_prob(y)
    assert_allclose(logs, stats.lognorm(1, 1, 2 * np.exp(X)).logpdf(y))
    assert_allclose(paddle.grad(logs[2].sum(), loc)[0], math.log(1.5) - X)


def test_a_constant_log_determinant_counts_for_each_element_of_an_event():
    d = affine(0.0, 3.0)(D.Independent(D.Normal(X, 1.0), 1))
    assert (d.batch_shape, d.event_shape) == ((2,), (3,))
    assert_allclose(d.log_prob(X), stats.norm(3 * X, 3).logpdf(X).sum(1))
    assert D.StickBreakingTransform()(D.Normal(X, 1.0)).sample([5]).shape == [5, 2, 4]


def test_a_broadcasting_transform_gets_independent_draws():
    d = affine(np.zeros(3), 1.0)(D.Normal(np.array([[0.0], [100.0]]), 1.0))
    x = d.sample([2000]).numpy()
    assert_allclose(x.mean(0), [[0] * 3, [100] * 3], atol=0.1)
    assert_allclose(np.corrcoef(x.reshape(-1, 6).T), np.eye(6), atol=0.1)


def test_constraints_and_variables():
    x = paddle.to_tensor([[0.25, 0.75], [-1.0, 2.0]])
    assert constraint.simplex(x).tolist() == [True, False]
    assert constraint.Range(0, 0.5).check(x).tolist() == [[True, False], [False, False]]
    assert variable.Independent(variable.positive, 1).constraint(x).tolist() == [True, False]
    stack = variable.Stack([variable.positive, variable.real], 1)
    assert stack.constraint(x).tolist() == [[True, True], [False, True]]


def test_refusals():
    with pytest.raises(TypeError, match="expected a Tensor"):
        D.ExpTransform().forward(1.0)
    with pytest.raises(ValueError, match="same number of elements"):
        D.ReshapeTransform((2, 3), (5,))
    with pytest.raises(ValueError, match="2 slices"):
        D.StackTransform([D.ExpTransform()] * 2, 1).forward(paddle.to_tensor(X))
