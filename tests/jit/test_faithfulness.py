"""Scripts that give the same values with and without `to_static`, compiled or not."""

import dataclasses
import threading
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import nn

SCRIPTS, TICKS = [], 0
script = lambda function: SCRIPTS.append(function) or function  # noqa: E731


def tensor(*values, trains=False):
    return paddle.to_tensor(list(values), "float32", stop_gradient=not trains)


@script
def computed_names(compiled):
    holder = type("Holder", (), {})()
    holder.options = type("Options", (), {"rate_b": 1.0})()
    holder.options.rate_a = 2.0
    function = compiled(lambda x, key: x * getattr(holder.options, f"rate_{key}"))
    yield from (function(tensor(1), key) for key in "ab")
    holder.options.rate_a, type(holder.options).rate_b = 3.0, 4.0
    yield from (function(tensor(1), key) for key in "ab")


@script
def a_subclass_hides_an_attribute(compiled):
    base = type("Base", (), {"rate": 2.0, "double": property(lambda self: self.rate * 2)})
    thing = type("Child", (base,), {})()
    function = compiled(lambda x: x * thing.double)
    yield function(tensor(1))
    type(thing).rate = 5.0
    yield function(tensor(1))


@script
def whole_dataclasses_and_signed_zeros(compiled):
    options = dataclasses.make_dataclass("Options", ["gain"])(2.0)
    function = compiled(lambda x, o: x / sum(dataclasses.astuple(o), -0.0))
    for options.gain in 2.0, 3.0, 0.0, -0.0:
        yield function(tensor(1), options)


@script
def sizes_that_depend_on_data(compiled):
    for function in (
        lambda x: x * x[x > 0].shape[0],
        lambda x: x * (2 if x[x > 0].shape[0] == 1 else 3),
        lambda x: x * (2 if x[x > 0].shape == [1] else 3),
        lambda x: x * {1: 5}.get(x[x > 0].size, 7),
        lambda x: x * len(f"{x.sum()}"),
        lambda x: x * len(str(x[x > 0].size)),
        lambda x: x * len(set([x[x > 0].size, 1, 2])),  # noqa: C405
        lambda x: x * sum(map(lambda n: isinstance(n, int), x[x > 0].shape)),  # noqa: C417
    ):
        yield from map(compiled(function), (tensor(1, -1), tensor(1, 20)))


@script
def a_py_layer_with_state(compiled):
    class Counted(paddle.autograd.PyLayer):
        forward = staticmethod(lambda ctx, x: x * 2)

        @staticmethod
        def backward(ctx, grad):
            calls.append(1)
            return grad * len(calls)

    calls, function = [], compiled(lambda x: Counted.apply(x))
    for _ in range(3):
        function(x := tensor(1, trains=True)).backward()
        yield from (x.grad, len(calls))


@script
def scaled_and_accumulated_steps(compiled):
    net, scaler = nn.Linear(2, 1), paddle.amp.GradScaler(init_loss_scaling=8, incr_every_n_steps=2)
    optimizer = paddle.optimizer.Momentum(0.1, parameters=net.parameters())

    @compiled
    def step(x, updates):
        scaler.scale(net(x).sum()).backward()
        if updates:
            scaler.step(optimizer)
            scaler.update()
            optimizer.clear_grad()

    for n in range(12):
        if n == 6:
            optimizer.set_lr(0.5)
        if n == 8:
            net.set_state_dict({"weight": paddle.ones([2, 1]), "bias": tensor(3)})
        step(tensor(np.inf if n == 4 else n, 1), n % 2 == 1)
        yield net.weight.numpy()


@script
def weight_norm_and_other_memory(compiled):
    net = compiled(nn.utils.weight_norm(nn.Linear(2, 2)))
    for n in range(4):
        (y := net(tensor(1, 2))).sum().backward()
        yield from (y, net.weight_g.grad.numpy())
        net.weight_g.data = tensor(n, 2)
    net.to(dtype="float64")
    yield net(tensor(1, 2).astype("float64"))


@script
def data_and_constructors(compiled):
    def change(x):
        x.data.scale_(2.0)
        with paddle.no_grad():
            frozen = x * paddle.Tensor(np.float32([1, 2]))
        return (frozen * x).to("float64").to("cpu") + x.cpu()

    def replace(x):
        x.data = x * 3

    x = tensor(1, 2, trains=True)
    for function in [compiled(change)] * 2:
        (y := function(x)).sum().backward()
        yield from (y, x.numpy(), x.grad.numpy())
    for function in [compiled(replace)] * 2:
        function(x)
        yield x.numpy()


@script
def exceptions_half_way(compiled):
    state = types.SimpleNamespace(total=tensor(0))

    @compiled
    def function(x, index):
        state.total = state.total + 1
        try:
            return x[index]
        except IndexError:
            return -x[0]

    for index in 0, 5, 1:
        yield from (function(tensor(1, 2), paddle.to_tensor(index)), state.total)


@script
def an_index_in_a_tensor_makes_a_view(compiled):
    @compiled
    def function(x, index):
        x[index].scale_(2.0)
        return x

    yield function(paddle.ones([2, 2]), paddle.to_tensor(1))


@script
def recursion(compiled):
    @compiled
    def halved(x):
        return halved(x / 2) if x > 1 else x

    yield from (halved(tensor(9)), halved(tensor(3)))


@script
def another_thread_changes_a_global(compiled):
    def tick():
        global TICKS
        started.acquire()
        TICKS += 1
        done.release()

    def function(x):
        if started.locked() and not x.ndim - 1 and thread_is_due:
            started.release()
            done.acquire()
        return x + len(SCRIPTS)

    started, done, thread_is_due, before = threading.Lock(), threading.Lock(), True, TICKS
    started.acquire(), done.acquire()
    (thread := threading.Thread(target=tick)).start()
    function = compiled(function)
    function(tensor(1))
    thread.join()
    yield TICKS - before


@script
def a_branch_that_is_not_taken_gives_no_gradient(compiled):
    a, b = tensor(1, trains=True), tensor(2, trains=True)
    function = compiled(lambda x: x * a if x > 0 else x * b)
    for value in 1, -1:
        function(tensor(value)).backward()
        yield from (a.grad is None, b.grad is None)
        a.clear_grad(False), b.clear_grad(False)


@script
def weights_of_a_branch_decay_only_once_it_is_taken(compiled):
    a, b = nn.Linear(1, 1), nn.Linear(1, 1)
    optimizer = paddle.optimizer.AdamW(0.1, parameters=[*a.parameters(), *b.parameters()])

    @compiled
    def step(x):
        (a(x) if x > 0 else b(x)).sum().backward()
        optimizer.step()
        optimizer.clear_grad()

    for value in 1, 2, 3, -1, 1, 2, -2:
        step(tensor(value))
        yield from (a.weight.numpy(), b.weight.numpy())


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_a_script(script):
    outcomes = []
    for compiled in (lambda x: x, paddle.jit.to_static):
        paddle.seed(0)
        outcomes.append([np.asarray(x) for x in script(compiled)])
    for want, got in zip(*outcomes, strict=True):
        assert_allclose(got, want, rtol=1e-5)
