"""Each function runs eagerly, where Python decides, and recorded, and must give the same."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import static
from paddle.engine import mode
from paddle.static.nn import case, cond, switch_case, while_loop
from paddle.testing.running import run_eagerly, run_recorded

CPU = paddle.CPUPlace()
FUNCTIONS = []
register = FUNCTIONS.append


@register
def branches(x, w):
    return cond(x.sum() > 0, lambda: (x * w).exp(), lambda: x - 1)


@register
def shapes_that_differ(x, w):
    return cond(x[0] > 0, lambda: x[x > 1] * w[0], lambda: paddle.concat([x, w]))


@register
def nests_and_numbers(x, w):
    made = cond(x[0] > 0, lambda: {"a": [x, 2], "b": "same"}, lambda: {"a": [w, 3.5], "b": "same"})
    assert made["b"] == "same"
    return made["a"][0] * made["a"][1]


@register
def writes_through_an_outer_view(x, w):
    y = x * 1
    head = y[:1]

    def change():
        head.multiply_(w[:1])
        return y * 2

    return cond(x[0] > 0, change, lambda: y * 3) + y


@register
def cases(x, w):
    first = case([(x[0] > 5, lambda: x), (x[0] > 0, lambda: x * w)], lambda: w * w)
    return first + switch_case(x[0].astype("int32"), {1: lambda: x, -1: lambda: w, 7: lambda: -x})


@register
def loop_with_a_branch(x, w):
    def body(n, y):
        return n + 1, cond(n % 2 == 0, lambda: y * w, lambda: y.tanh() + x)

    return while_loop(lambda n, y: n < x[0] * 3, body, [paddle.zeros([], "int64"), x])[1]


@register
def growing_state(x, w):
    def body(y, turns):
        return paddle.concat([y, y[-1:] * w[0]]), turns + 1

    y, turns = while_loop(lambda y, turns: turns < 3, body, [x, 0])
    return y * turns


@register
def nested_loops_that_write(x, w):
    total = x * 0

    def outer(i):
        def inner(j):
            total.add_(x * w * j)
            return j + 1

        while_loop(lambda j: j <= i, inner, [paddle.zeros([], "float64")])
        return i + 1

    while_loop(lambda i: i < 3, outer, [paddle.zeros([], "float64")])
    return total


@register
def tensor_arrays(x, w):
    zero = paddle.zeros([1], "int64")
    array, later = paddle.tensor.array_write(x, zero), paddle.tensor.create_array("float64")

    def body(i):
        item = paddle.tensor.array_read(array, i) * w
        paddle.tensor.array_write(item, i + 1, array)
        paddle.tensor.array_write(item + 1, i, later)
        return i + 1

    while_loop(lambda i: i < 3, body, [zero])
    paddle.tensor.array_write(w, zero, array)
    return array[0] + array[3] * later[1] * paddle.tensor.array_length(array)


@pytest.mark.parametrize("unknown_rows", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_values_and_gradients(function, sign, unknown_rows):
    def slopes(x, w):
        x.stop_gradient = w.stop_gradient = False
        y = function(x, w)
        grads = mode.gradients([(y * y).sum() + (x * w).sum()], [x, w], [None])
        return y, *grads

    arrays = [sign * np.array([1.25, 0.5, 2]), np.array([0.3, -1.5, 0.7])]
    expected = run_eagerly(slopes, arrays, CPU)
    for got, want in zip(run_recorded(slopes, arrays, CPU, unknown_rows), expected, strict=True):
        assert_allclose(got, want)


def test_a_branch_has_a_second_gradient():
    def curvature(x):
        x.stop_gradient = False
        (slope,) = paddle.grad(cond(x > 0, lambda: x**3, lambda: x), x, create_graph=True)
        return paddle.grad(slope, x)

    assert run_recorded(curvature, [np.array(2.0)], CPU) == [12]


def test_the_gradient_draws_the_numbers_that_the_loop_drew():
    def noisy(x):
        x.stop_gradient = False
        drop = paddle.nn.functional.dropout
        _, y = while_loop(lambda n, y: n < 2, lambda n, y: (n + 1, drop(y)), [x[0] * 0, x])
        return y, *paddle.grad(y, x)

    y, slope = run_recorded(noisy, [np.ones(400)], CPU)
    assert_allclose(y, slope)
    assert 0.15 < (y > 0).mean() < 0.35  # the two turns draw different masks


def test_parameters_train_inside_a_branch_and_the_program_pickles():
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), static.scope_guard(static.Scope()):
        x = static.data("x", [-1, 2])
        loss = cond(x.sum() > 0, lambda: (paddle.nn.Linear(2, 1)(x) ** 2).mean(), lambda: x.sum())
        loss.name = "loss"
        paddle.optimizer.SGD(0.1).minimize(loss)
        executor, feed = static.Executor(), {"x": np.ones((3, 2), "f")}
        executor.run(startup)
        losses = [
            executor.run(p, feed, ["loss"])[0] for p in (main, pickle.loads(pickle.dumps(main)))
        ]
    assert losses[1] < losses[0] / 2


def test_ways_that_cannot_be_joined_are_refused():
    with static.program_guard(static.Program()):
        x = static.data("x", [2])
        with pytest.raises(ValueError, match=r"cond: .*one dtype"):
            cond(x[0] > 0, lambda: x, lambda: x.astype("int32"))
        with pytest.raises(ValueError, match="same places"):
            cond(x[0] > 0, lambda: x, lambda: None)
        with pytest.raises(ValueError, match="one element"):
            cond(x > 0, lambda: x, lambda: x)


def test_an_optimizer_in_a_branch_steps_only_when_it_is_taken():
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), static.scope_guard(static.Scope()):
        weight, flag = paddle.create_parameter([], "float32"), static.data("flag", [], "bool")
        loss = weight * 2
        cond(flag, lambda: paddle.optimizer.SGD(0.5).minimize(loss) and None)
        (executor := static.Executor()).run(startup)
        seen = [executor.run(main, {"flag": on}, [weight])[0] for on in (False, False, True)]
    assert_allclose(np.diff(seen), [0, -1])
