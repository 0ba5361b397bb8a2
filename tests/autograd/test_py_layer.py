import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle.autograd import PyLayer, hessian, jacobian, saved_tensors_hooks
from paddle.testing.running import run_eagerly, run_recorded

X = np.array([0.5, -1.0, 2.0])


@pytest.fixture(params=[run_eagerly, run_recorded])
def run(request):
    def running(function, *arrays):
        def tracked(*tensors):
            for x in tensors:
                x.stop_gradient = False
            return function(*tensors)

        return request.param(tracked, arrays, paddle.CPUPlace())

    return running


class Exp(PyLayer):
    @staticmethod
    def forward(ctx, x, factor=1):
        y = x.exp()
        ctx.save_for_backward(y)
        ctx.factor = factor
        return y

    @staticmethod
    def backward(ctx, grad):
        (y,) = ctx.saved_tensor()
        return grad * y * ctx.factor


class Several(PyLayer):
    @staticmethod
    def forward(ctx, pair, label):
        order = pair[0] * 1
        ctx.mark_non_differentiable(order)
        return pair[0], label, [pair[1] * 2, order]

    @staticmethod
    def backward(ctx, first, rest):
        return first * 3 + rest[1], rest[0] + 5


class Doubles(PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x.scale_(2.0)

    @staticmethod
    def backward(ctx, grad):
        return grad * 7


def test_gradients_of_two_orders(run):
    def slopes(x):
        (first,) = paddle.grad(Exp.apply(x, factor=3), x, create_graph=True)
        return first, *paddle.grad(first, x)

    assert_allclose(run(slopes, X), [3 * np.exp(X), 9 * np.exp(X)])


def test_nested_arguments_and_unused_results(run):
    def slopes(x, y):
        same, label, (_, order) = Several.apply([x, y], "label")
        assert (label, order.stop_gradient, same is x) == ("label", True, False)
        return paddle.grad(same, [x, y])

    assert [g.tolist() for g in run(slopes, X, X)] == [[3] * 3, [5] * 3]


def test_an_input_that_forward_changes_takes_the_new_history(run):
    def slope(x):
        y = x * 1
        assert Doubles.apply(y) is y
        return y, *paddle.grad(y, x)

    assert_allclose(run(slope, X), [2 * X, [7] * 3])


def test_inside_a_composition(run):
    op = paddle.register_op("test.steep", composition=lambda x: Exp.apply(x, 2), replace=True)
    assert_allclose(run(lambda x: paddle.grad(op(x), x), X)[0], 2 * np.exp(X))


def test_faults_are_named():
    x = paddle.to_tensor(X, stop_gradient=False)
    y = Exp.apply(x)
    y.backward()
    with pytest.raises(RuntimeError, match="Exp: the tensors saved"):
        y.backward()
    y = Exp.apply(x)
    with paddle.no_grad():
        y.zero_()
    with pytest.raises(RuntimeError, match=r"Exp: .* inplace"):
        y.backward()
    with pytest.raises(ValueError, match="Exp: backward returned 1 gradients"):
        Exp.apply(x, x).backward()


def test_a_history_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        y = Exp.apply(paddle.to_tensor(X, stop_gradient=False))
        y.backward(retain_graph=True)
        array = weakref.ref(y._array)
        del y
        assert array() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("function", [paddle.exp, Exp.apply])
def test_saved_tensors_are_packed(function):
    x = paddle.to_tensor(X, stop_gradient=False)
    with saved_tensors_hooks(lambda x: x.numpy(), lambda array: paddle.to_tensor(array * 2)):
        y = function(x)
    with paddle.no_grad():
        y.zero_()
    y.backward()
    assert_allclose(x.grad, 2 * np.exp(X))


def test_jacobian_and_hessian(run):
    def matrices(x, batch):
        whole = jacobian(x * x.sum(), x)
        assert whole.shape == [3, 3]
        rows = jacobian(batch**2, (batch, batch), batch_axis=0)[1]
        return whole + 0, whole[-1, 1:], rows[:, 1], hessian((x**3).sum(), x)[:]

    whole, part, rows, second = run(matrices, X, np.ones((2, 3)))
    assert_allclose(whole, X[:, None] + np.eye(3) * X.sum())
    assert_allclose(part, whole[-1, 1:])
    assert_allclose(rows, [[0, 2, 0]] * 2)
    assert_allclose(second, np.diag(6 * X))


def test_the_history_can_be_drawn(tmp_path):
    paddle.ones([1], requires_grad=True).tanh().backward(dump_backward_graph_path=tmp_path)
    assert '[label="tanh"]' in (tmp_path / "backward.dot").read_text()
