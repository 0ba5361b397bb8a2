import gc
import weakref

import numpy as np
import pytest

import paddle
from paddle import nn, static
from paddle.distributed.fleet import recompute as module
from paddle.distributed.fleet.utils import recompute


def block():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.Dropout(0.3), nn.Tanh())


def plainly(function, *args, **kwargs):
    return function(*args, **kwargs)


def trained(call, compile=lambda step: step, amp=False):
    """The state of two blocks after some steps, and the next random number."""
    paddle.seed(1)
    net = nn.Sequential(block(), block())
    optimizer = paddle.optimizer.SGD(0.1, parameters=net.parameters())

    @compile
    def step(x):
        with paddle.amp.auto_cast(amp, dtype="bfloat16"):
            loss = call(lambda x: net[1](call(net[0], x)), x).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()

    for _ in range(3):
        step(paddle.randn([8, 4]))
    return np.concatenate(
        [x.numpy().ravel() for x in (*net.state_dict().values(), paddle.rand([]))]
    )


@pytest.mark.parametrize("options", [{}, {"amp": True}, {"compile": paddle.jit.to_static}])
def test_training_is_that_of_the_plain_call(options):
    np.testing.assert_allclose(trained(recompute, **options), trained(plainly, **options), 0, 1e-5)


def test_activations_are_not_kept_and_are_computed_once_more():
    arrays = []

    def function(x, *, scale):
        hidden = (x * scale).tanh()
        arrays.append(weakref.ref(hidden._array))
        return {"out": hidden * hidden + 1}

    x = paddle.to_tensor([0.1, 0.2], stop_gradient=False)
    y = recompute(function, x, scale=2, use_reentrant=False)["out"]
    gc.collect()
    assert arrays[0]() is None
    y.sum().backward()
    assert len(arrays) == 2
    t = np.tanh([0.2, 0.4])
    np.testing.assert_allclose(x.grad.numpy(), 4 * t * (1 - t * t), rtol=1e-5)


def test_second_gradient():
    x = paddle.to_tensor(2.0, stop_gradient=False)
    (slope,) = paddle.grad(recompute(lambda x: x * x * x, x), x, create_graph=True)
    assert (slope.item(), paddle.grad(slope, x)[0].item()) == (12, 12)


def test_a_change_before_backward_is_an_error():
    x, weight = paddle.ones([2], requires_grad=True) * 1, paddle.ones([2], requires_grad=True)
    for changed in x, weight:
        y = recompute(lambda x: (x * weight).tanh(), x)
        with paddle.no_grad():
            changed.scale_(2)
        with pytest.raises(RuntimeError, match=r"in ?place"):
            y.sum().backward()


def test_a_function_that_acts_otherwise_in_backward_is_an_error():
    net = block()
    y = recompute(net, paddle.randn([8, 4]))
    net.eval()
    with pytest.raises(RuntimeError, match="ran again"):
        y.sum().backward()


def test_a_program_computes_the_values_again():
    def gradient(call):
        with static.program_guard(program := static.Program()):
            x = static.data("x", [None])
            x.stop_gradient = False
            (grad,) = static.gradients(call(lambda x: x.tanh().square(), x).sum(), x)
        return str(program), static.Executor().run(program, {"x": np.float32([1, 2])}, [grad])[0]

    (text, got), (plain_text, expected) = gradient(recompute), gradient(plainly)
    assert text.count("tanh") > plain_text.count("tanh")
    np.testing.assert_allclose(got, expected)


@pytest.mark.parametrize("segments", [1, 2, 3])
def test_a_sequence_in_segments(segments):
    net = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2), nn.Sigmoid(), nn.Tanh())
    x = paddle.ones([1, 2], requires_grad=True)
    y = module.recompute_sequential({"segments": segments}, net, x)
    assert paddle.grad(y, x)[0].tolist() == paddle.grad(net(x), x)[0].tolist()


def test_a_second_gradient_goes_through_a_recomputed_value_that_leaves_a_compiled_call():
    def slopes(wrap):
        paddle.seed(0)
        layer = paddle.nn.utils.weight_norm(paddle.nn.Linear(3, 3))
        x = paddle.randn([2, 3]).requires_grad_()
        y = wrap(layer)(x)
        (first,) = paddle.grad((y * y).sum(), x, create_graph=True)
        return paddle.grad((first * first).sum(), [layer.weight_v, layer.weight])

    compiled = slopes(lambda layer: paddle.jit.to_static(lambda x: recompute(layer, x)))
    for got, wanted in zip(compiled, slopes(lambda layer: layer), strict=True):
        np.testing.assert_allclose(got, wanted, 1e-4, 1e-5)
