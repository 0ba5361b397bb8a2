"""Work on weights is done once, and again after any way of changing them."""

import ctypes
import gc
import pickle

import numpy as np
import pytest

import paddle
from paddle import nn, static
from paddle.engine.compiler import freezing

X = np.random.default_rng(0).normal(size=(2, 16, 8, 8)).astype("f")
DOTS = paddle.CPUPlace().device.backend().target.dots
needs_panels = pytest.mark.skipif(not DOTS, reason="products are left to BLAS")


def network():
    paddle.seed(0)
    return nn.Sequential(
        nn.Conv2D(16, 16, 3, padding=1), nn.BatchNorm2D(16), nn.Flatten(), nn.Linear(1024, 32)
    )


@pytest.fixture
def derivations(monkeypatch):
    calls, function = [], freezing.Hoisted._function
    monkeypatch.setattr(freezing.Hoisted, "_function", lambda *x: calls.append(x) or function(*x))
    return calls


def close(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


def step(model, compiled=lambda f: f):
    optimizer = paddle.optimizer.SGD(0.1, parameters=model.parameters())

    def train(x):
        model(x).square().mean().backward()
        optimizer.step()

    compiled(train)(paddle.to_tensor(X))


def in_training(model):
    model.train()
    model(paddle.to_tensor(X + 3))
    model.eval()


def by_address(model):
    ctypes.memset(model[3].weight.data_ptr(), 0, 4096)


def by_program(model):
    with static.program_guard(static.Program()):
        paddle.assign(paddle.ones([1024, 32]), model[3].weight)
        static.Executor().run()


CHANGES = {
    "set_value": lambda m: m[0].weight.set_value(m[0].weight * 2),
    "view": lambda m: m[3].weight.detach()[3:90].zero_(),
    "data": lambda m: setattr(m[3].weight, "data", m[3].weight.detach() * 2),
    "get_tensor": lambda m: m[1]._variance.get_tensor().set(np.full(16, 4, "f")),
    "state_dict": lambda m: m.set_state_dict({k: v + 1 for k, v in m.state_dict().items()}),
    "optimizer": step,
    "compiled step": lambda m: step(m, paddle.jit.to_static),
    "moments": in_training,
    "address": by_address,
    "program": by_program,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_to_static_sees_a_change(change, derivations):
    model, x = network().eval(), paddle.to_tensor(X)
    compiled = paddle.no_grad()(paddle.jit.to_static(lambda x: model(x), full_graph=True))
    before = [compiled(x).numpy() for _ in range(3)][-1]
    assert len(derivations) == 1
    change(model)
    assert not np.allclose(model(x).numpy(), before)
    close(compiled(x).numpy(), model(x).numpy())


@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("how", ["export", "dlpack", "numpy"])
def test_to_static_sees_what_another_library_writes(how, early):
    layer, x = nn.Linear(64, 32), paddle.ones([5, 64])
    compiled = paddle.no_grad()(paddle.jit.to_static(lambda x: layer(x), full_graph=True))
    if not early:
        compiled(x)
    array = np.from_dlpack(layer.weight.detach()) if how == "export" else np.ones((64, 32), "f")
    if how != "export":
        layer.weight.data = (paddle.from_dlpack if how == "dlpack" else paddle.from_numpy)(array)
    for value in (2, 3):
        compiled(x)
        array[...] = value
        assert compiled(x).numpy().min() == 64 * value


@needs_panels
def test_other_sizes_share_what_has_been_made(derivations):
    layer = nn.Linear(64, 128)
    compiled = paddle.no_grad()(paddle.jit.to_static(layer, [static.InputSpec([None, 64])]))
    for rows in (5, 9, 1, 70):
        x = paddle.randn([rows, 64])
        close(compiled(x).numpy(), x.numpy() @ layer.weight.numpy())
    assert len(derivations) == 1


@needs_panels
def test_a_program_sees_training_and_new_values(derivations):
    main, startup, executor = static.Program(), static.Program(), static.Executor()
    with static.program_guard(main, startup), static.scope_guard(static.Scope()):
        layer = nn.Linear(64, 128, bias_attr=False)
        y = layer(static.data("x", [5, 64]))
        test, feed = main.clone(for_test=True), {"x": np.ones((5, 64), "f")}
        paddle.optimizer.SGD(1.0).minimize(y.sum())
        executor.run(startup)
        weight = static.global_scope().find_var(layer.weight.name).get_tensor()
        changes = [
            lambda: None,
            lambda: executor.run(main, feed),
            lambda: weight.set(np.ones((64, 128), "f")),
            lambda: executor.run(startup),
        ]
        for change in changes:
            change()
            for _ in range(2):
                close(executor.run(test, feed, [y])[0], feed["x"] @ np.array(weight))
    assert len(derivations) == len(changes)


def predictor(folder, *settings):
    paddle.jit.save(network().eval(), f"{folder}/m", [static.InputSpec([None, 16, 8, 8])])
    config = paddle.inference.Config(f"{folder}/m.json", f"{folder}/m.pdiparams")
    for setting in settings:
        setting(config)
    return paddle.inference.create_predictor(config)


def test_a_predictor_and_its_clones_fold_and_pack_once(tmp_path, derivations):
    first, x = predictor(tmp_path), paddle.to_tensor(X)
    for each in first, first, first.clone():
        close(each.run([x])[0].numpy(), network().eval()(x).numpy())
    assert len(derivations) == 1
    fused = paddle.profiler.explain(first.run, [x]).fused
    assert not any("rsqrt" in kernel or "subtract" in kernel for kernel in fused)


def test_bfloat16_rounds_only_when_it_is_asked_for(tmp_path):
    x = paddle.to_tensor(X)
    settings = [], [paddle.inference.Config.enable_mkldnn_bfloat16]
    exact, rounded = (predictor(tmp_path, *each).run([x])[0] for each in settings)
    error = float((rounded - exact).std() / exact.std())
    assert rounded.dtype == paddle.float32
    assert 1e-4 < error < 1e-2 if paddle.bfloat16.numpy in DOTS else error < 1e-5


def test_the_thread_count_reaches_the_pool(tmp_path, monkeypatch):
    from paddle.devices.cpu import pool

    limits, run, x = set(), pool.run, paddle.to_tensor(X)
    want = predictor(tmp_path).run([x])[0].numpy()
    limited = predictor(tmp_path, lambda config: config.set_cpu_math_library_num_threads(1))
    monkeypatch.setattr(pool, "run", lambda *x: limits.add(x[0]) or run(*x))
    np.testing.assert_array_equal(limited.run([x])[0].numpy(), want)
    assert limits == {1}


@needs_panels
def test_like_models_share_a_trace_and_keep_their_own_weights_no_longer_than_they_live(derivations):
    predict = paddle.no_grad()(paddle.jit.to_static(lambda layer, x: layer(x), full_graph=True))
    layers, x = [nn.Linear(64, 128) for _ in range(2)], paddle.ones([5, 64])
    for n in range(6):
        close(predict(layers[n % 2], x).numpy(), layers[n % 2](x).numpy())
    assert len(derivations) == 2
    gc.collect()
    count = len(freezing._MADE)
    layers.pop()
    gc.collect()
    assert len(freezing._MADE) == count - 1


def test_a_pickled_weight_shares_no_memory():
    weight, buffers = nn.Linear(4, 4).weight, []
    twin = pickle.loads(pickle.dumps(weight, 5, buffer_callback=buffers.append), buffers=buffers)
    twin.set_value(paddle.zeros([4, 4]))
    assert weight.numpy().all()
