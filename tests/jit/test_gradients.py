"""Every tensor that leaves a compiled call has the gradient that it has in eager mode."""

import functools
import itertools
import math
import types

import pytest

import paddle
from paddle import nn

SCRIPTS = []
script = lambda function: SCRIPTS.append(function) or function  # noqa: E731
LEAF = functools.partial(paddle.to_tensor, [1.0, -3.0], stop_gradient=False)


def raises(action):
    try:
        action()
    except (RuntimeError, ValueError):
        return True
    return False


@script
def activations_kept_by_a_hook(compiled):
    net, kept = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2)), {}
    net[1].register_forward_post_hook(lambda layer, x, y: kept.update(features=y))
    model = compiled(net)
    for _ in range(3):
        scores = model(LEAF())
        kept["features"].retain_grads()
        kept["features"].register_hook(lambda grad: grad * 2)
        scores[0].backward()
        yield kept["features"].grad, net[0].weight.grad


@script
def between_results_and_views(compiled):
    @compiled
    def function(x):
        hidden = x * 3
        column = hidden.reshape([2, 1])
        return hidden, column, (column * column).sum() + hidden.sin().sum()

    hidden, column, loss = function(x := LEAF())
    yield paddle.grad(loss + column.sum(), [x, hidden, column], retain_graph=True)
    (slope,) = paddle.grad(loss, hidden, create_graph=True)
    yield paddle.grad((slope**2).sum(), [x, hidden, column])


@script
def separate_passes(compiled):
    @compiled
    def function(a, b):
        trunk = a.exp()
        return (trunk * 2).sum(), trunk.sin().sum(), (b * b).sum(), (b + 1).sum()

    first, second, square, linear = function(a := LEAF(), b := LEAF())
    for loss in square, first, linear, linear, second, square:
        yield raises(loss.backward), a.grad, b.grad


@script
def one_pass_for_each_input(compiled):
    loss = compiled(lambda a, b: (a * a).sum() + b.exp().sum())(a := LEAF(), b := LEAF())
    yield paddle.grad(loss, a), paddle.grad(loss, b), raises(lambda: paddle.grad(loss, a))


@script
def a_gradient_that_is_part_of_a_broadcast_takes_more(compiled):
    function, x = compiled(lambda x, y: paddle.stack([x, y]).sum(0).exp()), LEAF()
    for _ in range(2):
        function(x, paddle.ones([2])).sum().backward()
        yield x.grad


@script
def a_view_follows_later_writes_and_a_leaf_passes_a_branch(compiled):
    base, addend = paddle.ones([2, 2]), LEAF()
    row = compiled(lambda x: x[0])(base)
    base.add_(addend)
    yield paddle.grad(row, addend)

    @compiled
    def function(x):
        leaf = x.detach().requires_grad_()
        return leaf * 2 if x[0] > 0 else leaf * 3

    yield function(LEAF())


@script
def leaves_made_in_the_call(compiled):
    @compiled
    def function(x, goes_backward):
        point, alias = x.clone().detach(), x.detach()
        point.stop_gradient = alias.stop_gradient = False
        loss = (point * point * alias).sum()
        if goes_backward:
            loss.backward(retain_graph=True)
        return point, alias, loss

    for goes_backward in False, True:
        point, alias, loss = function(x := LEAF(), goes_backward)
        yield point.grad, point.is_leaf
        loss.backward()
        yield point.grad, alias.grad, x.grad


@script
def flags_set_after_a_use(compiled):
    @compiled
    def function(x):
        hidden = x * 2
        first = (hidden * hidden).sum()
        hidden.stop_gradient = True
        second = (hidden * x).sum()
        hidden.stop_gradient = False
        return hidden, first + second + hidden.exp().sum()

    hidden, loss = function(x := LEAF())
    loss.backward()
    yield x.grad, hidden.grad


@script
def weights_that_are_frozen_for_a_part_of_a_step(compiled):
    a, b = LEAF(), LEAF()
    optimizer = paddle.optimizer.SGD(0.1, parameters=[a])

    @compiled
    def step():
        loss = (a * b).sum()
        a.stop_gradient = True
        loss.backward()
        a.stop_gradient = False
        optimizer.step()
        optimizer.clear_grad()
        a.stop_gradient = True
        (a * b).sum().backward()
        a.stop_gradient = False

    for _ in range(2):
        yield step(), a, a.grad, b.grad


@script
def an_input_may_change_before_backward(compiled):
    x, weight = paddle.to_tensor([1.0, 2.0]), LEAF()
    loss = compiled(lambda x: ((x + 1) * weight).sum())(x)
    x.zero_()
    loss.backward()
    yield weight.grad


@script
def a_written_argument(compiled):
    x, total = LEAF(), paddle.zeros([2])
    fill = compiled(lambda total, x: total.add_(x * x).sin().sum())
    yield paddle.grad(fill(total, x), [total, x])


@script
def results_of_branches_and_loops(compiled):
    def branch(x):
        hidden = x * 3 if x[0] > 0 else x * 2
        handed_on = hidden if x[0] > 0 else hidden + 1
        return handed_on, (hidden * hidden * handed_on).sum()

    def loop(x):
        hidden = loss = x * 1
        for _ in range((x != 0).sum()):
            hidden = hidden * x
            loss = hidden.sin()
        return hidden, loss

    for function in branch, loop:
        hidden, loss = compiled(function)(LEAF())
        yield paddle.grad(loss, hidden)
    (slope,) = paddle.grad(compiled(lambda x: loop(x)[1])(x := LEAF()), x, create_graph=True)
    yield paddle.grad(slope, x)


@script
def a_recurrent_layer_twice(compiled):
    layer, x = nn.GRU(2, 2), paddle.rand([2, 3, 2]).requires_grad_()
    (slope,) = paddle.grad(compiled(lambda x: layer(x))(x)[0].sum(), x, create_graph=True)
    yield paddle.grad((slope * slope).sum(), x)


@script
def master_gradients_add_up_in_float32(compiled):
    weights = nn.ParameterList([paddle.create_parameter([2], "float32")])
    paddle.amp.decorate(weights, level="O2", dtype="bfloat16", master_grad=True)

    @compiled
    def step():
        for factor in 256.0, 1.0, 1.0:
            (weights[0] * factor).sum().backward()
        total = weights[0].grad.clone()
        weights[0].clear_grad()
        return total

    yield step(), step(), weights[0].grad


@script
def a_history_that_the_call_has_used_up(compiled):
    weight = LEAF()

    @compiled
    def step():
        (loss := (weight * weight).sum()).backward()
        return loss

    yield (loss := step()), raises(loss.backward), weight.grad


@script
def a_py_layer_runs_its_backward_when_backward_runs(compiled):
    settings = types.SimpleNamespace(strength=1.0, calls=0)

    class Reverse(paddle.autograd.PyLayer):
        @staticmethod
        def forward(context, x, scale):
            context.shifted, context.scale = x + 1, scale
            context.save_for_backward(x, y := x.exp())
            return y

        @staticmethod
        def backward(context, grad):
            settings.calls += 1
            print("backward", float(grad.sum()))
            x, y = context.saved_tensor()
            return -settings.strength * grad * (x + y + context.shifted) * context.scale

    function = compiled(lambda x: (Reverse.apply(x.sin(), 2) * x).sum())
    for strength in 2.0, 5.0:
        loss = function(x := LEAF())
        settings.strength = strength
        loss.backward()
        yield x.grad, settings.calls


@script
def steps_that_are_skipped(compiled):
    weight, scaler = LEAF(), paddle.amp.GradScaler(init_loss_scaling=8, incr_every_n_steps=2)
    optimizer = paddle.optimizer.Adam(0.1, parameters=[weight])

    @compiled
    def scaled(x):
        scaler.scale((weight * x).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()

    @compiled
    def checked(x):
        if (loss := (weight * x).sum()).isfinite():
            loss.backward()
            optimizer.step()
        optimizer.clear_grad()

    for step, value in itertools.product((scaled, checked), (1.0, 2.0, math.inf, 3.0, math.inf)):
        step(paddle.to_tensor(value))
        yield weight, scaler._scale


@script
def a_step_whose_branches_use_other_weights(compiled):
    a, b = LEAF(), LEAF()
    optimizer = paddle.optimizer.AdamW(0.1, parameters=[a, b])

    @compiled
    def step(x):
        (a * x if x > 0 else b * x).sum().backward()
        optimizer.step()
        optimizer.clear_grad(False)

    for value in 1.0, 2.0, -1.0, 1.0:
        step(paddle.to_tensor(value))
        yield a, b


@script
def a_list_keeps_histories_under_no_grad(compiled):
    @compiled
    def function(x):
        y, kept, left = x * x, [], x.abs().sum()
        while left > 1:
            left = left / 2
            with paddle.no_grad():
                kept.append(y)
            y = y + x
        return paddle.stack(kept)

    function(x := LEAF()).sum().backward()
    yield x.grad


@script
def a_new_leaf_passes_through_a_branch(compiled):
    @compiled
    def function(x, w):
        z = x + 1
        z.stop_gradient = False
        if x.sum() > 0:
            z = x * w
        return z

    for sign in 1, -1:
        z = function(paddle.full([2], sign, "float32"), LEAF())
        (z * z).sum().backward()
        yield z.is_leaf, z.grad


@script
def a_branch_that_is_not_taken_saves_nothing(compiled):
    @compiled
    def function(x, w):
        return x * w if (x * w).sum() > 0 else x + 1

    for values in [1.0, 0.0], [0.0, 1.0]:
        y = function(x := LEAF(), w := paddle.to_tensor(values))
        y.sum().backward()
        yield raises(y.sum().backward), x.grad
    y = function(x, w)
    w.scale_(-1)
    y.sum().backward()
    yield x.grad


@script
def a_call_that_raises_makes_no_optimizer_state(compiled):
    net = nn.Linear(2, 1)
    optimizer = paddle.optimizer.Adam(parameters=net.parameters())

    @compiled
    def step(x):
        if x.sum() < 0:
            raise ValueError("a bad batch")
        net(x).sum().backward()
        optimizer.step()

    for sign in -1, 1:
        yield raises(functools.partial(step, paddle.full([2], sign, "float32")))
        yield len(optimizer.state_dict()), net.weight


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_a_script_compiles_and_agrees(script, agrees):
    agrees(script)


def test_grad_inside_runs_hooks_and_follows_outer_histories(agrees):
    def script(compiled):
        function = compiled(lambda x, y: paddle.grad((y * y).sum(), x)[0])
        x = LEAF()
        yield function(x, x * 3)
        x.register_hook(lambda grad: grad * 5)
        yield function(x, x)

    agrees(script, falls_back=True)


def test_a_pass_that_meets_no_saved_tensor_frees_none():
    x, bias = (paddle.ones([2]).requires_grad_() for _ in range(2))
    y = paddle.jit.to_static(lambda x, bias: x * x + bias)(x, bias)
    assert paddle.grad(y.sum(), bias)[0].tolist() == [1, 1]
    y.sum().backward()
    assert (x.grad.tolist(), bias.grad.tolist()) == ([2, 2], [1, 1])


def test_a_branch_that_only_a_gradient_needs_still_gives_it():
    class Through(paddle.autograd.PyLayer):
        forward = staticmethod(lambda _, x, ignored: x * 2)
        backward = staticmethod(lambda _, g: (g * 0, g))

    def function(x):
        y = x * 3
        if x.sum() > 0:
            y = y * x
        return Through.apply(x, y)

    x = paddle.full([1], 2.0).requires_grad_()
    paddle.jit.to_static(function, full_graph=True)(x).backward()
    assert x.grad.item() == 12


@pytest.mark.parametrize("count", [0, 1, 2, 3, 40, 41])
def test_a_loop_gives_gradients_to_what_its_iterations_reach(count):
    def function(x, y, z, count):
        while count > 0:
            x, y, z, count = y * 2, x * 1, x * 1, count - 1
        return z.tanh()

    def reached(function):
        leaves = [paddle.full([2], 1e-7).requires_grad_() for _ in range(3)]
        function(*leaves, paddle.to_tensor(count)).sum().backward()
        return [x.grad is not None for x in leaves]

    assert reached(paddle.jit.to_static(function, full_graph=True)) == reached(function)


@pytest.mark.parametrize("ways", list(itertools.product([0, 1], repeat=3)))
def test_a_loop_gives_gradients_by_the_order_of_its_branches(ways):
    def function(x, y, z, ways):
        n = paddle.zeros([], "int64")
        while n < 3:
            if ways[n] > 0:
                x, y, z = y * 2, z * 2, x * 2
            else:
                x, y, z = x * 2, z * 2, y * 2
            n = n + 1
        return x

    def gradients(function):
        leaves = [LEAF() for _ in range(3)]
        function(*leaves, paddle.to_tensor(ways)).sum().backward()
        return [None if x.grad is None else x.grad.tolist() for x in leaves]

    assert gradients(paddle.jit.to_static(function, full_graph=True)) == gradients(function)


def test_an_operand_that_a_composite_ignores_gets_zeros_in_both_modes():
    for function in paddle.vander, paddle.jit.to_static(paddle.vander):
        function(x := LEAF(), 1).sum().backward()
        assert x.grad.tolist() == [0, 0]


def test_a_result_that_is_changed_under_no_grad_has_the_gradient_of_its_earlier_uses():
    def function(x):
        y = x * 1
        z = y * 3
        with paddle.no_grad():
            y.scale_(0.5)
        return y, z

    with pytest.warns(paddle.jit.FallbackWarning, match="no_grad"):
        y, z = paddle.jit.to_static(function)(paddle.ones([1]).requires_grad_())
    assert paddle.grad(y + z, y)[0].item() == 4
