"""Each op's samples give the same in onnxruntime as here, or else the export names the op."""

import numpy as np
import pytest

import paddle
from paddle.devices import as_dtype
from paddle.ops import Input
from paddle.ops.table import TABLE
from paddle.static import InputSpec
from paddle.testing.checker import _Case, assert_close
from paddle.testing.running import run_expanded

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")

CPU = paddle.CPUPlace()
#: Ops that models are made of, which must export with a free first size too.
ESSENTIAL = {
    *("conv", "conv_transposed", "max_pool", "avg_pool", "adaptive_avg_pool", "batch_norm"),
    *("layer_norm", "group_norm", "softmax", "matmul", "linear", "embedding", "attention", "gelu"),
    *("slice", "set_slice", "gather", "scatter", "topk", "pad", "scan", "einsum", "grid_sample"),
}


def session(path):
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return runtime.InferenceSession(path, options, ["CPUExecutionProvider"])


def cases(op):
    accepted = [as_dtype(x) for x in op.tested_dtypes or op.dtypes or ["float32"]]
    kinds = [paddle.float32, paddle.int64, paddle.bool][: 3 if op.kernel else 2]
    chosen = [x for x in kinds if x in accepted][: None if op.kernel else 1]
    for sample in op.samples:
        shapes = [x.shape for x in sample.operands if isinstance(x, Input)]
        if not any(0 in shape for shape in shapes):  # runtimes differ on empty tensors
            yield from (_Case(op, sample, dtype, CPU) for dtype in chosen)


@pytest.mark.parametrize("name", [name for name, op in TABLE.items() if op.stateful is False])
def test_samples(name, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # a thousand files need not reach the disk
    path = tmp_path / "model.onnx"
    for case in cases(TABLE[name]):
        for is_free in (True, False):
            shapes = [(None, *x.shape[1:]) if is_free and x.ndim else x.shape for x in case.arrays]
            specs = [
                InputSpec(shape, x.dtype) for shape, x in zip(shapes, case.arrays, strict=True)
            ]
            try:
                paddle.onnx.export(case.call, path, specs)
            except NotImplementedError as error:
                assert name not in ESSENTIAL
                assert "cannot be exported" in str(error) or "complex" in str(error)
                continue
            expected = run_expanded(case.call, case.arrays, CPU)
            onnx.checker.check_model(path)
            feed = {f"x{n}": x for n, x in enumerate(case.arrays)}
            with case.stage("the ONNX model"):
                got = session(path).run(None, feed)
                assert [x.dtype for x in got] == [np.asarray(x).dtype for x in expected]
                assert_close(got, expected, 1e-4)
            break
