"""Which gradients carry a history, and what may be done with those that do not."""

import gc
import weakref

import pytest

import paddle
from paddle import static


def leaf():
    return paddle.to_tensor([1.0, 2.0], stop_gradient=False)


def test_an_average_of_gradients_keeps_no_history():
    x, average = leaf(), paddle.zeros([2])
    assert x._grad_ivar() is None
    for _ in range(2):
        (x * x).sum().backward()
        x.grad.scale_(0.5)
        average = 0.5 * average + x._grad_ivar()
        x.clear_grad()
    assert average.grad_fn is None and average.tolist() == [1.5, 3]


@pytest.mark.parametrize("wrap", [lambda f: f, paddle.jit.to_static])
def test_a_constant_gradient_can_be_differentiated_and_changed(wrap):
    def slope(x):
        (grad,) = paddle.grad((3 * x).sum(), x, create_graph=True)
        return grad.scale_(2)

    x = leaf()
    grad = wrap(slope)(x)
    assert not grad.stop_gradient and grad.tolist() == [6, 6]
    (grad * x).sum().backward()
    assert x.grad.tolist() == [6, 6]
    assert paddle.grad((3 * x).sum(), x)[0].stop_gradient


def test_the_hessian_of_a_linear_function_is_differentiable_zeros():
    x = leaf()
    matrix = paddle.autograd.hessian(x.sum(), x)[:]
    assert not matrix.stop_gradient and not matrix.any()


def test_pack_hooks_see_the_flag_and_add_no_history():
    packed = []

    def pack(x):
        packed.append((x.stop_gradient, (x * 2).stop_gradient, weakref.ref(x)))
        return x

    x = leaf()
    gc.disable()
    try:
        with paddle.autograd.saved_tensors_hooks(pack, lambda x: x):
            y = (x * x).exp()
        (grad,) = paddle.grad(y.sum(), x, create_graph=True)
        assert paddle.allclose(grad, 2 * x * y)
        del y, grad
        assert [flags[:2] for flags in packed[:2]] == [(False, True)] * 2
        assert all(alive() is None for *_, alive in packed)
    finally:
        gc.enable()


def test_a_program_lists_its_last_parameter_first():
    paddle.enable_static()
    x, layer = static.data("x", [None, 3]), paddle.nn.Linear(3, 2)
    x.stop_gradient = False
    assert (x.type().shape, x.type().dtype) == ([-1, 3], paddle.float32)
    assert not static.gradients(x.sum(), x)[0].stop_gradient
    optimizer = paddle.optimizer.Momentum()
    _, pairs = optimizer.minimize(layer(x).sum())
    assert [(p.name, grad.stop_gradient) for p, grad in pairs] == [
        (layer.bias.name, True),
        (layer.weight.name, True),
    ]
    assert next(iter(optimizer.state_dict())).startswith(layer.weight.name)
