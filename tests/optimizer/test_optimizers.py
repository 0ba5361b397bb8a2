import contextlib
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import ParamAttr, nn, static
from paddle.nn.initializer import Assign, Constant
from paddle.optimizer import SGD, Adam, AdamW, lr
from paddle.regularizer import L1Decay, L2Decay

START = np.array([[1.0, -2.0, 3.0], [0.5, 0.2, -0.1]])


@pytest.fixture(params=["eager", "static"])
def trainer(request):
    """Gives a function that takes one step on `loss()`, and returns the parameters after it."""

    def eager(optimizer, loss, parameters):
        def step():
            loss().backward()
            optimizer.step()
            optimizer.clear_grad()
            return np.array([p.numpy() for p in parameters])

        return step

    def recorded(optimizer, loss, parameters):
        optimizer.minimize(loss())
        static.Executor().run(static.default_startup_program())
        return lambda: np.array(static.Executor().run(fetch_list=parameters))

    if request.param == "static":
        paddle.enable_static()
    return eager if request.param == "eager" else recorded


def problem(**first):
    """Two parameters, and a loss whose gradient is their cube."""
    attrs = ParamAttr(initializer=Assign(START[0]), **first), Assign(START[1])
    a, b = (paddle.create_parameter([3], "float64", attr=attr) for attr in attrs)
    return lambda: ((a**4).sum() + (b**4).sum()) / 4, [a, b]


def column(*values):
    return np.array(values)[:, None]


def descend(gradient=lambda x: x**3, rate=0.05):
    x = START
    while True:
        yield (x := x - rate * gradient(x))


def adam(gradient=lambda x: x**3, rate=0.05, betas=(0.9, 0.999), decay=0, amsgrad=False):
    x, m, v, peak = START, 0, 0, 0
    for t in range(1, 99):
        m = betas[0] * m + (1 - betas[0]) * gradient(x)
        v = betas[1] * v + (1 - betas[1]) * gradient(x) ** 2
        peak = np.maximum(peak, v) if amsgrad else v
        direction = m / (1 - betas[0] ** t) / (np.sqrt(peak / (1 - betas[1] ** t)) + 1e-8)
        yield (x := x - rate * (direction + decay * x))


def shrunk(g, axis=None):
    return g / np.maximum(np.linalg.norm(g, axis=axis, keepdims=True), 1)


CASES = {
    "sgd": (SGD, {}, descend),
    "l2": (partial(SGD, weight_decay=0.3), {}, lambda: descend(lambda x: x**3 + 0.3 * x)),
    "own regularizer and rate": (
        partial(SGD, weight_decay=L2Decay(0.3)),
        {"regularizer": L1Decay(0.2), "learning_rate": 0.5},
        lambda: descend(lambda x: x**3 + [0.2 * np.sign(x[0]), 0.3 * x[1]], column(0.025, 0.05)),
    ),
    "frozen": (SGD, {"trainable": False}, lambda: descend(rate=column(0, 0.05))),
    "global norm, then decay": (
        partial(SGD, weight_decay=0.3, grad_clip=nn.ClipGradByGlobalNorm(1)),
        {},
        lambda: descend(lambda x: shrunk(x**3) + 0.3 * x),
    ),
    "norm": (
        partial(SGD, grad_clip=nn.ClipGradByNorm(1)),
        {},
        lambda: descend(lambda x: shrunk(x**3, 1)),
    ),
    "value, need_clip": (
        partial(SGD, grad_clip=nn.ClipGradByValue(0.01)),
        {"need_clip": False},
        lambda: descend(lambda x: np.clip(x**3, column(-99, -0.01), column(99, 0.01))),
    ),
    "adam": (partial(Adam, weight_decay=0.3), {}, lambda: adam(lambda x: x**3 + 0.3 * x)),
    "amsgrad": (
        partial(Adam, beta1=0.5, beta2=0.2, amsgrad=True),
        {},
        lambda: adam(betas=(0.5, 0.2), amsgrad=True),
    ),
    "adamw": (AdamW, {}, lambda: adam(decay=0.01)),
    "adamw by parameter": (
        partial(
            AdamW,
            weight_decay=0.5,
            apply_decay_param_fun=lambda name: name != "first",
            lr_ratio=lambda p: 2 if p.name == "first" else 1,
        ),
        {"name": "first"},
        lambda: adam(rate=column(0.1, 0.05), decay=column(0, 0.5)),
    ),
    "groups": (
        lambda rate, parameters: AdamW(
            rate,
            parameters=[
                {"params": parameters[:1], "learning_rate": 2, "beta1": 0.5, "weight_decay": 0},
                {"params": parameters[1:]},
            ],
        ),
        {},
        lambda: adam(
            rate=column(0.1, 0.05), betas=(column(0.5, 0.9), 0.999), decay=column(0, 0.01)
        ),
    ),
}


@pytest.mark.parametrize(("make", "attrs", "reference"), CASES.values(), ids=CASES)
def test_steps_follow_the_formulas(trainer, make, attrs, reference):
    loss, parameters = problem(**attrs)
    step, expected = trainer(make(0.05, parameters=parameters), loss, parameters), reference()
    for _ in range(8):
        assert_allclose(step(), next(expected), rtol=1e-10)


def test_each_step_reads_the_present_rate(trainer):
    p = paddle.create_parameter([], "float32", is_bias=True)
    optimizer, schedule = SGD(1, [p]), lr.ExponentialDecay(8, 0.5)
    step = trainer(optimizer, lambda: -p, [p])
    assert step() == 1
    optimizer.set_lr(2)
    assert step() == 3
    optimizer.set_lr_scheduler(schedule)
    schedule.step()
    assert (step(), optimizer.get_lr()) == (7, 4)


@pytest.mark.parametrize("make", [SGD, Adam])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_master_weights_add_up_steps_too_small_for_half_types(trainer, make, dtype):
    p = paddle.create_parameter([2], dtype, attr=Constant(1))
    step = trainer(make(2**-13, parameters=[p], multi_precision=True), p.sum, [p])
    assert [step() for _ in range(64)][-1].tolist() == [[1 - 2**-7] * 2]


def test_a_master_weight_yields_to_a_parameter_that_was_set():
    p = paddle.create_parameter([1], "float16")
    optimizer = SGD(1, [p], multi_precision=True)
    p.backward()
    optimizer.step()
    Constant(5)(p)
    optimizer.step()
    assert p.item() == 4


def test_clipping_survives_half_gradients_whose_squares_overflow():
    grad = paddle.full([4], 1000, "float16")
    ((_, clipped),) = nn.ClipGradByGlobalNorm(1)([(grad, grad)])
    assert (clipped.tolist(), clipped.dtype) == ([0.5] * 4, paddle.float16)


def test_minimize_records_in_the_program_of_the_loss_and_not_in_its_test_clone():
    paddle.enable_static()
    main, startup, executor = static.Program(), static.Program(), static.Executor()
    with static.program_guard(main, startup):
        loss, (a, b) = problem()
        total = loss()
    updates, pairs = Adam(0.05).minimize(total, startup, no_grad_set={b.name})
    assert len(updates) == 1 and [p.name for p, _ in pairs] == [a.name]
    executor.run(startup)
    assert_array_equal(executor.run(main.clone(for_test=True), fetch_list=[a, b]), START)
    unpickled = pickle.loads(pickle.dumps(main))
    assert_allclose(executor.run(unpickled, fetch_list=[a.name])[0], next(adam())[0])


def test_minimize_in_eager_mode_uses_the_gradients_of_backward():
    loss, parameters = problem()
    total = loss()
    total.backward()
    SGD(0.05, parameters * 2).minimize(total)
    assert_allclose(parameters[0].numpy(), next(descend())[0])


@pytest.mark.filterwarnings("error")
def test_a_match_by_order_warns_only_if_shapes_cannot_confirm_it():
    def stepped(*shapes):
        parameters = [paddle.create_parameter(shape, "float32") for shape in shapes]
        sum(p.sum() for p in parameters).backward()
        (optimizer := Adam(parameters=parameters)).step()
        return optimizer

    stepped([2], [3]).set_state_dict(stepped([2], [3]).state_dict())
    alike = stepped([2], [2])
    alike.set_state_dict(alike.state_dict())
    with pytest.warns(UserWarning, match="by order"):
        stepped([2], [2]).set_state_dict(alike.state_dict())


@pytest.mark.filterwarnings("ignore:.*by order")
@pytest.mark.parametrize("trainable", [True, False])
def test_state_resumes_on_parameters_with_other_names(trainer, trainable):
    def start():
        loss, parameters = problem(trainable=trainable)
        optimizer = Adam(lr.StepDecay(0.1, 1), parameters=parameters, amsgrad=True)
        return nn.ParameterList(parameters), optimizer, trainer(optimizer, loss, parameters)

    model, optimizer, step = start()
    step()
    optimizer._learning_rate.step()
    is_eager = paddle.in_dynamic_mode()
    guard = static.program_guard(static.Program(), static.Program())
    with contextlib.nullcontext() if is_eager else guard:
        rebuilt, resumed, resumed_step = start()
        rebuilt.set_state_dict(model.state_dict())
        resumed.set_state_dict(optimizer.state_dict())
        got = resumed_step()
    assert_array_equal(got, step())


def test_state_has_paddles_keys_and_a_misfit_changes_nothing():
    layer = nn.Linear(2, 1, "w", False)
    optimizer = Adam(parameters=layer.parameters())
    layer(paddle.ones([2])).backward()
    optimizer.step()
    state = optimizer.state_dict()
    assert list(state) == ["w_moment1_0", "w_moment2_0", "w_beta1_pow_acc_0", "w_beta2_pow_acc_0"]
    with pytest.raises(ValueError, match=r"shape \[3\] as the moment2 of 'w'"):
        optimizer.set_state_dict(state | {"w_moment1_0": np.zeros((2, 1)), "w_moment2_0": [1] * 3})
    assert state["w_moment1_0"].numpy().all()
    with pytest.raises(ValueError, match="state of 1 parameters"):
        Adam(parameters=nn.Linear(2, 1).parameters()).set_state_dict(state)


def test_parameters_of_one_name_have_separate_state():
    layer = nn.Linear(1, 1, bias_attr=False)
    twin = pickle.loads(pickle.dumps(layer))
    optimizer = Adam(parameters=[layer.weight, twin.weight])
    (layer.weight - twin.weight).backward()
    optimizer.step()
    means = [x.item() for key, x in optimizer.state_dict().items() if "moment1" in key]
    assert_allclose(means, [0.1, -0.1], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: SGD(-1, [p]), ValueError, "learning_rate -1"),
        (lambda p: Adam(beta2=1, parameters=[p]), ValueError, "beta2 1"),
        (lambda p: SGD(None, [p]), ValueError, "no learning_rate"),
        (lambda p: SGD(1, p), TypeError, "expected a list"),
        (lambda p: SGD(1, [{"params": [p]}, {"params": [p]}]), ValueError, "two groups"),
        (lambda p: SGD(1).step(), RuntimeError, "no parameters"),
        (lambda p: SGD(lr.StepDecay(1, 1), [p]).set_lr(1), RuntimeError, "LRScheduler"),
    ],
)
def test_bad_settings_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(paddle.create_parameter([1], "float32"))


class Heavy(paddle.optimizer.Optimizer):
    def _create_accumulators(self, block, parameters):
        for p in parameters:
            self._add_accumulator("velocity", p)

    def _append_optimize_op(self, block, param_and_grad):
        p, grad = param_and_grad
        velocity = self._get_accumulator("velocity", p)
        paddle.assign(0.9 * velocity + grad, velocity)
        paddle.assign(p - self._create_param_lr(param_and_grad) * velocity, p)


def test_a_subclass_with_paddles_hooks_trains_and_resumes():
    results = []
    for kind in Heavy, paddle.optimizer.Momentum:
        p, state = paddle.create_parameter([2, 3], "float32", attr=Assign(START)), {}
        for _ in range(3):
            optimizer = kind(0.1, parameters=[p], weight_decay=0.1, grad_clip=nn.ClipGradByValue(3))
            optimizer.set_state_dict(state)
            p.square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
            state = optimizer.state_dict()
        results.append(p.numpy())
    assert_allclose(*results, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(AdamW, {}), (Adam, {}), (SGD, {}), (paddle.optimizer.Momentum, {"rescale_grad": 0.5})],
)
def test_a_subclass_of_a_built_in_optimizer_has_its_hooks_called(kind, options):
    class Halved(kind):
        def _create_accumulators(self, block, parameters):
            super()._create_accumulators(block, parameters)
            for p in parameters:
                self._add_accumulator("visits", p, shape=[1])

        def _append_optimize_op(self, block, param_and_grad):
            p = param_and_grad[0]
            p.optimize_attr["learning_rate"] = 0.5
            super()._append_optimize_op(block, param_and_grad)
            p.optimize_attr["learning_rate"] = 1.0
            self._get_accumulator("visits", p).add_(paddle.ones([1]))

    results = []
    for make in partial(kind, 0.1), partial(Halved, 0.2):
        p, state = paddle.create_parameter([2, 3], "float32", attr=Assign(START)), {}
        for _ in range(3):
            optimizer = make(parameters=[p], weight_decay=0.3, **options)
            optimizer.set_state_dict(state)
            p.sin().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
            state = optimizer.state_dict()
        results.append(p.numpy())
    assert_allclose(*results, atol=1e-6)
    assert state[f"{p.name}_visits_0"] == 3


def test_state_has_only_paddles_keys_and_loads_with_extras():
    norm = nn.BatchNorm1D(2)
    norm(paddle.rand([4, 2])).sum().backward()
    (optimizer := Adam(parameters=norm.parameters())).step()
    state = optimizer.state_dict()
    assert all(map(paddle.is_tensor, state.values()))
    (fewer := Adam(parameters=[norm.bias])).set_state_dict(state | {"last_epoch": 3})
    assert_allclose(fewer.state_dict()[f"{norm.bias.name}_moment1_0"], 0.4, rtol=1e-5)
    with pytest.raises(ValueError, match="no state of this optimizer"):
        paddle.optimizer.Momentum(parameters=norm.parameters()).set_state_dict(state)


def test_a_subclass_with_paddles_hooks_is_recorded():
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        p = paddle.create_parameter([2, 3], "float32", attr=Assign(START))
        Heavy(0.1).minimize(loss := p.sum())
    (executor := static.Executor()).run(startup)
    losses = [executor.run(main, fetch_list=[loss])[0] for _ in range(3)]
    assert_allclose(losses, START.sum() - 0.6 * np.array([0, 1, 2.9]), rtol=1e-5)
