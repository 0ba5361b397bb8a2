"""Whole models, each run in onnxruntime at sizes other than any that the export saw."""

import itertools

import numpy as np
import onnx
import onnxruntime as runtime
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.engine.tensor.pytree import leaves
from paddle.static import InputSpec
from paddle.static.nn import cond, switch_case, while_loop


def outputs(path, x):
    session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: x})


def assert_matches(model, tmp_path, declared, *shapes):
    paddle.onnx.export(model, tmp_path / "model", [InputSpec(declared)])
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    if isinstance(model, nn.Layer):
        model.eval()
    for seed, shape in enumerate(shapes):
        x = np.random.default_rng(seed).standard_normal(shape, np.float32)
        wanted = leaves(model(paddle.to_tensor(x)))
        for got, want in zip(outputs(tmp_path / "model.onnx", x), wanted, strict=True):
            np.testing.assert_allclose(got, want.numpy(), 1e-4, 1e-5, strict=True)


def test_layers_become_their_own_ops(tmp_path):
    model = nn.Sequential(
        *(nn.Conv2D(3, 4, 3, padding=1), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Dropout(), nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(4, 2), nn.Softmax()),
    )
    model(paddle.randn([4, 3, 8, 8]) + 1)  # moves the running moments
    assert_matches(model, tmp_path, [None, 3, 8, 8], (1, 3, 8, 8), (5, 3, 8, 8))
    graph = onnx.load(tmp_path / "model.onnx").graph
    assert [node.op_type for node in graph.node] == [
        *("Conv", "BatchNormalization", "Relu", "MaxPool", "GlobalAveragePool", "Reshape"),
        *("MatMul", "Add", "Softmax", "Identity"),
    ]
    assert "0.weight" in [x.name for x in graph.initializer]
    sizes = [x.type.tensor_type.shape.dim[0].dim_param for x in (*graph.input, *graph.output)]
    assert sizes[0] and sizes[0] == sizes[1]


def images(x):
    w = paddle.linspace(-1, 1, 36).reshape([2, 2, 3, 3])
    return [
        F.conv2d(x, w, stride=2, padding="SAME"),
        F.conv2d_transpose(x, w, w[0, :, 0, 0], 2, 1, output_padding=1),
        F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
        F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        F.avg_pool2d(x, 3, 2, 1, exclusive=False),
        F.group_norm(x, 2),
        F.pad(x, [1, 2, 2, 1], "reflect"),
        *(F.interpolate(x, scale_factor=n) for n in (2, 0.7)),
        *(F.interpolate(x, scale_factor=n, mode="bilinear") for n in (2, 1.5)),
        F.interpolate(x, [5, 11], mode="bicubic", align_corners=True),
        F.interpolate(x.transpose([0, 2, 3, 1]), [4, 9], mode="bilinear", data_format="NHWC"),
    ]


def test_free_image_sizes(tmp_path):
    assert_matches(images, tmp_path, [None, 2, None, None], (1, 2, 7, 10), (2, 2, 8, 5))


def whole_axes(x):
    rows, last = x.shape[2], x.transpose([0, 2, 3, 1])
    return [
        *(pool(x, x.shape[2:]).squeeze([2, 3]) for pool in (F.avg_pool2d, F.max_pool2d)),
        *(
            F.max_pool2d(x, (rows, 1)),
            F.avg_pool2d(x, (2, x.shape[3]), 1),
            F.lp_pool2d(x, 2, (rows, 2)),
        ),
        F.avg_pool2d(last, (rows, 2), data_format="NHWC", divisor_override=3),
        *F.max_pool2d(x, x.shape[2:], return_mask=True),
    ]


def computed_windows(x):
    kernel, stride = [(n + 1) // 2 for n in x.shape[2:]], [n // 2 for n in x.shape[2:]]
    largest, positions = F.max_pool2d(x, 3, 2, 1, return_mask=True)
    window = [2, 3], [2, 1], [1, 0, 2, 1], [1, 2]
    return [
        F.max_pool2d(x, kernel, kernel, 1),
        *(F.avg_pool2d(x, kernel, stride, 1, True, exclusive) for exclusive in (True, False)),
        *(positions, F.max_unpool2d(largest, positions, 3, 2, 1, output_size=x.shape[2:])),
        *(F.unfold(x, *window), F.fold(F.unfold(x, *window), x.shape[2:], *window)),
    ]


def adaptive_windows(x):
    wanted = 1, (None, 1), (1, None), (3, 2), (None, 13), (x.shape[2] // 2, x.shape[3] // 4)
    return [
        *(pool(x, n) for n in wanted for pool in (F.adaptive_avg_pool2d, F.adaptive_max_pool2d)),
        *F.adaptive_max_pool2d(x, (3, 13), return_mask=True),
        F.adaptive_avg_pool2d(x.transpose([0, 2, 3, 1]), (2, None), "NHWC"),
    ]


def resized(x):
    ways = [{"mode": "nearest"}, {"mode": "area"}, {"mode": "bilinear", "align_mode": 1}]
    for mode, corners in itertools.product(("bilinear", "bicubic"), (False, True)):
        ways += [{"mode": mode, "align_corners": corners, "antialias": x} for x in (False, True)]
    targets = [{"size": size} for size in ([3, 14], [1, x.shape[3] // 4])]
    targets += [{"scale_factor": n} for n in (0.7, 1.1, 12 / x.shape[2])]
    return [F.interpolate(x, **way, **target) for way in ways for target in targets]


def norms(x):
    return paddle.linalg.norm(x), x.norm(3, 3), paddle.cdist(x[0, 0], x[0, 1])


@pytest.mark.parametrize("model", [whole_axes, computed_windows, adaptive_windows, resized, norms])
def test_windows_that_follow_free_sizes(model, tmp_path):
    shapes = (1, 2, 7, 10), (3, 2, 12, 5), (2, 2, 9, 9)
    assert_matches(model, tmp_path, [None, 2, None, None], *shapes)


def demanding(x):
    assert x.shape[0] <= 4, "too long"
    for n in range(x.shape[0]):
        if x[n] > 100:
            raise ValueError("too large")
    while x.abs().sum() < 50:
        assert x.abs().sum() > 0, "would never end"
        x = x * 2
    paddle.static.nn.control_flow.Assert(x.min() > -1000)
    return F.embedding(x[:1].sign().astype("int64"), paddle.eye(2)), x


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1] * 5, "AssertionError: too long"),
        ([1, 200, 1], "ValueError: too large"),
        ([200] * 5, "AssertionError: too long"),
        ([0, 0], "would never end"),
        ([1, -2000], "the condition is false"),
        ([-1], "out of range"),
    ],
)
def test_a_check_that_fails_stops_the_run_with_its_message(values, message, tmp_path):
    paddle.onnx.export(demanding, tmp_path / "model", [InputSpec([None])])
    onnx.checker.check_model(path := tmp_path / "model.onnx", full_check=True)
    assert [x.tolist() for x in outputs(path, np.float32([20, 10]))] == [[[0, 1]], [40, 20]]
    with pytest.raises(Exception, match=message):
        outputs(path, np.float32(values))


def sizes(x):
    length, y = x.shape[1], x.clone()
    y[:, 1::2] = 0
    return [
        *(y, x[:, ::-1], x[:, -2:0:-2], x[:, -9::-1], x[:, -3:], x[:, length // 2], x.roll(2, 1)),
        *(paddle.arange(length) * 2, x / length, x[x > 0], x.reshape([-1]), x[:1] + x[:, :1]),
        paddle.tril(paddle.ones([length, length])),
    ]


def test_arithmetic_on_sizes(tmp_path):
    assert_matches(sizes, tmp_path, [None, None], (1, 1), (3, 4), (2, 11))


def control_flow(x):
    def turn(n, y):
        longer = paddle.concat([y, y[-1:] * 0.5])
        return n + 1, cond(n % 2 == 0, lambda: longer, lambda: longer[longer > -1] + x[0])

    count, grown = while_loop(lambda n, _: n < (x > 0).sum(), turn, [paddle.zeros([], "int64"), x])
    return grown, switch_case(count, {0: x.exp, 2: lambda: x[1:]}, lambda: -x)


def test_branches_and_loops(tmp_path):
    assert_matches(control_flow, tmp_path, [None], (1,), (2,), (3,), (9,))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(4, 5, 2, "bidirect"),
        lambda: nn.GRU(4, 5),
        lambda: nn.TransformerEncoderLayer(4, 2, 8),
    ],
)
def test_free_sequence_lengths(make, tmp_path):
    assert_matches(make(), tmp_path, [None, None, 4], (1, 1, 4), (3, 6, 4))


def test_random_numbers_are_drawn_at_each_run(tmp_path):
    paddle.onnx.export(paddle.rand_like, tmp_path / "model", [InputSpec([None])])
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    feed = {session.get_inputs()[0].name: np.zeros(2000, "float32")}
    first, second = (session.run(None, feed)[0] for _ in range(2))
    assert abs(first.mean() - 0.5) < 0.05 and abs(np.corrcoef(first, second)[0, 1]) < 0.2


def test_a_failed_export_names_the_op_and_keeps_the_file(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"earlier")
    with pytest.raises(NotImplementedError, match="'solve' cannot be exported") as caught:
        paddle.onnx.export(
            lambda x: paddle.linalg.solve(x, x), tmp_path / "model", [InputSpec([2, 2])]
        )
    assert __file__ in caught.value.__notes__[0]
    with pytest.raises(NotImplementedError, match=r"'fractional_max_positions' .* fixed sizes"):
        pool = nn.FractionalMaxPool2D(2, random_u=0.5)
        paddle.onnx.export(pool, tmp_path / "model", [InputSpec([1, 2, None, None])])
    assert [x.read_bytes() for x in tmp_path.iterdir()] == [b"earlier"]


def test_large_models_have_one_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr("paddle.interop.onnx.files.LARGEST", 4096)
    for _ in range(2):
        assert_matches(
            nn.Sequential(nn.Linear(30, 40), nn.Linear(40, 20)), tmp_path, [None, 30], (2, 30)
        )
        assert sorted(x.suffix for x in tmp_path.iterdir()) == [".data", ".onnx"]
    assert (tmp_path / "model.onnx").stat().st_size < 4096
