"""A compiled function does what the eager one does, whatever has changed since it was traced."""

import copy
import dataclasses
import enum
import gc
import pickle
import random
import time
import types
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.jit import to_static

FACTOR = 2.0


def whole(function):
    return to_static(function, full_graph=True)


def tensor(*values, trains=False):
    return paddle.to_tensor(list(values), "float32", stop_gradient=not trains)


class Net(nn.Layer):
    shift = 0.0

    def __init__(self):
        super().__init__()
        self.first, self.norm, self.drop = nn.Linear(3, 8), nn.BatchNorm1D(8), nn.Dropout(0.25)
        self.head, self.spare = nn.Linear(8, 2), nn.Linear(8, 1)
        self.options = {"scales": [1.0]}

    def forward(self, x):
        hidden = self.drop(F.gelu(self.norm(self.first(x))))
        assert isinstance(hidden, paddle.Tensor)
        return self.head(hidden) * self.options["scales"][0] + self.shift, self.spare(hidden)


def trained(script):
    """What a script gives and leaves in a model, eagerly and compiled."""
    outcomes = []
    for compiled in (lambda x: x, whole):
        paddle.seed(0)
        net = Net()
        results = script(net, compiled, paddle.randn([5, 3]))
        grads = [np.nan if p.grad is None else p.grad for p in net.parameters()]
        outcomes.append([*results, *net.state_dict().values(), *grads])
    for got, want in zip(*outcomes, strict=True):
        assert_allclose(np.asarray(got), np.asarray(want), rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda net: net.eval(),
        lambda net: setattr(net, "shift", 3.0),
        lambda net: net.options["scales"].insert(0, 5),
        lambda net: setattr(net.drop, "p", 0.5),
        lambda net: setattr(net.head, "weight", paddle.create_parameter([8, 2], "float32")),
        lambda net: setattr(net.first.weight, "stop_gradient", True),
        lambda net: setattr(net, "drop", nn.Tanh()),
        lambda net: net.head.register_forward_post_hook(lambda layer, x, y: y * 3),
        lambda net: net.head.bias.register_hook(lambda grad: grad * 9),
    ],
)
def test_a_layer_follows_changes(change):
    def script(net, compiled, x):
        model, results = compiled(net), []
        for step in range(4):
            if step == 2:
                change(net)
            results.append(model(x)[0])
            (results[-1] ** 2).mean().backward()
        return results

    trained(script)


@pytest.mark.parametrize("clears_first", [False, True])
def test_a_whole_step_with_a_schedule_is_one_program(clears_first):
    def script(net, compiled, x):
        schedule = paddle.optimizer.lr.StepDecay(0.1, 2, 0.5)
        clip = nn.ClipGradByGlobalNorm(0.1)
        optimizer = paddle.optimizer.AdamW(
            schedule, epsilon=1e-3, parameters=net.parameters(), grad_clip=clip
        )

        @compiled
        def step(x):
            if clears_first:
                optimizer.clear_grad()
            loss = (net(x)[0] ** 2).mean()
            loss.backward()
            optimizer.step()
            schedule.step()
            if not clears_first:
                optimizer.clear_grad()
            return loss

        losses = [step(x) for _ in range(9)]
        assert compiled is not whole or step.get_traced_count() <= 3
        return [*losses, schedule.last_lr]

    trained(script)


@pytest.mark.parametrize("groups", [1, 3, 6])
def test_the_first_step_is_compiled_though_it_makes_state(groups):
    def train(compiled):
        weights = [paddle.create_parameter([2], "float32") for _ in range(groups)]
        optimizer = paddle.optimizer.Adam(0.5, parameters=[{"params": [w]} for w in weights])

        @compiled
        def step():
            sum(((w - 3) ** 2).sum() for w in weights).backward()
            optimizer.step()
            optimizer.clear_grad()

        for _ in range(3):
            step()
        return step, np.array(weights)

    paddle.seed(0)
    step, got = train(whole)
    paddle.seed(0)
    assert_allclose(got, train(lambda step: step)[1], rtol=1e-6)
    assert step.get_traced_count() == 1


def test_a_string_is_not_taken_for_an_equal_one_of_another_type():
    Way = enum.StrEnum("Way", "double")
    scaled = whole(lambda x, way: x * 2 if way is Way.double else x)
    assert [scaled(tensor(1), way=way).item() for way in ("double", Way.double)] == [1, 2]


def test_numpy_numbers_are_guarded_like_pythons():
    scaled = whole(lambda x, factor: 1 / (x * factor))
    for factor, expected in (0.5, 2), (0.0, np.inf), (-0.0, -np.inf), (0.5, 2):
        assert scaled(tensor(1), np.float64(factor)).item() == expected
    assert scaled.get_traced_count() == 3


def test_gradients_accumulate_over_calls():
    def script(net, compiled, x):
        step = compiled(lambda x: sum(y.sum() for y in net(x)).backward())
        return [step(x) or 0 for _ in range(3)]

    trained(script)


def test_a_gradient_penalty():
    def script(net, compiled, x):
        x.stop_gradient = False
        net.eval()
        (slope,) = paddle.grad(compiled(net)(x)[0].tanh(), x, create_graph=True)
        (slope**2).sum().backward()
        return [slope]

    trained(script)


def test_grad_inside_and_a_flag_set_on_an_argument():
    @whole
    def slope(x):
        x.stop_gradient = False
        return paddle.grad(x**3, x, create_graph=True)[0]

    for value in 1.0, 2.0:
        slope(x := tensor(value)).backward()
        assert x.grad.item() == 6 * value
    assert slope.get_traced_count() == 1


def test_globals_closures_defaults_and_classes():
    global FACTOR
    offset, config = 1, types.SimpleNamespace(table=np.zeros(1))

    def helper(x, power=[1]):  # noqa: B006
        return (
            x ** power[0] * FACTOR + offset + Net.shift + paddle.to_tensor(config.table, "float32")
        )

    function, x = whole(lambda x: helper(x)), tensor(3)
    try:
        assert function(x).item() == 7
        FACTOR = 3.0
        assert function(x).item() == 10
        offset = 2
        assert function(x).item() == 11
        helper.__defaults__[0][0] = 2
        assert function(x).item() == 29
        Net.shift = 1.0
        assert function(x).item() == 30
        config.table[0] = 5
        assert function(x).item() == function(x).item() == 35
        assert function.get_traced_count() == 6
    finally:
        FACTOR, Net.shift = 2.0, 0.0


def test_python_effects_happen_once_a_call():
    class Cell:
        def __init__(self):
            self.total, self.calls, self.log = tensor(0), 0, []

        @to_static
        def add(self, x):
            self.total = self.total + x
            return self.total

        @to_static
        def count(self, x):
            self.calls += 1
            self.log.append(x * self.calls)

    cell = Cell()
    for n in range(1, 30):
        assert cell.add(tensor(1)) is cell.total
        cell.count(tensor(1))
        assert (cell.total.item(), cell.calls, len(cell.log), cell.log[-1].item()) == (n,) * 4
    assert cell.add.get_traced_count() <= 2
    assert cell.count.get_traced_count() <= 16


NUMBERS = iter(range(1000))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: random.random(),
        lambda: np.random.rand(),
        lambda: np.random.default_rng().random(),
        lambda: time.perf_counter_ns() % 99991,
        lambda: next(NUMBERS),
        lambda: paddle.rand([]).tolist(),
    ],
)
def test_what_the_world_gives_is_never_frozen(draw):
    function = to_static(lambda x: x + draw())
    assert len({function(tensor(0)).item() for _ in range(4)}) == 4
    with pytest.raises((RuntimeError, TypeError)):
        whole(lambda x: x + draw())(tensor(0))


def test_the_error_has_the_users_line():
    def reads(x):
        return x * x.numpy().sum()

    assert to_static(reads)(tensor(2)).item() == 4
    with pytest.raises(RuntimeError, match=f"line {reads.__code__.co_firstlineno + 1}: it reads"):
        whole(reads)(tensor(2))


def test_printing_happens_once_a_call(capsys):
    function = to_static(lambda x: print("called") or x + 1)
    function(tensor(1)), function(tensor(1))
    assert capsys.readouterr().out == "called\n" * 2


def test_writes_and_views_reach_the_caller():
    @whole
    def change(x, y):
        x[:1].add_(y[1:] * 2)
        made = y * 1
        return x, x[1:], made, made[0]

    for trains in False, True:
        x, y = tensor(1, 2), tensor(3, 4, trains=trains)
        same, tail, made, first = change(x, y)
        tail.zero_(), first.zero_()
        assert (same is x, x.tolist(), made.tolist()) == (True, [9, 0], [0, 4])
    x.sum().backward()
    assert y.grad.tolist() == [0, 2]
    grid = paddle.ones([2, 2])
    change(grid[:, 0], tensor(3, 4))
    assert grid.tolist() == [[9, 1], [1, 1]]
    with pytest.raises(RuntimeError, match="overlap"):
        change(x := tensor(1, 2), x.detach())
    with pytest.warns(paddle.jit.FallbackWarning, match="overlap"):
        assert to_static(change)(x, x.detach())[2].tolist() == [5, 2]


def test_amp_and_no_grad_are_followed():
    function, x = whole(lambda x: x @ x), tensor(1, 2, trains=True)
    with paddle.amp.auto_cast(dtype="bfloat16"):
        assert function(x).dtype == paddle.bfloat16
    with paddle.no_grad():
        assert function(x).stop_gradient
    assert (function(x).dtype, function(x).stop_gradient) == (paddle.float32, False)


def test_shapes_that_depend_on_data_and_control_flow():
    @whole
    def function(x):
        kept = x[x > 0]
        return paddle.static.nn.cond(kept.sum() > 4, lambda: kept**2, lambda: x * 5)

    for values, slopes in ([2, -1, 3], [4, 0, 6]), ([1, -1, 0], [5, 5, 5]):
        function(x := tensor(*values, trains=True)).backward()
        assert x.grad.tolist() == slopes


def test_endless_shapes_do_not_compile_without_end():
    function = to_static(lambda x: x.sum() * bool(str(x.shape)))
    with pytest.warns(
        paddle.jit.FallbackWarning, match=r"`x` was float32\[15\] and is float32\[16"
    ):
        assert [function(paddle.ones([n])).item() for n in range(60)] == list(range(60))
    assert function.get_traced_count() == 16


def test_results_keep_their_form():
    @dataclasses.dataclass
    class Output:
        value: object
        extra: object

    function = whole(lambda batch: Output(batch["x"] + 1, {"n": 3, "all": [batch["x"], None]}))
    first, second = (function({"x": tensor(n)}) for n in (1, 2))
    assert (first.value.item(), second.value.item(), second.extra["all"][0].item()) == (2, 3, 2)
    assert first.extra is not second.extra and function.get_traced_count() == 1


def test_a_compiled_layer_is_copied_pickled_and_freed():
    net, x = to_static(Net().eval()), paddle.ones([2, 3])
    before = net(x)[0].numpy()
    for twin in copy.deepcopy(net), pickle.loads(pickle.dumps(net)):
        twin.shift = 1.0
        assert_allclose(twin(x)[0], before + 1, rtol=1e-5)
    reference = weakref.ref(net)
    del net
    gc.collect()
    assert reference() is None


def test_the_collectors_callbacks_are_no_part_of_a_trace():
    def function(x):
        return x * len([[] for _ in range(5000)])

    times = []
    gc.callbacks.append(lambda *_: times.append(time.perf_counter()))
    try:
        assert to_static(function, full_graph=True)(paddle.ones([])).item() == 5000
    finally:
        gc.callbacks.pop()
    assert gc.isenabled()


def test_an_optimizers_state_and_settings_may_change_between_steps():
    def script(net, compiled, x):
        optimizer = paddle.optimizer.Adam(0.01, parameters=net.head.parameters())

        @compiled
        def step():
            net.head(x.tile([1, 3])[:, :8].astype(net.head.weight.dtype)).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()

        step(), step()
        saved = copy.deepcopy(optimizer.state_dict())
        net.head.weight.optimize_attr["learning_rate"] = 3.0
        step()
        optimizer.set_state_dict(saved)
        step()
        net.head.to(dtype="float64")
        step(), step()
        return [x for x in optimizer.state_dict().values() if isinstance(x, paddle.Tensor)]

    trained(script)


def test_returning_gradients_saves_nothing_for_a_second_backward():
    slope = whole(lambda x: paddle.grad(x.tanh().sum(), [x])[0])
    assert_allclose(slope(tensor(0.5, trains=True)), [1 / np.cosh(0.5) ** 2], rtol=1e-6)
    assert slope._cache.latest._differentiable is None


@pytest.mark.parametrize("length", [2, 50])
def test_zeros_in_a_list_keep_their_signs(length):
    divide = whole(lambda x, numbers: x / numbers[0])
    assert [divide(tensor(1), [x] * length).item() for x in (0.0, -0.0)] == [np.inf, -np.inf]


def test_an_optimizers_replaced_state_is_freed():
    layer = nn.Linear(2, 2)
    optimizer = paddle.optimizer.Adam(parameters=layer.parameters())

    @whole
    def step():
        layer.weight.sum().backward()
        optimizer.step()
        optimizer.clear_grad()

    step()
    moment = weakref.ref(optimizer._get_accumulator("moment1", layer.weight))
    layer.to(dtype="float64")
    step()
    gc.collect()
    assert moment() is None
