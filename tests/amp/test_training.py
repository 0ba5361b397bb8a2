import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle import amp, nn, static
from paddle.nn import functional as F
from paddle.optimizer import SGD, Adam, Momentum

X = np.random.default_rng(0).standard_normal((32, 8)).astype("float32")
Y = (X[:, 0] * X[:, 1] > 0).astype("int64")

settings = pytest.mark.parametrize(
    ("dtype", "level"), [(d, level) for d in ("float16", "bfloat16") for level in ("O1", "O2")]
)


def network():
    return nn.Sequential(nn.Linear(8, 16), nn.LayerNorm(16), nn.ReLU(), nn.Linear(16, 2))


def feeds():
    paddle.enable_static()
    return static.data("x", [None, 8]), static.data("y", [None], "int64")


def start():
    static.Executor().run(static.default_startup_program())


def run(*fetches, x=X, program=None):
    feed = {"x": x, "y": Y} if "y" in static.default_main_program().feeds else {"x": x}
    return static.Executor().run(program, feed, list(fetches))


def dtypes_of(name, program=None):
    nodes = (program or static.default_main_program()).nodes
    return [node.outputs[0].spec.dtype.label for node in nodes if node.call.op.name == name]


@settings
def test_eager_training_converges(dtype, level):
    model, scaler = network(), amp.GradScaler()
    model, optimizer = amp.decorate(model, Adam(0.03, parameters=model.parameters()), level, dtype)
    for _ in range(60):
        with amp.auto_cast(level=level, dtype=dtype):
            logits = model(paddle.to_tensor(X))
            loss = F.cross_entropy(logits, paddle.to_tensor(Y))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
    assert loss.item() < 0.02 and logits.dtype.label == dtype
    assert model[0].weight.dtype.label == (dtype if level == "O2" else "float32")
    is_norm_half = (dtype, level) == ("bfloat16", "O2")
    assert model[1].weight.dtype == (paddle.bfloat16 if is_norm_half else paddle.float32)
    assert len(optimizer._master_weights) == (4 + 2 * is_norm_half if level == "O2" else 0)


@settings
def test_static_training_converges(dtype, level):
    x, y = feeds()
    logits = network()(x)
    loss = F.cross_entropy(logits, y)
    static.amp.decorate(Adam(0.03), level=level, dtype=dtype).minimize(loss)
    start()
    last, fetched = [run(loss, logits) for _ in range(60)][-1]
    assert last < 0.02 and fetched.dtype == np.float32
    assert dtypes_of("linear") == [dtype] * 2


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_a_recast_program_computes_what_auto_cast_does(level):
    model = network()
    paddle.enable_static()
    out = F.softmax(model(static.data("x", [None, 8])).reshape([-1, 4]))
    names = static.amp.cast_model_to_fp16(static.default_main_program(), None, False, level=level)
    (got,) = run(out)
    paddle.disable_static()
    with amp.auto_cast(level=level, use_promote=False):
        expected = F.softmax(model(paddle.to_tensor(X)).reshape([-1, 4]))
    assert_allclose(got, expected.numpy(), rtol=1e-6)
    assert names >= {model[0].weight.name, model[3].bias.name}


@pytest.mark.parametrize("by_scaler", [False, True])
def test_a_program_skips_steps_that_overflow_and_adjusts_the_scale(by_scaler):
    x, y = feeds()
    model, options = network(), {"init_loss_scaling": 64, "incr_every_n_steps": 2}
    optimizer = Adam(0.1, grad_clip=nn.ClipGradByGlobalNorm(1))
    with amp.auto_cast(by_scaler):
        loss = F.cross_entropy(model(x), y)
    if by_scaler:
        scaler = amp.GradScaler(**options)
        scaler.minimize(optimizer, scaler.scale(loss))
        scale = scaler._scale
    else:
        optimizer = static.amp.decorate(optimizer, level="O1", **options)
        optimizer.minimize(loss)
        scale = optimizer.get_loss_scaling()
    start()
    state = [scale, *model.parameters(), *optimizer.state_dict().values()]
    first, *before = run(*state)
    second, *after = run(*state, x=X * np.inf)
    for old, new in zip(before, after, strict=True):
        assert_array_equal(old, new)
    assert [first, second, *run(scale), *run(scale)] == [64, 32, 32, 64]


def test_a_program_updates_with_the_true_gradient():
    paddle.enable_static()
    layer = nn.Linear(8, 1, nn.initializer.Constant(0), False)
    loss = layer(static.data("x", [None, 8])).sum() * 2**-30  # whose gradient float16 cannot hold
    static.amp.decorate(SGD(2**30)).minimize(loss)
    start()
    assert run(layer.weight, x=np.ones((3, 8), "float32"))[0].tolist() == [[-3]] * 8


def test_guards_lists_and_test_programs():
    x, y = feeds()
    hidden = nn.Linear(8, 8)(x)
    with static.amp.fp16_guard():
        hidden = nn.Linear(8, 8, "kept")(nn.Linear(8, 8)(hidden))
        loss = F.cross_entropy(paddle.tanh(hidden), y)
    test = static.default_main_program().clone(for_test=True)
    lists = static.amp.CustomOpLists(custom_black_list=["tanh"], custom_black_varnames=["kept"])
    optimizer = static.amp.decorate(Momentum(), lists, use_pure_fp16=True)
    optimizer.minimize(loss)
    assert dtypes_of("linear") == ["float32", "float16", "float32"]
    assert dtypes_of("tanh") == ["float32"] and dtypes_of("linear", test) == ["float32"] * 3
    optimizer.amp_init("cpu", test_program=test, use_fp16_test=True)
    assert dtypes_of("linear", test) == dtypes_of("linear")
    start()
    assert run(loss, program=test) == run(loss)


def test_a_program_recorded_under_auto_cast_keeps_its_casts():
    x, y = feeds()
    with amp.auto_cast(dtype="bfloat16"):
        hidden = nn.Linear(8, 8)(x)
    loss = F.cross_entropy(nn.Linear(8, 2)(hidden.astype("float32")), y)
    static.amp.bf16.decorate_bf16(SGD()).minimize(loss)
    assert dtypes_of("linear") == ["bfloat16", "float32"]


def test_recasting_keeps_writes_stopped_gradients_and_running_moments():
    paddle.enable_static()
    first, second = nn.Linear(8, 4), nn.Linear(8, 4)
    moments = [
        paddle.create_parameter([4], "float32", attr=paddle.ParamAttr(trainable=False))
        for _ in "mv"
    ]
    x = static.data("x", [None, 8])
    hidden, stopped = first(x), second(x)
    stopped.stop_gradient = True
    hidden[:, 0] = x[:, 0]
    out = F.batch_norm(hidden + stopped, *moments, training=True)
    exact = static.default_main_program().clone()
    _, pairs = static.amp.decorate(SGD(0), level="O2").minimize((out**3).mean())
    assert [p.name for p, _ in pairs] == [first.bias.name, first.weight.name]
    start()
    assert_allclose(run(out)[0], run(out, program=exact)[0], atol=0.01)


def test_parameters_are_rounded_by_name():
    paddle.enable_static()
    layer = nn.Linear(8, 1, *[nn.initializer.Constant(1 + 2**-9)] * 2)
    layer(static.data("x", [None, 8]))
    start()
    program = static.default_main_program()
    static.amp.bf16.cast_parameters_to_bf16("cpu", program, None, [layer.bias.name])
    assert [x.max() for x in run(layer.weight, layer.bias)] == [1 + 2**-9, 1]


def scaled_step(scaler, optimizer, p, factor):
    scaler.scale((p * factor).sum()).backward()
    scaler.step(optimizer)
    scaler.update()
    optimizer.clear_grad()
    return p.item(), scaler.state_dict()["scale"].item()


def test_the_scaler_skips_overflows_and_resumes():
    p = paddle.to_tensor([0.0], stop_gradient=False)
    optimizer, seen = SGD(1, [p]), []
    scaler = amp.GradScaler(True, 4, 4, 0.5, incr_every_n_steps=2, decr_every_n_nan_or_inf=2)
    for factor in 1, 1, np.inf, 1, np.nan, 3e38, 1:
        seen.append(scaled_step(scaler, optimizer, p, factor))
        state, scaler = pickle.loads(pickle.dumps(scaler.state_dict())), amp.GradScaler()
        scaler.set_state_dict(state)
    assert seen == [(-1, 4), (-2, 16), (-2, 16), (-3, 16), (-3, 16), (-3, 8), (-4, 8)]


@pytest.mark.parametrize(("first", "factor"), [(1, np.nan), (2.0**127, 0)])
def test_the_scale_neither_vanishes_nor_overflows(first, factor):
    p = paddle.to_tensor([0.0], stop_gradient=False)
    scaler = amp.GradScaler(init_loss_scaling=first, incr_every_n_steps=1)
    assert scaled_step(scaler, SGD(1, [p]), p, factor) == (0, first)


def test_each_optimizer_is_unscaled_once_and_skips_alone():
    a, b = (paddle.to_tensor([1.0], stop_gradient=False) for _ in "ab")
    scaler, good, bad = amp.GradScaler(init_loss_scaling=8), SGD(1, [a]), SGD(1, [b])
    scaler.scale(a * 3 + b * np.inf).backward()
    scaler.unscale_(good)
    assert a.grad.item() == 3
    with pytest.raises(RuntimeError, match=r"unscale_\(\) has already"):
        scaler.unscale_(good)
    scaler.step(bad)
    scaler.step(good)
    with pytest.raises(RuntimeError, match=r"step\(\) has already"):
        scaler.step(good)
    scaler.update()
    assert (a.item(), b.item(), scaler._scale.item()) == (-2, 1, 4)


@pytest.mark.parametrize("enable", [True, False])
def test_minimize_steps_and_updates(enable):
    p = paddle.to_tensor([1.0], stop_gradient=False)
    scaler = amp.AmpScaler(enable, 8, incr_every_n_steps=1)
    loss = scaler.scale(p * 3)
    loss.backward()
    scaler.minimize(SGD(1, [p]), loss)
    assert (p.item(), scaler.scale(p).item()) == (-2, -32 if enable else -2)


def test_master_gradients_add_up_and_unscale_in_float32():
    layer = nn.Linear(1, 1, nn.initializer.Constant(0), False)
    _, optimizer = amp.decorate(layer, SGD(2**30, layer.parameters()), "O2", master_grad=True)
    scaler = amp.GradScaler(init_loss_scaling=2**30)
    for factor in 2048, 1:
        scaler.scale(layer.weight.astype("float32") * factor * 2**-30).backward()
    scaler.step(optimizer)
    assert layer.weight.grad.item() == 2049 * 2**-30
    assert optimizer._master_weights[layer.weight.name].item() == -2049


def test_decorate_spares_layers_keeps_state_and_saves_in_another_dtype():
    model = network()
    optimizer = Momentum(0.1, parameters=model.parameters())
    model(paddle.to_tensor(X)).sum().backward()
    optimizer.step()
    velocity = optimizer._accumulators["velocity"][model[0].bias.name].numpy()
    amp.decorate([model], [optimizer], "O2", save_dtype="float32", excluded_layers=model[3])
    assert [p.dtype.label for p in model.parameters()] == ["float16"] * 2 + ["float32"] * 4
    assert_array_equal(optimizer._get_accumulator("velocity", model[0].bias).numpy(), velocity)
    state = model.state_dict()
    assert {x.dtype for x in state.values()} == {paddle.float32}
    model.set_state_dict({key: paddle.ones_like(x) for key, x in state.items()})
    assert model[0].bias.tolist() == [1] * 16


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: amp.GradScaler(incr_ratio=1), ValueError, "incr_ratio 1"),
        (lambda: amp.GradScaler().load_state_dict({}), RuntimeError, "without"),
        (lambda: amp.decorate(network(), level="O3"), ValueError, "level 'O3'"),
        (lambda: amp.decorate(network(), network()), TypeError, "an Optimizer"),
        (lambda: static.amp.decorate(SGD(), dtype="int8"), ValueError, "float16 or bfloat16"),
        (lambda: static.amp.decorate(SGD()).minimize(paddle.ones([])), RuntimeError, "GradScaler"),
    ],
)
def test_bad_settings_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_recasting_takes_indexing_norms_and_data_dependent_shapes(level):
    x, y = feeds()
    hidden = nn.Linear(8, 8)(x) + nn.Embedding(2, 8)(y)
    hidden = nn.BatchNorm1D(16)(paddle.concat([hidden, x], 1))
    hidden = paddle.where(hidden > 0, hidden, x[:, :1]).cumsum(1) / 16
    loss = hidden[y == 1].square().mean() + F.softmax(hidden @ hidden.T).max()
    exact = static.default_main_program().clone()
    static.amp.decorate(SGD(0.05), level=level, init_loss_scaling=8).minimize(loss)
    start()
    expected, losses = run(loss, program=exact)[0], [run(loss)[0] for _ in range(3)]
    assert_allclose(losses[0], expected, rtol=0.01)
    assert losses[2] < losses[0]
