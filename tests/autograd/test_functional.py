import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle.autograd.functional import Hessian, Jacobian, jvp, vjp

X, Y = np.array([[1.0, 2], [3, 4]]), np.array([1.0, 2])


def tensors(*arrays):
    return [paddle.to_tensor(x) for x in arrays]


def test_products_take_a_vector_on_either_side():
    x, y, ones = tensors(X, Y, np.ones((2, 2)))
    result, (by_x, by_y) = vjp(paddle.multiply, [x, y], x)
    assert_allclose(result, X * Y)
    assert_allclose(by_x, X * Y)
    assert_allclose(by_y, (X * X).sum(0))
    assert_allclose(jvp(paddle.multiply, [x, y], [ones, y])[1], Y + X * Y)
    assert x.stop_gradient


def test_a_tensor_given_twice_is_two_arguments():
    (x,) = tensors(X)
    x.stop_gradient = False
    first, second = vjp(lambda a, b: a * a, [x, x])[1]
    assert_allclose(first, 2 * X)
    assert not second.any()


def test_nested_products_can_be_trained():
    x, weight = tensors(Y, 2.0 * np.ones(()))
    weight.stop_gradient = False
    curvature = jvp(lambda a: jvp(lambda b: weight * b**3, a)[1], x)[1]
    assert_allclose(curvature, 12 * Y)
    curvature.sum().backward()
    assert_allclose(weight.grad, 6 * Y.sum())


def test_matrices_join_all_arguments_and_results():
    x, y = tensors(X, Y)
    jacobian = Jacobian(lambda a, b: (a * b, a.sum(1)), [x, y])
    assert jacobian.shape == (6, 6)
    assert jacobian[2].tolist() == [0, 0, 1, 0, 3, 0]
    assert jacobian[5].tolist() == [0, 0, 1, 1, 0, 0]
    hessian = Hessian(lambda a: (a**3).sum(1, keepdim=True), x, is_batched=True)
    assert_allclose(hessian[:], [np.diag(6 * row) for row in X])


def test_wrong_shapes_are_refused():
    x, y = tensors(X, Y)
    with pytest.raises(ValueError, match=r"jvp: got v of shapes \[\[2\]\]"):
        jvp(paddle.exp, x, y)
    with pytest.raises(RuntimeError, match="expected one number"):
        Hessian(paddle.exp, x)
