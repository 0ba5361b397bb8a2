"""The layers as functions, host functions and metrics, against NumPy or the layers themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
import paddle.nn.functional as F
from paddle import static
from paddle.static import nn


@pytest.fixture(autouse=True)
def static_mode(fresh_process_state):
    paddle.enable_static()


def started():
    executor = static.Executor()
    executor.run(static.default_startup_program())
    return executor


def values(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype("float32")


def parameters():
    return [x.numpy() for x in static.default_main_program().state_dict("param").values()]


def test_fc_flattens_and_adds_its_inputs():
    x, y = static.data("x", [None, 2, 3]), static.data("y", [None, 4])
    one = paddle.ParamAttr(initializer=paddle.nn.initializer.Constant(1))
    out = nn.fc([x, y], 5, bias_attr=one, activation="tanh")
    feed = {"x": values(7, 2, 3), "y": values(7, 4)}
    (got,) = started().run(feed=feed, fetch_list=[out])
    first, second, _ = parameters()
    assert_allclose(got, np.tanh(feed["x"].reshape(7, 6) @ first + feed["y"] @ second + 1), 1e-4)
    assert nn.fc(x, 5, -1).shape == [-1, 2, 5]
    with pytest.raises(ValueError, match=r"fc: .*known sizes"):
        nn.fc(static.data("z", [2, None]), 5)


def test_a_name_shares_a_parameter():
    index = static.data("index", [2], "int64")
    rows = [nn.embedding(index, [5, 3], padding_idx=1, param_attr="table") for _ in range(2)]
    first, second = started().run(feed={"index": np.array([4, 1])}, fetch_list=rows)
    (table,) = parameters()
    assert first.tolist() == second.tolist() == [table[4].tolist(), [0, 0, 0]]


CASES = {
    "conv": (
        lambda x: nn.conv2d(x, 6, 3, 2, 1, groups=2, act="relu"),
        lambda x, w, b: F.relu(F.conv2d(x, w, b, 2, 1, groups=2)),
    ),
    "conv3d": (
        lambda x: nn.conv3d(x[..., None], 2, [3, 3, 1]),
        lambda x, w, b: F.conv3d(x[..., None], w, b),
    ),
    "transposed": (
        lambda x: nn.conv2d_transpose(x, 3, [11, 12], padding=1, stride=2),
        lambda x, w, b: F.conv2d_transpose(x, w.reshape([4, 3, 5, 4]), b, 2, 1),
    ),
    "deformed": (
        lambda x: nn.deform_conv2d(x, paddle.zeros([x.dims[0], 18, 3, 4]), None, 2, 3),
        F.conv2d,
    ),
    "batch": (
        lambda x: nn.batch_norm(x, data_layout="NHWC"),
        lambda x, w, b, mean, var: F.batch_norm(x, mean, var, w, b, True, data_format="NHWC"),
    ),
    "group": (lambda x: nn.group_norm(x, 2), lambda x, *_: F.group_norm(x, 2)),
    "instance": (nn.instance_norm, lambda x, *_: F.instance_norm(x)),
    "layer": (lambda x: nn.layer_norm(x, shift=False), lambda x, w: F.layer_norm(x, [4, 5, 6])),
    "prelu": (lambda x: nn.prelu(x, "element"), lambda x, w: F.leaky_relu(x, 0.25)),
    "bilinear": (
        lambda x: nn.bilinear_tensor_product(x[:, 0, 0], x[:, :, 0, 0], 3),
        lambda x, w, b: paddle.einsum("ni,kij,nj->nk", x[:, 0, 0], w, x[:, :, 0, 0]),
    ),
    "row": (
        lambda x: nn.row_conv(x[:, 0], 1),
        lambda x, w: x[:, 0] * w[0] + F.pad(x[:, 0, 1:], [0, 0, 0, 1, 0, 0]) * w[1],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_layers(name):
    function, reference = CASES[name]
    out, x = function(static.data("x", [None, 4, 5, 6])), values(2, 4, 5, 6)
    (got,) = started().run(feed={"x": x}, fetch_list=[out])
    arrays = [x, *parameters()]
    paddle.disable_static()
    assert_allclose(got, reference(*map(paddle.to_tensor, arrays)), atol=1e-5)


def test_py_func_with_a_gradient_and_an_unknown_size():
    x = static.data("x", [None, 2])
    x.stop_gradient = False
    out = static.default_main_program().current_block().create_var("y", [-1, 2])
    unset = static.default_main_program().create_var("unset", [2])
    static.py_func(np.tanh, x, out, lambda y, dy: dy * (1 - y * y), skip_vars_in_backward_input=x)
    seen = []
    static.py_func(seen.append, out, None)
    (grad,) = static.gradients(out * 2, x)
    executor, given = started(), values(3, 2)
    y, slope = executor.run(feed={"x": given}, fetch_list=["y", grad])
    assert_allclose([y, *seen], [np.tanh(given)] * 2)
    assert_allclose(slope, 2 / np.cosh(given) ** 2, 1e-5)
    with pytest.raises(RuntimeError, match=r"nothing gives values to .'unset'"):
        executor.run(feed={"x": given}, fetch_list=[unset + 1])


def test_py_func_runs_although_nothing_needs_its_result(tmp_path):
    x, seen = static.data("x", [2]), []
    static.py_func(lambda x: seen.append(x) or x, x, paddle.empty_like(x))
    executor, y = started(), x + 1
    for _ in range(2):
        executor.run(feed={"x": values(2)}, fetch_list=[y])
    assert len(seen) == 2
    static.save_inference_model(str(tmp_path / "model"), [x], [y], executor)  # which leaves it out


def test_print_shows_values_and_gradients_so_many_times(capsys):
    x = static.data("x", [3])
    x.stop_gradient = False
    (grad,) = static.gradients(static.Print(x, 1, "note", 2) * 3, x)
    for _ in range(2):
        started().run(feed={"x": np.array([1, 2, 3], "float32")}, fetch_list=[grad])
    text = capsys.readouterr().out
    assert text.count("message: note") == 2
    assert "data: [1.0 2.0]" in text and "x@GRAD" in text and "data: [3.0 3.0]" in text


def test_a_failed_assert_changes_no_variable():
    x, total = static.data("x", [1]), static.create_global_var([1], 5, "float32", name="total")
    total.add_(x)
    nn.Assert(x > 0, [x])
    executor = started()
    executor.run(feed={"x": np.ones(1, "float32")})
    with pytest.raises(ValueError, match=r"data: \[-1.0\]"):
        executor.run(feed={"x": -np.ones(1, "float32")})
    assert np.array(static.global_scope().find_var("total")).tolist() == [6]


def test_static_pylayer():
    x = static.data("x", [None])
    x.stop_gradient = False
    y = nn.static_pylayer(paddle.exp, [x], lambda dy: dy * 7)
    assert nn.static_pylayer(paddle.exp, [x]).stop_gradient
    got = started().run(feed={"x": np.zeros(2, "float32")}, fetch_list=[y, static.gradients(y, x)])
    assert np.array(got).tolist() == [[1, 1], [7, 7]]


def test_nce():
    x, label = static.data("x", [None, 4]), static.data("label", [None, 1], "int64")
    cost = nn.nce(x, label, 3, num_neg_samples=2, sampler="custom_dist", custom_dist=[0, 0, 1])
    (got,) = started().run(feed={"x": values(2, 4), "label": np.full((2, 1), 2)}, fetch_list=[cost])
    score = 1 / (1 + np.exp(-values(2, 4) @ parameters()[0][2:].T))
    assert_allclose(got, -(np.log(score / (score + 2)) + 2 * np.log(2 / (score + 2))) / 3, 1e-5)


@pytest.mark.parametrize("curve", ["ROC", "PR"])
def test_auc_over_all_runs_and_the_last_two(curve):
    scores, label = static.data("scores", [None, 2]), static.data("label", [None, 1], "int64")
    fetches = static.auc(scores, label, curve, slide_steps=2)[:2]
    executor, random = started(), np.random.default_rng(0)
    every, recent = paddle.metric.Auc(curve), paddle.metric.Auc(curve)
    for step in range(3):
        batch = random.random((20, 2), "float32"), random.integers(0, 2, (20, 1))
        got = executor.run(feed={"scores": batch[0], "label": batch[1]}, fetch_list=fetches)
        for metric in [every, recent][: 1 + bool(step)]:
            metric.update(*batch)
    assert_allclose(got, [every.accumulate(), recent.accumulate()])


@pytest.mark.parametrize("is_scheduled", [False, True])
def test_moving_average(is_scheduled):
    weight = static.create_parameter(
        [1], "float32", default_initializer=paddle.nn.initializer.Constant()
    )
    paddle.optimizer.SGD(1.0).minimize(-weight.sum())
    ema = static.ExponentialMovingAverage(0.5, paddle.zeros([1]) if is_scheduled else None)
    ema.update()
    executor, decay = started(), 0.1 if is_scheduled else 0.5
    executor.run(), executor.run()
    with ema.apply(executor):
        assert_allclose(parameters()[0], (decay + 2) / (decay + 1), 1e-6)
    assert parameters()[0] == 2


def test_a_test_clone_stops_training_inside_blocks():
    x, norm = static.data("x", [None, 3]), paddle.nn.BatchNorm1D(3)

    def turn(n, y):
        return n + 1, nn.cond(n >= 0, lambda: F.dropout(norm(y)), lambda: y[y[:, 0] > 0])

    out = nn.while_loop(lambda n, _: n < 2, turn, [paddle.zeros([], "int64"), x])[1] + 0
    main, executor, feed = static.default_main_program(), started(), {"x": values(8, 3)}
    assert main.num_blocks == 4
    assert "pd_op.dropout" in [op.name() for block in main.blocks for op in block.ops]
    assert_allclose(executor.run(main.clone(for_test=True), feed, [out])[0], feed["x"], 1e-4)
    assert not main.state_dict()[norm._mean.name].numpy().any()
    assert (executor.run(main, feed, [out])[0] == 0).any()
    assert main.state_dict()[norm._mean.name].numpy().any()


def test_a_program_with_a_seed_ignores_the_global_one():
    runs = []
    for seed in (1, 2):
        paddle.seed(seed)
        with static.program_guard(program := static.Program()):
            program.random_seed, noise = 7, paddle.rand([4])
        runs.append([static.Executor().run(program, fetch_list=[noise])[0].tolist() for _ in "ab"])
    assert runs[0] == runs[1] and runs[0][0] != runs[0][1]


def test_state_dict_and_the_options_of_run(tmp_path):
    loss = nn.fc(static.data("x", [None, 2]), 1).mean()
    optimizer = paddle.optimizer.Adam(0.1)
    optimizer.minimize(loss)
    main, executor, feed = static.default_main_program(), started(), [{"x": values(3, 2)}]
    paddle.save(main.state_dict(), tmp_path / "state")

    def run(*more, **options):
        return executor.run(static.CompiledProgram(main), feed, [loss, *more], **options)

    first = run(use_prune=True)
    assert run(optimizer, use_prune=True) == first
    assert run() < first
    main.set_state_dict(paddle.load(tmp_path / "state"))
    assert run() == first
    with pytest.raises(ValueError, match="got shape"):
        main.set_state_dict({main.all_parameters()[0].name: np.zeros(9)})


def test_the_flag_finds_the_op_that_made_an_infinity():
    y, feed = static.data("x", [2]).log().tanh(), {"x": np.zeros(2, "float32")}
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    try:
        with pytest.raises(RuntimeError, match="op=log") as caught:
            started().run(feed=feed, fetch_list=[y])
    finally:
        paddle.set_flags({"FLAGS_check_nan_inf": False})
    assert __file__ in str(caught.value.__notes__)
    assert started().run(feed=feed, fetch_list=[y])[0].tolist() == [-1, -1]
