"""Each op's samples give the same in onnxruntime as here, unless it is listed as refused."""

import numpy as np
import onnx
import onnxruntime as runtime
import pytest

import paddle
from paddle.devices import as_dtype
from paddle.ops import Input
from paddle.ops.core.table import TABLE
from paddle.static import InputSpec
from paddle.testing.checker import _Case, assert_close
from paddle.testing.running import run_expanded

CPU = paddle.CPUPlace()
NAMES = [name for name, op in TABLE.items() if op.is_built_in and op.stateful is False]
#: No sample of these can be exported.
_REFUSED = """
    probit index_check equal_all lattice_flow lattice_scores ctc_loss rnnt_loss multiply_at
    extreme_at as_complex bitcast combination_positions complex polar recurrence cumprod running_max
    running_min cummax cummin logcumsumexp lgamma digamma polygamma multigammaln gammainc_slope
    gammainc gammaincc erfinv i0e i1e i0 i1 log_beta gamma_log_density beta_log_density
    student_log_density poisson_log_mass binomial_log_mass ldexp frexp nextafter fft_c2c
    fft_r2c fft_c2r solve triangular_solve cholesky_solve cholesky_inverse inverse slogdet det
    adjugate cholesky qr ormqr householder_product pivot_order lu lu_unpack lu_solve matrix_exp svd
    svdvals eigh eigvalsh eig matrix_rank pinv lstsq svd_lowrank condition_number mode bin_sums
    bin_spread bin_maxima sampling_weights roi_pool psroi_pool poisson binomial
    gamma_slope standard_gamma stft istft decayed_scores panel_matmul
"""
REFUSED = _REFUSED.split()
#: How each sample fares where they are not all exported with a free first size.
PARTLY = {
    "depthwise_conv": ["fixed", "fixed"],
    "shared_moments": ["refused", "refused", "free"],
    "unique": ["free"] * 3 + ["refused"] * 3 + ["free"] * 3,
    "matrix_power": ["free", "free", "refused"],
    "matrix_norm": ["fixed", "refused", "refused", "fixed"],
}
#: These have no sample of real numbers with elements.
UNTRIED = ["imag", "as_real", "scale_each", "clip_by_norm", "clip_each", "unscale"]
UNTRIED += ["repeat_gradient", "item", "run_block"]
#: A composite that lost its translation would be expanded, and so be right but slow.
NATIVE = {
    **{"relu": "Relu", "leaky_relu": "LeakyRelu", "hardtanh": "Clip", "relu6": "Clip"},
    **{"hardsigmoid": "HardSigmoid", "hardswish": "HardSwish", "elu": "Elu", "selu": "Selu"},
    **{"softsign": "Softsign", "mish": "Mish", "prelu": "PRelu", "mean": "ReduceMean"},
    **{"max_pool": "MaxPool", "avg_pool": "AveragePool", "resize": "Resize", "conv": "Conv"},
    **{"softmax": "Softmax", "log_softmax": "LogSoftmax", "conv_transposed": "ConvTranspose"},
    **{"layer_norm": "LayerNormalization"},
}


def session(path):
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return runtime.InferenceSession(path, options, ["CPUExecutionProvider"])


def cases(op):
    accepted = [as_dtype(x) for x in op.tested_dtypes or op.dtypes or ["float32"]]
    kinds = [paddle.float32, paddle.int64, paddle.bool][: 3 if op.kernel else 2]
    chosen = [x for x in kinds if x in accepted][: None if op.kernel else 1]
    chosen = chosen or [paddle.int8] * (paddle.int8 in accepted)
    for sample in op.samples:
        shapes = [x.shape for x in sample.operands if isinstance(x, Input)]
        if not any(0 in shape for shape in shapes):  # runtimes differ on empty tensors
            yield from (_Case(op, sample, dtype, CPU) for dtype in chosen)


def exported(case, path):
    for outcome in "free", "fixed":
        is_free = outcome == "free"
        shapes = [(None, *x.shape[1:]) if is_free and x.ndim else x.shape for x in case.arrays]
        specs = [InputSpec(shape, x.dtype) for shape, x in zip(shapes, case.arrays, strict=True)]
        try:
            paddle.onnx.export(case.call, path, specs)
            return outcome
        except NotImplementedError as error:
            assert "cannot be exported" in str(error) or "complex" in str(error)
    return "refused"


@pytest.mark.parametrize("name", NAMES)
def test_samples(name, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # a thousand files need not reach the disk
    path, outcomes, kinds = tmp_path / "model.onnx", [], set()
    for case in cases(TABLE[name]):
        outcomes.append(exported(case, path))
        if outcomes[-1] != "refused":
            expected = run_expanded(case.call, case.arrays, CPU)
            onnx.checker.check_model(path)
            kinds.update(node.op_type for node in onnx.load(path).graph.node)
            feed = {f"x{n}": x for n, x in enumerate(case.arrays)}
            with case.stage("the ONNX model"):
                got = session(path).run(None, feed)
                assert [x.dtype for x in got] == [np.asarray(x).dtype for x in expected]
                assert_close(got, expected, 1e-4)
    assert bool(outcomes) == (name not in UNTRIED)
    assert outcomes == PARTLY.get(name, ["refused" if name in REFUSED else "free"] * len(outcomes))
    assert name not in NATIVE or NATIVE[name] in kinds


def test_the_lists_name_ops():
    assert {*REFUSED, *PARTLY, *UNTRIED, *NATIVE} <= TABLE.keys()
