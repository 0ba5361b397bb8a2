"""A function that cannot be recorded runs as Python, and its ops as compiled segments."""

import functools
import random
import threading
import time
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle import nn
from paddle.engine.capture import deferring, entry

pytestmark = pytest.mark.filterwarnings("ignore::paddle.jit.FallbackWarning")


@pytest.fixture(autouse=True)
def runs(monkeypatch):
    """The compiled entries that have run."""
    seen, run = [], entry.Entry.run
    monkeypatch.setattr(deferring, "LEAST_STEPS", 1)
    monkeypatch.setattr(entry.Entry, "run", lambda *x: seen.append(x[0]) or run(*x))
    return seen


def unprovable(function):
    def call(*arguments):
        time.time()
        return function(*arguments)

    return paddle.jit.to_static(call)


def test_a_read_halfway_parts_two_compiled_segments(runs):
    def function(x):
        y = paddle.tanh(x) + 1
        return paddle.exp(y) * y.numpy().max().item() - y

    compiled = paddle.jit.to_static(function)
    for n in range(2, 12):
        x = paddle.randn([n, 3])
        runs.clear()
        assert_allclose(compiled(x), function(x), 1e-5)
    assert len(runs) == 2
    latest = set(runs)
    compiled(paddle.randn([40, 3]))
    assert set(runs) == latest


def test_training_with_batch_norm_and_dropout_is_one_segment(runs):
    def trained(wrap):
        paddle.seed(0)
        net = nn.Sequential(nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.Dropout(), nn.Conv2D(4, 2, 1))
        optimizer = paddle.optimizer.SGD(0.1, parameters=net.parameters())
        loss = wrap(lambda x: net(x).square().mean())
        for _ in range(5):
            runs.clear()
            loss(paddle.randn([2, 3, 5, 5])).backward()
            optimizer.step()
            optimizer.clear_grad()
        return np.concatenate([x.numpy().ravel() for x in net.state_dict().values()])

    assert_allclose(trained(lambda f: f), trained(unprovable), 1e-4, 1e-6)
    assert len(runs) == 1


def in_thread(action):
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


def default_dtype(_):
    paddle.set_default_dtype("float64")
    paddle.set_default_dtype("float32")


CHANGES = {
    "in place": lambda x: x.add_(paddle.ones([4])),
    "through a view": lambda x: x[1:].zero_(),
    "data": lambda x: setattr(x, "data", paddle.zeros([4])),
    "shape": lambda x: x.reshape_([2, 2]),
    "dtype": lambda x: x.to("float64"),
    "flag": lambda x: setattr(x, "stop_gradient", False),
    "export": lambda x: np.from_dlpack(x).fill(7),
    "thread": lambda x: in_thread(x.zero_),
    "compiled": paddle.jit.to_static(lambda x: x.scale_(3.0)),
    "default dtype": default_dtype,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_an_op_reads_its_operand_as_it_was(change):
    def function(x):
        y = x * 2 + 1
        change(x)
        return y

    compiled = unprovable(function)
    for _ in range(3):
        y = compiled(paddle.arange(4.0))
        assert y.tolist() == [1, 3, 5, 7] and y.stop_gradient


@pytest.mark.parametrize("share", [lambda array: array, paddle.from_numpy])
def test_an_array_is_read_before_it_changes(share):
    def function(x):
        array = np.ones(4, "f")
        y = x.exp() * share(array)
        array[:] = 0
        return y

    compiled = unprovable(function)
    assert [compiled(paddle.zeros([4])).tolist() for _ in range(3)] == [[1] * 4] * 3


def test_a_view_of_the_moments_sees_their_update():
    def seen(wrap):
        norm = nn.BatchNorm1D(2)
        alias = norm._mean.detach()
        function = wrap(lambda x: (norm(x + 1), alias.numpy())[1])
        return [function(paddle.ones([3, 2])) for _ in range(3)]

    assert_allclose(seen(unprovable), seen(lambda f: f))


def test_errors_come_from_their_own_lines_and_tensors_have_their_own_type():
    def function(x, index):
        y = x + 1
        assert type(y) is paddle.Tensor
        try:
            y = paddle.gather(y * 2, index)
        except IndexError:
            return y
        with pytest.raises(ValueError, match="matmul"):
            y @ x
        return y

    compiled, x = unprovable(function), paddle.arange(3.0)
    for _ in range(3):
        assert compiled(x, paddle.to_tensor([2])).tolist() == [6]
        assert compiled(x, paddle.to_tensor([9])).tolist() == [1, 2, 3]


def test_an_interrupted_segment_leaves_an_error_and_no_values(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    kept = []
    monkeypatch.setattr(deferring, "replayed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        unprovable(lambda x: kept.append(x + 1))(paddle.ones([2]))
    with pytest.raises(RuntimeError, match="interrupted"):
        kept[0].numpy()
    assert (paddle.ones([2]) + 1).tolist() == [2, 2]


STATEMENTS = [
    lambda a, b, log: a * b + 0.5,
    lambda a, b, log: paddle.tanh(a @ b),
    lambda a, b, log: a.T,
    lambda a, b, log: a[::-1],
    lambda a, b, log: a.reshape([4]).reshape([2, 2]),
    lambda a, b, log: a.detach(),
    lambda a, b, log: a * len(log),
    lambda a, b, log: nn.functional.dropout(a),
    lambda a, b, log: paddle.no_grad()(paddle.add)(a, b),
    lambda a, b, log: a if a.is_leaf else a.add_(b.clone()),
    lambda a, b, log: log.append(a.numpy()) or b + 1,
    lambda a, b, log: log.append(a.stop_gradient) or b - a,
    lambda a, b, log: a.stop_gradient or (a.register_hook(lambda g: g * 2) and None),
]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program(seed):
    def function(x, w):
        draws, values, log = random.Random(seed), [x + 0, w, x * w], []
        for _ in range(14):
            made = draws.choice(STATEMENTS)(*draws.choices(values, k=2), log)
            if isinstance(made, paddle.Tensor):
                values = [*draws.sample(values, min(len(values), 4)), made]
        return [*values, w * 1], log

    def outcome(run):
        paddle.seed(seed)
        x, w = paddle.randn([2, 2]), paddle.randn([2, 2]).requires_grad_()
        values, log = run(x, w)
        sum((y * n).sum() for n, y in enumerate(values, 1)).backward()
        return np.concatenate([np.ravel(y) for y in (*values, *log, w.grad)])

    try:
        want = outcome(function)
    except (
        RuntimeError,
        ValueError,
    ) as error:  # compiled code may still have what eager mode has lost
        assert "inplace" in str(error)
        return
    compiled = unprovable(function)
    for _ in range(3):
        assert_allclose(outcome(compiled), want, 1e-4, 1e-5)


def same_as_eager(outcome, wrap=unprovable):
    """`outcome(wrap)` gives a function of nothing, which gives arrays."""
    want, run = outcome(lambda f: f)(), outcome(wrap)
    for _ in range(3):
        assert_allclose(run(), want, 1e-5)


def slope(function):
    def run():
        x = paddle.full([2, 2], 0.3).requires_grad_()
        (function(x) * x).sum().backward()
        return x.grad.numpy()

    return run


class Reversal(paddle.autograd.PyLayer):
    forward = staticmethod(lambda _, x: x)
    backward = staticmethod(lambda _, g: -g)


def sibling_views(x):
    a, b = x.exp().reshape([2, 1, 2]).transpose([2, 0, 1])
    return a.T, b.T


def view_then_write(x):
    y = x.exp() + 1
    with paddle.no_grad():
        view = y.T
    return y, view


def written_after(y, view):
    y[0] = y[1] * 3
    return view * 1


def view_and_unseen_write(x):
    with paddle.no_grad():
        view = x.T
        x.scale_(1.0)
    return view


@pytest.mark.parametrize("wrap", [unprovable, paddle.jit.to_static])
@pytest.mark.parametrize(
    ("inside", "after"),
    [
        (lambda x: [Reversal.apply(x.exp())], paddle.clone),
        (sibling_views, paddle.add),
        (view_then_write, written_after),
        (lambda x: [view_and_unseen_write(x)], paddle.clone),
    ],
)
def test_gradients_through_views_and_layers(inside, after, wrap):
    def outcome(wrap):
        function = wrap(inside)
        return slope(lambda x: after(*function(x)))

    same_as_eager(outcome, wrap)


def test_a_loop_does_not_keep_every_batch():
    def function():
        total, batches = paddle.zeros([]), []
        for _ in range(100):
            batches.append(weakref.ref(batch := paddle.ones([1 << 18])))
            total = total + batch.tanh().sum()
        return sum(x() is not None for x in batches)

    assert unprovable(function)() < 40


@pytest.mark.parametrize(
    "bad",
    [
        lambda x: x.masked_scatter(x > 0, x[:1]),
        lambda x: x.astype("uint8") + 300,
        lambda x: x.astype("int64") - 2**63,
    ],
)
def test_an_error_is_raised_inside_the_try(bad):
    def function(x):
        y = x + 1
        try:
            bad(y)
        except (ValueError, IndexError, OverflowError):
            return y * 2
        return y

    same_as_eager(lambda wrap: functools.partial(wrap(function), paddle.ones([3])))


def test_a_switch_of_mode_holds_and_leaves_deferring_on(runs):
    def function(x):
        with paddle.amp.auto_cast():
            paddle.enable_static()
            assert not paddle.in_dynamic_mode()
            paddle.disable_static()
        return x + 1

    compiled = unprovable(function)
    assert [compiled(paddle.ones([])).item() for _ in range(3)] == [2] * 3 and len(runs) == 2


def test_a_lazy_batch_norm():
    def outcome(wrap):
        with paddle.LazyGuard():
            norm = nn.BatchNorm1D(2, momentum=0.0)
        return functools.partial(
            wrap(lambda x: (norm(x + 1), norm._mean.numpy())[1]), paddle.ones([3, 2])
        )

    same_as_eager(outcome)
