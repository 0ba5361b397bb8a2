"""Python's control flow on tensors is recorded exactly, or not at all."""

import contextlib
import itertools
import traceback
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import nn
from paddle.engine.capture.rewriting import rewritten
from paddle.jit import to_static

INPUTS = [1.0, 2.0, 3.0], [-1.0, -2.0, 0.5], [4.0, -9.0, 7.0]
WHOLE, EAGER = [], []


def case(kind):
    return lambda function: kind.append(function) or function


def outcome(function, values):
    x = paddle.to_tensor(values, stop_gradient=False)
    try:
        y = function(x * 1)
    except (ValueError, AssertionError, ZeroDivisionError, NameError, IndexError) as error:
        return type(error)
    if isinstance(y, paddle.Tensor) and not y.stop_gradient:
        y.sum().backward()
    slope = np.zeros(len(values)) if x.grad is None else x.grad.numpy()
    return [np.asarray(y).round(3).tolist(), slope.round(3).tolist()]


@case(WHOLE)
def branches(x):
    if x.sum() > 3 and not x[0] > 2:
        scratch = x.sum()
        y = x * scratch
    elif -3 < x.sum() < 0 or x[0] > 100:
        scratch = "unread"
        y = x + 1
    else:
        return -x
    return y if y[0] > 0 else y * 2


@case(WHOLE)
def jumps(x):
    n = 0
    while x.abs().sum() < 100:
        n += 1
        x = x * 2
        if n % 2 == 0:
            continue
        if x[0] < -3:
            break
        if x[0] > 30:
            return x / n
    else:
        x = x - 1
    return x + n


@case(WHOLE)
def constant_from_the_way_that_goes_on(x):
    if x[0] > 0:
        scale = 3
    else:
        return -x
    return x * scale


@case(WHOLE)
def endless(x):
    while True:
        x = x * 2
        if x.abs().max() > 20:
            return x


@case(WHOLE)
def appends(x):
    rows = []
    for i in range((x > 0).sum()):
        x = x + i
        rows.append(x)
    return paddle.stack(rows, 1).sum(1) * len(rows) + paddle.concat(rows)[:3] + rows[-1]


@case(WHOLE)
def walks(x):
    total = 0
    for n, (a, b) in enumerate(zip(x[x > 0], reversed(range(x.argmax() + 1)), strict=False), 1):
        total = total + a * n + b
    return total


@case(WHOLE)
def python_loops(x):
    for _, scale in zip(x, [2, 3, 4], strict=True):
        if x.sum() > 10:
            break
        x = x * scale
    for _ in range(1000):
        x = x + 1
        if x.min() > 5:
            break
    return x


@case(WHOLE)
def numbers(x):
    count, big = int(x[0]), bool(x[1] > 0)
    return x * max(count, 2) + min(float(x[2]), 2.5) + x[1].item() + (big + big) + (count in {1, 4})


@case(WHOLE)
def long_integers(x):
    n = 1
    while x.abs().sum() < 1e25:
        x, n = x * 100, n * 100
    return n % 7 + paddle.to_tensor(float(x[0])).element_size()


@case(WHOLE)
def sizes(x):
    kept = x[x > 0]
    if kept.dims[0] == 1:
        return x / len(kept)
    return x * (len(kept) / 2)


@case(WHOLE)
def raises(x):
    assert x[0] < 4, "too large"
    if x[0] < 0:
        raise ValueError("negative")
    return x


@case(WHOLE)
def unbound(x):
    if x[0] > 0:
        y = x * 2
    return y / (int(x[0]) - 1) + 1 / (int(x[0]) - 1)


@case(WHOLE)
def writes(x):
    table, y = {"a": x * 1}, x * 2
    for i in range(x.argmax()):
        y[i] = y[i] + x[i + 1]
    if x[0] > 0:
        table["a"] = x * 5
        y[1:].scale_(3.0)
    return y + table["a"]


@case(EAGER)
def attribute(x):
    box = types.SimpleNamespace(value=1)
    if x[0] > 0:
        box.value = 2
    return x * box.value


@case(EAGER)
def shared_list(x):
    first = second = [x]
    if x[0] > 0:
        first.append(x)
    return x * len(second)


@case(EAGER)
def helper_with_state(x):
    count = 0

    def bump():
        nonlocal count
        count += 1

    if x[0] > 0:
        bump()
    return x * count


@case(EAGER)
def iterator(x):
    numbers = itertools.count()
    if x[0] > 0:
        next(numbers)
    return x * next(numbers)


@case(EAGER)
def rest_of_an_iterator(x):
    scales = iter([1, 2, 3])
    for n, scale in enumerate(scales):
        if x[n] > scale:
            break
    return x * len(list(scales))


@case(EAGER)
def rest_of_a_zip(x):
    pairs = zip([1, 2, 3], [4, 5, 6], strict=True)
    for n, (scale, _) in enumerate(pairs):
        if x[n] > scale - 2:
            break
    return x * sum(a * b for a, b in pairs)


def grow(rows, x):
    if x[0] > 0:
        rows.append(x)


@case(EAGER)
def list_of_the_caller(x):
    grow(rows := [x], x)
    return x * len(rows)


@case(EAGER)
def list_in_an_object(x):
    rows = [x]
    box = types.SimpleNamespace(parts={"rows": rows})
    if x[0] > 0:
        rows.append(x)
    return x * len(box.parts["rows"])


KEPT = {}


@case(EAGER)
def list_in_a_global(x):
    KEPT["rows"] = rows = [x]
    if x[0] > 0:
        rows.append(x)
    return x * len(KEPT.pop("rows"))


@case(EAGER)
def list_that_is_being_walked(x):
    rows, total = [x], 0
    for row in rows:
        total = total + row
        if row[0] > 2:
            rows.append(row - 2)
    return total


@case(EAGER)
def array_that_is_being_walked(x):
    rows = [row for row in x if row != 2]
    for row in rows:
        if row > 3:
            rows.append(row - 3)
    return sum(rows)


@case(WHOLE)
def array_with_two_names(x):
    rows = same = [row for row in x if row > 0]
    if x[0] > 0:
        rows.append(x[1])
    return sum(same) * len(same)


@case(EAGER)
def one_list_twice(x):
    groups = [[x]] * 2
    if x[0] > 0:
        groups[0].append(x)
    return x * len(groups[1])


@case(EAGER)
def generator_walked_twice(x):
    doubled = (row * 2 for row in x[x > 0])
    return sum(doubled) + sum(doubled)


@case(EAGER)
def none_that_is_handed_on(x):
    bias = None
    if x[0] > 0:
        bias = x
    return nn.functional.linear(x, paddle.eye(3), bias)


@case(WHOLE)
def closures_of_a_comprehension(x):
    scales = [lambda: n for n in range(3)]  # noqa: B023
    return x * scales[0]() if x[0] > 0 else x


@case(EAGER)
def perhaps_the_same(x):
    a = x * 1
    b = a if x[0] > 0 else a * 2
    b.scale_(3.0)
    return a


@case(EAGER)
def loop_variables(x):
    a = b = x * 1
    while a.abs().sum() < 50:
        a.scale_(2.0)
        a = a + 1
    return b


@case(EAGER)
def picked_row(x):
    y = paddle.stack([x, x])
    y[:, x.argmax()].scale_(2.0)
    return y


@case(EAGER)
def caught(x):
    try:
        if x[0] > 0:
            raise KeyError
    except KeyError:
        return x * 2
    return x


@case(EAGER)
def swallowed(x):
    with contextlib.suppress(Exception):
        x = x * x.numpy()[0]
    return x


@pytest.mark.parametrize("function", WHOLE + EAGER, ids=lambda function: function.__name__)
def test_it_does_what_eager_code_does(function):
    compiled = to_static(function, full_graph=function in WHOLE)
    for values in INPUTS:
        assert outcome(compiled, values) == outcome(function, values)
    assert compiled.get_traced_count() <= 2  # the second follows a way that gives the argument back
    assert not all(isinstance(outcome(function, values), type) for values in INPUTS)


def recorded(function, *values):
    main = paddle.static.Program()
    main.keeps_symbols = True
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main):
            y = rewritten(function)(paddle.static.data("x", [None], "float32"))
        run = paddle.static.Executor().run
        return [run(main, {"x": np.float32(x)}, [y])[0] for x in values]
    finally:
        paddle.disable_static()


def test_unknown_sizes_are_compared_by_value():
    def function(x):
        if x.shape == [2]:
            return x * 7
        for i in range(1, x.shape[0]):
            x = x + i
        return x * (x.shape[0] == 1) + x / x.shape[0] ** 0.5

    values = [1.0], [1.0, 2.0], [1.0, 2.0, 3.0]
    for got, x in zip(recorded(function, *values), values, strict=True):
        assert_allclose(got, function(paddle.to_tensor(x)), rtol=1e-6)


class Base(nn.Layer):
    def forward(self, x):
        return x if x.sum() > 0 else -x


class Private(Base):
    __scale = 3

    @paddle.no_grad()
    def forward(self, x):
        __own = x
        if x[0] > 0:
            __own = super().forward(x) * self.__scale
        return __own


def test_layers_are_reached_through_containers_and_hooks():
    net = nn.Sequential(nn.Identity(), Private(), to_static(Base()))
    net[0].register_forward_post_hook(lambda layer, x, y: y + 1 if y[1] > 0 else y)
    compiled = to_static(lambda x: net(x), full_graph=True)
    for values in INPUTS:
        assert outcome(compiled, values) == outcome(net, values)


def test_python_values_behave_as_ever():
    def function(x, *rest, last=(4,)):
        log: list = []
        for n in range(6):
            try:
                if n == 1:
                    continue
                if (half := n // 2) == 2:
                    break
                log.append([n * k for k in last if k or half])
                1 / n
            except ZeroDivisionError as error:
                log.append(type(error))
            else:
                log.append(0 or n and "set")  # noqa: RUF021
            finally:
                log.append(1 < n <= 3)
        else:
            log.append("never")
        match log:
            case [first, *_] if first:
                del log[0]
        while log.pop():
            pass
        return log, sum(k for k in rest), (lambda: n)()

    seen = []
    recorded(lambda x: seen.append(function(x, 1, 2)) or x, [1.0])
    assert seen == [function(None, 1, 2)]


def test_printing_is_recorded(capsys):
    def function(x):
        if x[0] > 0:
            print("got", x, [int(x[0])], sep="|")

    texts = []
    for run in function, to_static(function, full_graph=True):
        for values in INPUTS:
            run(paddle.to_tensor(values))
        texts.append(capsys.readouterr().out)
    assert texts[0] == texts[1] != ""


def test_backward_does_not_print_again(capsys):
    @to_static(full_graph=True)
    def function(x):
        while x.sum() < 4:
            if x[0] > 0:
                print("turn")
                x = x.exp()
            x = x * x
        return x

    function(paddle.to_tensor([1.0], stop_gradient=False)).backward()
    assert capsys.readouterr().out == "turn\n"


def test_a_traceback_has_the_users_line():
    def function(x):
        if x[0] > 0:
            x = x.reshape([7, 7])
        return x

    with pytest.raises(ValueError, match="reshape") as caught:
        to_static(function, full_graph=True)(paddle.ones([3]))
    lines = [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert "x = x.reshape([7, 7])" in lines


def test_source_that_has_changed_is_not_used(tmp_path):
    path, namespace = tmp_path / "model.py", {"__name__": "model"}
    text = "def f(x):\n    return x + 1 if x > 0 else x\n"
    path.write_text(text.replace("+", "-"))
    exec(compile(text, str(path), "exec"), namespace)
    assert to_static(namespace["f"])(paddle.ones([])).item() == 2


def test_an_assertion_on_known_sizes_may_put_a_tensor_in_its_message():
    @paddle.jit.to_static(full_graph=True)
    def doubled(x):
        assert paddle.shape(x)[1] == 3, f"got {paddle.shape(x)[1]} channels"
        assert paddle.shape(x)[0] * 2 < 5, "too many rows"
        assert x.astype("int64").sum() > 0, "not positive"
        return x * 2

    assert doubled(paddle.ones([2, 3])).sum() == 12
    for x, message in (
        (paddle.ones([3, 3]), "too many rows"),
        (paddle.zeros([2, 3]), "not positive"),
    ):
        with pytest.raises(AssertionError, match=message):
            doubled(x)


def test_conditions_and_sizes_from_known_shapes_are_settled_while_tracing():
    @to_static(full_graph=True)
    def padded(x):
        size = paddle.shape(x)[0]
        extra = (paddle.ceil(size / 4) * 4 - size).astype("int32")
        if extra > 0 or size == 0:
            return nn.functional.pad(x, [0, extra]).reshape([-1, 4])
        return x  # of another rank, which a recorded branch could not join

    assert padded(paddle.ones([4])).tolist() == [1, 1, 1, 1]
    assert padded(paddle.ones([5])).tolist() == [[1, 1, 1, 1], [1, 0, 0, 0]]


def test_a_long_count_from_a_constant_is_still_a_recorded_loop():
    @to_static(full_graph=True)
    def count(x):
        n = paddle.to_tensor(0)
        while True:
            if n >= 500:
                break
            x, n = x + 2, n + 1
        return x

    assert count(paddle.zeros([])) == 1000
    assert len(count.main_program.nodes) < 200
