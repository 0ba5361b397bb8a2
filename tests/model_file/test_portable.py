"""Saved models are in PaddlePaddle's ops. `tools/check_portable.py` has PaddlePaddle run them."""

import json
import re
import warnings

import numpy as np
import pytest

import paddle
from paddle import nn, ops
from paddle.devices import as_dtype
from paddle.engine import replay
from paddle.interop.lowering.table import COMPOSITIONS
from paddle.interop.model_file.loading import load_buffers
from paddle.interop.model_file.writer import PortabilityWarning
from paddle.interop.pir.builder import TRANSLATIONS
from paddle.interop.traced import flattened
from paddle.static import InputSpec
from paddle.testing.checker import _Case, assert_close

NAMES = sorted({*TRANSLATIONS, *(op.name for op in COMPOSITIONS)})
#: Some samples of these have no form in Paddle's ops.
PARTLY = ["inverse", "qr", "unique"]


def saved(function, prefix, specs):
    with warnings.catch_warnings(action="error", category=PortabilityWarning):
        paddle.jit.save(function, prefix, specs)
    return json.loads(prefix.with_suffix(".json").read_text())


def as_paddle_reads_it(prefix, *inputs):
    """Run the one part of a file that PaddlePaddle reads."""
    document = json.loads(prefix.with_suffix(".json").read_text())
    text = json.dumps({key: document[key] for key in ("base_code", "program")})
    assert "twinblade" not in text
    params = prefix.with_suffix(".pdiparams")
    model, arrays = load_buffers(text.encode(), params.read_bytes() if params.exists() else b"")
    tensors = map(paddle.to_tensor, [*inputs, *map(arrays.get, model.forward.tensors)])
    results = replay(model.forward.graph, list(tensors), resizes=True)
    return [x.numpy() for x in results]


def ops_of(document):
    return [op["#"] for op in document["program"]["regions"][0]["blocks"][0]["ops"]]


def expected(function, *inputs):
    return [x.numpy() for x in flattened(function(*map(paddle.to_tensor, inputs)), paddle.Tensor)]


@pytest.mark.parametrize("name", NAMES)
def test_samples(name, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # a thousand files need not reach the disk
    op, prefix = ops.TABLE[name], tmp_path / "m"
    accepted = [as_dtype(x) for x in op.tested_dtypes or op.dtypes or ["float32"]]
    dtype = paddle.float32 if paddle.float32 in accepted else accepted[0]
    for n, sample in enumerate(op.samples if op.stateful is False else ()):
        case = _Case(op, sample, dtype, paddle.CPUPlace())
        shapes = [(None, *x.shape[1:]) if n % 2 and x.ndim else x.shape for x in case.arrays]
        specs = [InputSpec(shape, x.dtype) for shape, x in zip(shapes, case.arrays, strict=True)]
        if all(x.size for x in case.arrays):
            try:
                saved(case.call, prefix, specs)
            except PortabilityWarning:
                assert name in PARTLY
                continue
            with case.stage("in Paddle's ops"):
                got, wanted = (
                    as_paddle_reads_it(prefix, *case.arrays),
                    expected(case.call, *case.arrays),
                )
                assert [x.dtype for x in got] == [x.dtype for x in wanted]
                assert_close(got, wanted, 1e-4)


def test_a_plain_network_is_stored_in_paddles_ops_alone_and_still_trains(tmp_path):
    layers = nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2), nn.Dropout()
    net = nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(4, 2))
    net.eval()
    document = saved(net, tmp_path / "m", [InputSpec([1, 3, 8, 8])])
    assert "twinblade." not in json.dumps(document)
    assert {"1.conv2d", "1.batch_norm_", "1.relu", "1.pool2d", "1.matmul"} <= {*ops_of(document)}
    loaded, x = paddle.jit.load(tmp_path / "m"), paddle.randn([2, 3, 10, 12])
    assert loaded._input_spec()[0].shape == (1, 3, 8, 8)
    for model in net, loaded:
        model(x).sum().backward()
    grads = [
        sorted(float(p.grad.sum()) for p in m.parameters() if p.grad is not None)
        for m in (net, loaded)
    ]
    np.testing.assert_allclose(*grads, 1e-4, 1e-5)


def branches_and_loops(x):
    assert x.shape[0] > 1, "too few rows"
    total = paddle.zeros_like(x[0])
    for n in range(x.shape[0]):
        total = total + x[n] if x[n].sum() > 0 else total * 2
    return total, x[: (x > 0).sum().item() % 3]


def test_what_paddles_ops_would_lose_is_kept_beside_them(tmp_path):
    document = saved(branches_and_loops, tmp_path / "m", [InputSpec([None, 3])])
    assert {"1.while", "1.if"} <= {*ops_of(document)} and "forward" in document["methods"]
    for rows in 2, 5:
        x = np.random.default_rng(rows).standard_normal((rows, 3), "float32")
        assert_close(as_paddle_reads_it(tmp_path / "m", x), expected(branches_and_loops, x), 1e-6)
    with pytest.raises(ValueError, match="Assert"):
        as_paddle_reads_it(tmp_path / "m", x[:1])
    with pytest.raises(AssertionError, match="too few rows"):
        paddle.jit.load(tmp_path / "m")(x[:1])


@pytest.mark.parametrize("kind", [nn.SimpleRNN, nn.GRU, nn.LSTM])
def test_a_recurrent_layer_is_paddles_own_op(kind, tmp_path):
    net, x = kind(3, 4, direction="bidirect"), np.random.default_rng(0).random((2, 5, 3), "float32")
    assert ops_of(saved(net, tmp_path / "m", [InputSpec([None, None, 3])])).count("1.rnn") == 2
    assert_close(as_paddle_reads_it(tmp_path / "m", x), expected(net, x), 1e-5)


def test_saving_says_what_paddle_cannot_run(tmp_path):
    with pytest.warns(PortabilityWarning, match="cannot run.*'matrix_exp'") as caught:
        paddle.jit.save(paddle.linalg.matrix_exp, tmp_path / "m", [InputSpec([2, 2])])
    assert caught[0].filename == __file__
    assert paddle.jit.load(tmp_path / "m")(paddle.zeros([2, 2])).tolist() == [[1, 0], [0, 1]]


def test_a_model_without_tensors_leaves_no_file_of_them(tmp_path):
    for layer in nn.Linear(2, 2), nn.ReLU():
        paddle.jit.save(layer, tmp_path / "m", [InputSpec([2])])
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]


def test_constants_that_are_not_finite_are_spelled_as_paddle_reads_them(tmp_path):
    values = np.float32([np.nan, np.inf, -np.inf, -0.0, 3])
    document = saved(lambda x: x * paddle.to_tensor(values), tmp_path / "m", [InputSpec([5])])
    assert re.findall('"VD": "(.*?)"', json.dumps(document["program"])) == ["NAN", "INF", "-INF"]
    np.testing.assert_array_equal(as_paddle_reads_it(tmp_path / "m", np.ones(5, "f"))[0], values)


def test_constants_too_long_to_spell_out_are_saved_all_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("paddle.interop.pir.builder._MOST_SPELLED", 2)
    with pytest.warns(PortabilityWarning, match="make them buffers"):
        paddle.jit.save(
            lambda x: x + paddle.to_tensor([1, 2, 3.0]), tmp_path / "m", [InputSpec([3])]
        )
    assert paddle.jit.load(tmp_path / "m")(paddle.ones([3])).tolist() == [2, 3, 4]
