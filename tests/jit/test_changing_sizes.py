"""A size that changes costs one more trace and one more plan, and gives eager mode's results."""

import dataclasses
import itertools
import math
import threading

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.engine.compiler.families import Plans
from paddle.jit import to_static
from paddle.ops.core.table import drop_caches

LENGTHS = 5, 7, 12, 9, 33, 6, 64, 17


def noise(*shape):
    return paddle.to_tensor(np.random.default_rng(sum(shape)).standard_normal(shape), "float32")


@pytest.fixture
def planned(monkeypatch):
    """Gets an item for each plan that is made."""
    made = []
    for name in "_alone", "_binder":
        plan = getattr(Plans, name)
        monkeypatch.setattr(Plans, name, lambda *x, plan=plan: made.append(x) or plan(*x))
    return made


def assert_close(got, expected):
    for x, y in zip(got, expected, strict=True):
        assert type(x) is type(y)
        np.testing.assert_allclose(np.asarray(x), np.asarray(y), 1e-4, 1e-5, strict=True)


class Pyramid(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 40, 3, 2, 1), nn.BatchNorm2D(40), nn.Hardswish())
        self.down = nn.Conv2D(40, 40, 3, 2, 1, groups=40)
        self.smooth, self.up = nn.Conv2D(40, 40, 3, padding=1), nn.Conv2DTranspose(40, 2, 2, 2)

    def forward(self, x):
        x = self.stem(x)
        x = x + F.interpolate(self.down(x), scale_factor=2, mode="bilinear")
        x = self.smooth(F.avg_pool2d(x, 3, 1, 1)) * F.adaptive_avg_pool2d(x, 1)
        return self.up(x).square().mean()


class Encoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.block = nn.TransformerEncoderLayer(16, 2, 32, dropout=0)

    def forward(self, x):
        batch, length, _ = x.shape
        return self.block(x).reshape([batch * length, -1])[:, 0].sum() / length


TASKS = {
    "pyramid": (Pyramid, [(2, 3, 4 * n, 4 * n + 8) for n in (7, 9, 8, 12, 11, 10)]),
    "encoder": (Encoder, [(3, n, 16) for n in (19, 23, 40, 33, 64, 21)]),
}


def losses(task, interface):
    paddle.seed(0)
    model = TASKS[task][0]()
    optimizer = paddle.optimizer.Momentum(0.01, parameters=model.parameters())
    forward = to_static(model.forward, full_graph=True) if interface == "model" else model

    def step(x):
        loss = forward(x)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    step = to_static(step, full_graph=True) if interface == "step" else step
    return (step(noise(*shape)) for shape in TASKS[task][1])


@pytest.mark.parametrize("interface", ["model", "step"])
@pytest.mark.parametrize("task", TASKS)
def test_training_plans_nothing_after_two_sizes(task, interface, planned):
    expected, found = list(losses(task, "eager")), losses(task, interface)
    first = list(itertools.islice(found, 2))
    planned.clear()
    assert_close([*first, *found], expected)
    assert not planned


def test_a_program_and_a_predictor_plan_nothing_after_two_sizes(planned, tmp_path):
    model = Pyramid()
    model.eval()
    paddle.jit.save(model, str(tmp_path / "m"), [paddle.static.InputSpec([None, 3, None, None])])
    config = paddle.inference.Config(str(tmp_path / "m.json"), str(tmp_path / "m.pdiparams"))
    predictor, inputs = paddle.inference.create_predictor(config), TASKS["pyramid"][1]
    expected = [model(noise(*shape)) for shape in inputs]
    found = (predictor.run([noise(*shape)])[0] for shape in inputs)
    first = list(itertools.islice(found, 2))
    planned.clear()
    assert_close([*first, *found], expected)
    assert not planned


def test_eager_mode_plans_nothing_for_sizes_like_those_that_it_has_seen(planned):
    layer = nn.Sequential(nn.Linear(16, 24), nn.LayerNorm(24), nn.Softmax())
    for n in range(3000, 3040):
        planned *= n != 3003
        layer(noise(n, 16)).square().sum().backward()
    assert not planned


def test_eager_bits_do_not_depend_on_the_size_of_an_earlier_filter():
    def gradients(width):
        paddle.seed(0)
        operands = [paddle.randn(x).requires_grad_() for x in ([2, 4, 19], [5, 4, width], [5])]
        loss = F.conv1d(*operands, 2, 1, 2).square().sum()
        return [x.numpy() for x in paddle.grad(loss, operands)]

    alone = [(drop_caches(), gradients(width))[1] for width in (2, 8, 4)]
    np.testing.assert_equal([gradients(width) for width in (2, 8, 4)], alone)


def branches(x):
    return (x * 2 if x.shape[0] > 8 else x + 1, x.sum() if paddle.shape(x)[0] == 6 else x.max())


def remainders(x):
    half = len(x) // 2
    return (F.pad(x, [0, 1, 0, 0]) if x.shape[0] % 2 else x).reshape([-1, 2, 3]), x[:half], half


def floats(x):
    return x / math.sqrt(x.shape[0]), x.shape[0] / 4, math.ceil(x.shape[0] / 3), x.size + 0


def same_padding(x):
    rows = math.ceil(x.shape[0] / 2) * 2
    return F.pad(x, [0, max(rows - x.shape[0], 0), 0, 0]).reshape([-1, 6]), int(len(x) * 0.3)


def squeezes(x):
    return x[::6].squeeze(), x[5:7].squeeze(0), x[6:].sum(0)


def writes_through_a_reshape(x):
    y = x + 0
    y[::6].T.reshape([-1])[0] = 5  # a view only while that slice has one row
    return (y,)


@dataclasses.dataclass
class Checked:
    size: object

    def __post_init__(self):
        self.kind = 1 + isinstance(self.size, int)


def asks_for_types(x):
    return x * Checked(x.shape[0]).kind, x * sum(isinstance(n, int) for n in x.shape)


def uses_keys_and_text(x):
    return x * {9: 2}.get(x.shape[0], 3), x * len(str(x.shape[0])), x * (x.shape[0] in {7, 33})


def loops(x):
    return (sum(x[n] * n for n in range(x.shape[0])),)


@pytest.mark.parametrize(
    ("function", "most_traces"),
    [
        *((branches, 4), (remainders, 3), (floats, 2), (same_padding, 3), (squeezes, 6)),
        *((writes_through_a_reshape, 5), (asks_for_types, 8), (uses_keys_and_text, 8), (loops, 8)),
    ],
)
def test_python_on_a_free_size_means_what_it_does_on_an_int(function, most_traces):
    compiled = to_static(function, full_graph=True)
    for n in LENGTHS * 2:
        assert_close(compiled(noise(n, 3)), function(noise(n, 3)))
    assert compiled.get_traced_count() <= most_traces


def test_sizes_of_0_and_1_still_broadcast_and_others_are_refused():
    compiled = to_static(lambda x, y: x + y)
    for n, m in (3, 3), (4, 4), (1, 5), (5, 1), (0, 0), (0, 1), (1, 1), (6, 6):
        assert_close([compiled(noise(n, 2), noise(m, 2))], [noise(n, 2) + noise(m, 2)])
    with pytest.raises(ValueError, match=r"got shapes \[6, 2\] and \[7, 2\]"):
        compiled(noise(6, 2), noise(7, 2))


def test_an_empty_result_has_its_real_shape():
    compiled = to_static(lambda x: x * 2)
    assert [compiled(noise(*shape)).shape for shape in ((3, 7), (0, 4))] == [[3, 7], [0, 4]]


def test_a_check_outside_any_op_holds_for_a_free_size():
    compiled = to_static(lambda x: paddle.narrow(x, 0, 2, 3))
    compiled(noise(7)), compiled(noise(9))
    with pytest.raises((ValueError, IndexError)):
        compiled(noise(4))


def test_a_changing_integer_and_a_growing_cache_need_few_traces():
    def decode(x, position, cache):
        cache[0] = paddle.concat([cache[0], x * table[position : position + 1]])
        return cache[0].mean(0) * position, position + 1

    table, compiled = noise(50, 3), to_static(decode, full_graph=True)
    caches = [noise(2, 3)], [noise(2, 3)]
    for position in range(2, 50):
        x = noise(1, 3)
        assert_close(compiled(x, position, caches[0]), decode(x, position, caches[1]))
    assert_close(*caches)
    assert compiled.get_traced_count() == 2


def test_a_cache_that_an_object_holds_may_grow():
    class Decoder(nn.Layer):
        def forward(self, x):
            self.past = paddle.concat([self.past, x])
            return self.past.sum(0)

    layer = to_static(Decoder(), full_graph=True)
    layer.past = paddle.ones([2, 3])
    assert [layer(paddle.ones([1, 3]))[0].item() for _ in range(30)] == list(range(3, 33))
    assert layer.forward.get_traced_count() == 3


def test_second_gradients_go_through_a_trace_with_free_sizes():
    def slopes(function, n):
        x = noise(n, 3)
        x.stop_gradient = False
        (first,) = paddle.grad(function(x), x, create_graph=True)
        return first, *paddle.grad(first.square().sum(), x)

    def function(x):
        return x.tanh().reshape([-1])[1:].square().mean()

    compiled = to_static(function, full_graph=True)
    for n in LENGTHS:
        assert_close(slopes(compiled, n), slopes(function, n))
    assert compiled.get_traced_count() == 2


def test_another_thread_sees_the_real_shape_of_a_tensor_that_is_being_traced():
    seen, asked, answered = [], threading.Event(), threading.Event()

    def look():
        asked.wait()
        seen.extend([x.shape, (x + 1).shape])
        answered.set()

    def rule(spec):
        if type(spec.shape[0]) is not int:
            asked.set()
            answered.wait(10)
        return spec

    op = paddle.ops.register_op("tests.waits", kernel=lambda xp, x: x + 0, rule=rule, replace=True)
    compiled, x, thread = to_static(lambda x: op(x)), noise(7), threading.Thread(target=look)
    thread.start()
    compiled(noise(5)), compiled(x)
    asked.set()
    thread.join()
    assert seen == [[7], [7]]
    assert compiled._cache.latest.free


def test_the_first_shape_keeps_its_own_trace():
    compiled = to_static(lambda x: x.sum(0))
    for n, is_free in (4, False), (6, True), (4, False), (9, True):
        compiled(noise(n, 3))
        assert bool(compiled._cache.latest.free) == is_free


FLOATS = 0.5, 2.0, -0.0, 1e-3, math.inf, 7.25, 0.0, -3.5


def tempered(x, t):
    return F.softmax(x * math.exp(-abs(t)), -1), (1 - t) * x > t, t, -t * 2, isinstance(t, float)


def checked(x, t):
    return [F.dropout(x, t, training=False), F.leaky_relu(x, t)]


def chosen(x, t):
    return [x + t if t > 1 else x * 2]


@pytest.mark.parametrize("function", [tempered, checked, chosen])
def test_a_float_that_changes_is_free_in_arithmetic(function):
    compiled, x = to_static(function, full_graph=True), noise(3, 4)
    for t in FLOATS:
        try:
            expected = function(x, t)
        except ValueError:
            with pytest.raises(ValueError):
                compiled(x, t=t)
        else:
            assert_close(compiled(x, t=t), expected)
    assert (compiled._cache.traces == 2) is (function is tempered)


def test_a_float_that_cannot_be_free_leaves_the_sizes_free():
    compiled = to_static(checked, full_graph=True)
    for n, length in enumerate(LENGTHS):
        assert_close(compiled(noise(length), n % 2 / 4), checked(noise(length), n % 2 / 4))
    assert compiled._cache.traces == 3


def test_a_long_list_is_stacked_like_a_short_one():
    rows = [noise(n + 1, 3)[n].requires_grad_() for n in range(40)]
    for count, axis in itertools.product((17, 40), (0, -1)):
        got = paddle.stack(rows[:count], axis)
        assert_close([got.numpy()], [np.stack([x.numpy() for x in rows[:count]], axis)])
        assert_close(paddle.grad(got.square().sum(), rows[:count]), [2 * x for x in rows[:count]])
    with pytest.raises(ValueError, match="stack"):
        paddle.stack(rows, 2)


def test_a_free_float_has_its_value_in_gradients_and_errors():
    def loss(x, t):
        return (x.tanh() * t + x * (1 / t)).sum()

    compiled, x = to_static(loss), noise(5).requires_grad_()
    losses = [(compiled(x, t), loss(x, t)) for t in (0.5, 2.0, 3.0, -1.5)]
    for pair in losses:
        assert_close(*(paddle.grad(y, x) for y in pair))
    assert compiled._cache.traces == 2
    with pytest.raises(ZeroDivisionError):
        compiled(x, 0.0)
    assert_close([compiled(x, 2)], [loss(x, 2)])


def clipped(x):
    return paddle.clip(x, 2, len(x) - 2)


def spread(x):
    return paddle.normal(0.0, len(x) - 4, [2])


def smoothed(x):
    return F.label_smooth(x, epsilon=4 / len(x))


def dropped(x):
    return F.dropout(x, 4 / len(x))


def cropped(x):
    return paddle.crop(x, [1, 1], [len(x) - 4, 0])


def embedded(x):
    return F.embedding(paddle.arange(2), x, padding_idx=-4)


@pytest.mark.parametrize("function", [clipped, spread, smoothed, dropped, cropped, embedded])
def test_a_number_that_follows_from_a_free_size_is_still_checked(function):
    compiled = to_static(function)
    for length in LENGTHS:
        compiled(noise(length, 2))
    assert compiled._cache.traces == 2
    with pytest.raises(ValueError, match="expected"):
        compiled(noise(3, 2))
