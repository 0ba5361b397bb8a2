"""Whole models, each run in onnxruntime at sizes other than any that the export saw."""

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.engine.graph.structure import leaves
from paddle.static import InputSpec
from paddle.static.nn import cond, switch_case, while_loop

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")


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
    with pytest.raises(NotImplementedError, match=r"'adaptive_avg_pool' .* fixed sizes"):
        paddle.onnx.export(nn.AdaptiveAvgPool1D(3), tmp_path / "model", [InputSpec([1, 2, None])])
    assert [x.read_bytes() for x in tmp_path.iterdir()] == [b"earlier"]


def test_large_models_have_one_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr("paddle.onnx.files.LARGEST", 4096)
    for _ in range(2):
        assert_matches(
            nn.Sequential(nn.Linear(30, 40), nn.Linear(40, 20)), tmp_path, [None, 30], (2, 30)
        )
        assert sorted(x.suffix for x in tmp_path.iterdir()) == [".data", ".onnx"]
    assert (tmp_path / "model.onnx").stat().st_size < 4096
