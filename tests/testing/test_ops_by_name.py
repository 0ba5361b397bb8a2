"""Ops given as Paddle's test files give them: by a legacy name, with inputs and attributes."""

import numpy as np
import pytest
from scipy import signal, special

import paddle
from paddle import ops
from paddle.testing import op_test

X = np.random.default_rng(2).uniform(0.1, 0.9, (2, 3, 4))
M, V, IMAGE = X[0], X[0, :, 0], X[None]
IDS = np.array([[3], [0], [2]])
RATE = np.array([0.5])


def ints(*values):
    return np.array(values, "int32")


def listed(*arrays):
    return [(f"item{n}", x) for n, x in enumerate(arrays)]


def case(op_type, inputs, attrs, outputs, **attributes):
    test = op_test.OpTest()
    inputs = inputs if isinstance(inputs, dict) else {"X": inputs}
    outputs = outputs if isinstance(outputs, dict) else {"Out": outputs}
    vars(test).update(attributes, op_type=op_type, inputs=inputs, attrs=attrs, outputs=outputs)
    return test


def standardized(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


PICKED = np.take_along_axis(M, IDS, 1)
FLAT = {"Input": IMAGE[:, :1], "Filter": IMAGE[:, 1:, :2, :2]}
STEP = {"Param": M, "Grad": X[1], "LearningRate": RATE}
POWERS = {"Beta1Pow": np.array([0.9]), "Beta2Pow": np.array([0.999])}
CASES = [
    # Names alone
    ("brelu", X * 50 - 10, {}, np.clip(X * 50 - 10, 0, 24)),
    ("brelu", X, {"t_min": 0.3, "t_max": 0.6}, np.clip(X, 0.3, 0.6)),
    ("hard_sigmoid", X, {}, X / 5 + 0.5),
    ("leaky_relu", -X, {}, -X * 0.02),
    ("leaky_relu", -X, {"alpha": 0.5}, -X / 2),
    ("softshrink", X + 1, {"lambda": 1.0}, X),
    ("transpose2", X, {"axis": [2, 0, 1]}, {"XShape": V, "Out": X.transpose(2, 0, 1)}),
    ("pow", {"X": X, "FactorTensor": np.array([2.0])}, {"factor": 3.0}, X**2),
    ("fill_any_like", X, {"dtype": -1}, X * 0),
    ("isnan_v2", X, {}, X < 0),
    ("bmm", {"Y": X.mT, "X": X}, {}, X @ X.mT),
    ("flatten_contiguous_range", X, {"start_axis": 0, "stop_axis": 1}, X.reshape(6, 4)),
    # What families share
    ("reduce_sum", X, {}, X.sum(0)),
    ("reduce_max", X, {"dim": [1], "reduce_all": True, "keep_dim": True}, X.max(keepdims=True)),
    ("reduce_sum", X, {"dim": [2], "in_dtype": 6, "out_dtype": 5}, X.sum(2).astype("float32")),
    ("mean", X, {}, X.mean()),
    ("arg_max", X, {"axis": 0, "flatten": True, "dtype": 2}, np.int32(X.argmax())),
    ("cast", X * 9, {"out_dtype": int(paddle.int16)}, (X * 9).astype("int16")),
    ("elementwise_sub", {"X": X, "Y": V}, {"axis": 1}, X - V[:, None]),
    ("less_than", {"X": V, "Y": X}, {"axis": 1}, V[:, None] < X),
    # Inputs in place of attributes
    ("reshape2", {"X": X, "Shape": ints(0, -1)}, {"shape": [24]}, X.reshape(2, 12)),
    (
        "reshape2",
        {"ShapeTensor": listed(ints(8), ints(3)), "X": X, "Shape": ints(4, 6)},
        {},
        X.reshape(8, 3),
    ),
    ("expand_v2", {"X": V, "expand_shapes_tensor": listed(ints(2), ints(3))}, {}, np.stack([V, V])),
    ("concat", {"X": listed(M, M), "AxisTensor": ints(1)}, {"axis": 0}, np.hstack([M, M])),
    ("split", {"X": M, "AxisTensor": ints(1)}, {"num": 2}, listed(M[:, :2], M[:, 2:])),
    (
        "top_k_v2",
        {"X": V, "K": ints(1)},
        {},
        {"Indices": V.argmax(keepdims=True), "Out": V.max(keepdims=True)},
    ),
    # Calls of their own
    ("sum", {"X": listed(M, X[1])}, {}, X.sum(0)),
    ("fill_constant", {"ShapeTensor": ints(2)}, {"str_value": "inf"}, np.full(2, np.inf)),
    (
        "fill_constant_batch_size_like",
        {"Input": X},
        {"shape": [-1, 1], "value": 3},
        np.full((2, 1), 3, "float32"),
    ),
    ("assign_value", {}, {"shape": [1, 2], "dtype": 3, "values": [4, 5]}, np.array([[4, 5]])),
    ("range", {"Start": RATE, "End": RATE * 4, "Step": RATE}, {}, np.array([0.5, 1, 1.5])),
    ("eye", {}, {"num_rows": 2, "num_columns": -1}, np.eye(2)),
    (
        "uniform_random",
        {},
        {"shape": [2, 2], "min": 0, "max": 0, "diag_num": 2, "diag_step": 2},
        np.eye(2),
    ),
    ("gaussian_random", {}, {"shape": [2], "mean": 3.0, "std": 0.0, "seed": 1}, np.full(2, 3.0)),
    (
        "one_hot_v2",
        ints(1, 5),
        {"depth": 2, "allow_out_of_range": True},
        np.diag([1.0, 0])[:, ::-1],
    ),
    ("increment", RATE, {"step": 2.0}, RATE + 2),
    ("cumsum", V, {"exclusive": True, "reverse": True}, V.sum() - V.cumsum()),
    ("cumprod", M, {"dim": 1}, M.cumprod(1)),
    ("matmul", {"X": M, "Y": M}, {"transpose_Y": True, "alpha": 2.0}, 2 * M @ M.T),
    ("mul", {"X": X, "Y": X.reshape(12, 2)}, {}, X.reshape(2, 12) @ X.reshape(12, 2)),
    ("einsum", {"Operands": listed(M, V)}, {"equation": "ij,i->j"}, V @ M),
    ("p_norm", M, {"porder": 1.0, "asvector": True}, M.sum()),
    ("norm", V, {"axis": 0}, {"Norm": np.sqrt([V @ V]), "Out": V / np.sqrt(V @ V)}),
    ("clip_by_norm", V, {"max_norm": 0.1}, V / np.sqrt(V @ V) / 10),
    ("squared_l2_norm", V, {}, np.array([V @ V])),
    ("argsort", V, {"descending": True}, {"Indices": (-V).argsort(), "Out": -np.sort(-V)}),
    ("squeeze2", IMAGE, {"axes": []}, X),
    ("expand_as_v2", V, {"target_shape": [1, 3]}, V[None]),
    (
        "slice",
        {"Input": X, "StartsTensor": ints(1)},
        {"axes": [1], "ends": [2], "decrease_axis": [1]},
        X[:, 1],
    ),
    (
        "strided_slice",
        {"Input": M},
        {"axes": [1], "starts": [3], "ends": [0], "strides": [-2]},
        M[:, 3:0:-2],
    ),
    ("pad", M, {"paddings": [1, 0, 0, 2]}, np.pad(M, [(1, 0), (0, 2)])),
    (
        "pad3d",
        IMAGE[None],
        {"paddings": [1, 0, 0, 0, 0, 0]},
        np.pad(X, [(0, 0), (0, 0), (1, 0)])[None, None],
    ),
    ("relu6", X, {"threshold": 0.5}, X.clip(0, 0.5)),
    ("hard_swish", X, {"offset": 1.0}, X * (X + 1) / 6),
    ("swish", X, {"beta": 2.0}, X * special.expit(2 * X)),
    ("mish", X, {"threshold": 0.0}, X * np.tanh(X)),
    ("prelu", {"X": -X, "Alpha": X[:1]}, {"mode": "element"}, -X * X[:1]),
    ("lookup_table", {"W": M.T, "Ids": IDS}, {"is_sparse": False}, M.T[IDS[:, 0]]),
    ("dropout", X, {"dropout_prob": 0.25, "is_test": True}, X * 0.75),
    (
        "depthwise_conv2d",
        {"Input": FLAT["Input"] - 0.5, "Filter": FLAT["Filter"]},
        {"fuse_relu_before_depthwise_conv": True},
        {"Output": signal.correlate((FLAT["Input"] - 0.5).clip(0), FLAT["Filter"], "valid")},
    ),
    (
        "conv2d",
        FLAT,
        {"data_format": "AnyLayout"},
        {"Output": signal.correlate(*FLAT.values(), "valid")},
    ),
    ("conv2d_transpose", FLAT, {}, {"Output": signal.convolve(*FLAT.values())}),
    (
        "pool2d",
        IMAGE,
        {"ksize": [1, 1], "pooling_type": "avg", "global_pooling": True},
        IMAGE.mean((2, 3), keepdims=True),
    ),
    (
        "max_pool2d_with_index",
        IMAGE,
        {"ksize": [3, 4]},
        {"Mask": X.reshape(1, 2, 1, 1, 12).argmax(-1).astype("int32")},
    ),
    (
        "nearest_interp_v2",
        IMAGE,
        {"out_h": 2, "out_w": 3, "interp_method": "nearest"},
        IMAGE[:, :, ::2][..., [0, 2, 3]],
    ),
    ("bilinear_interp_v2", {"X": IMAGE, "OutSize": ints(2, 2)}, {}, IMAGE[:, :, ::2, ::3]),
    ("layer_norm", X, {}, {"Mean": X.mean((1, 2)), "Y": standardized(X, (1, 2))}),
    (
        "group_norm",
        IMAGE,
        {"groups": 2},
        {"Variance": IMAGE.var((2, 3)), "Y": standardized(IMAGE, (2, 3))},
    ),
    ("instance_norm", IMAGE, {}, {"SavedMean": X.mean((1, 2)), "Y": standardized(IMAGE, (2, 3))}),
    (
        "batch_norm",
        {"X": X, "Mean": V, "Variance": V},
        {},
        {"MeanOut": V * 0.9 + X.mean((0, 2)) / 10, "Y": standardized(X, (0, 2))},
    ),
    (
        "softmax_with_cross_entropy",
        {"Logits": M, "Label": IDS},
        {},
        {"Loss": special.logsumexp(M, 1, keepdims=True) - PICKED},
    ),
    ("cross_entropy", {"X": M, "Label": IDS}, {}, {"Y": -np.log(PICKED)}),
    (
        "sigmoid_cross_entropy_with_logits",
        {"X": V, "Label": np.array([0.0, 7, 7])},
        {"ignore_index": 7},
        np.logaddexp(0, V) * [1, 0, 0],
    ),
    ("bce_loss", {"X": V, "Label": np.ones(3)}, {}, -np.log(V)),
    (
        "huber_loss",
        {"X": V, "Y": V + 3},
        {"delta": 2.0},
        {"Residual": np.full(3, 3.0), "Out": np.full(3, 4.0)},
    ),
    (
        "nll_loss",
        {"X": M, "Label": IDS[:, 0]},
        {},
        {"Total_weight": np.array(3.0), "Out": -PICKED.mean()},
    ),
    (
        "accuracy",
        {"Out": PICKED, "Indices": IDS, "Label": IDS % 3},
        {},
        {"Correct": np.int32(2), "Accuracy": np.array(2 / 3)},
    ),
    ("sgd", STEP, {}, {"ParamOut": M - X[1] / 2}),
    ("momentum", STEP | {"Velocity": M}, {"mu": 0.5}, {"VelocityOut": M / 2 + X[1]}),
    ("adagrad", STEP | {"Moment": M}, {}, {"MomentOut": M + X[1] ** 2}),
    (
        "adadelta",
        STEP | {"AvgSquaredGrad": M, "AvgSquaredUpdate": M},
        {"rho": 0.5},
        {"AvgSquaredGradOut": (M + X[1] ** 2) / 2},
    ),
    (
        "rmsprop",
        STEP | {"Moment": M, "MeanSquare": M},
        {"decay": 1.0},
        {"MomentOut": X[1] / 2 / M**0.5},
    ),
    ("adamax", STEP | {"Moment": M, "InfNorm": M * 0, "Beta1Pow": RATE}, {}, {"InfNormOut": X[1]}),
    (
        "adamw",
        STEP | POWERS | {"Moment1": M * 0, "Moment2": M * 0},
        {"with_decay": True, "coeff": 1.0},
        {"ParamOut": M / 2 - 0.5},
    ),
    (
        "check_finite_and_unscale",
        {"X": listed(V), "Scale": np.float32([0.5])},
        {},
        {"FoundInfinite": np.array([0]), "Out": listed(V * 2)},
    ),
    (
        "update_loss_scaling",
        {
            "X": listed(V),
            "FoundInfinite": RATE > 0,
            "PrevLossScaling": np.float32([8]),
            "InGoodSteps": ints(1),
            "InBadSteps": ints(0),
        },
        {
            "incr_every_n_steps": 9,
            "decr_every_n_nan_or_inf": 1,
            "incr_ratio": 2.0,
            "decr_ratio": 0.5,
        },
        {"Out": listed(V * 0), "LossScaling": np.float32([4])},
    ),
]


@pytest.mark.parametrize("row", CASES, ids=[row[0] for row in CASES])
def test_an_op_gives_what_its_name_means(row):
    case(*row).check_output()


def test_only_the_schema_has_paddles_names():
    assert not any(op.legacy_names for op in ops.TABLE.values() if op.is_built_in)


def test_a_users_op_can_have_legacy_facts(monkeypatch):
    facts = {"legacy_arguments": {"Gain": "by"}, "legacy_defaults": {"by": 3}}
    monkeypatch.setitem(ops.TABLE, "my.times", None)
    del ops.TABLE["my.times"]
    paddle.register_op(
        "my.times", composition=lambda x, *, by=2: x * by, legacy_names=["mul"], **facts
    )
    case("my.times", X, {}, X * 2).check_output()
    case("mul", X, {}, X * 3).check_output()
    case("mul", X, {"Gain": 4}, X * 4).check_output()


def test_the_function_is_tested_whenever_it_can_take_the_call():
    with pytest.raises(AssertionError):
        case("tanh", X, {}, np.tanh(X), python_api=paddle.sinh).check_output()
    case(
        "cumsum", V, {"reverse": True}, V[::-1].cumsum()[::-1], python_api=paddle.cumsum
    ).check_output()
    case(None, X, {"times": 2}, X * 2, python_api=lambda x, factor=1: x * factor).check_output()


def test_a_gradient_passes_through_a_cast_to_a_half_type():
    case("cast", X, {"out_dtype": paddle.bfloat16}, X).check_grad(["X"], "Out")


def test_a_dtype_that_the_call_does_not_imply_fails():
    single = X.astype("float32")
    case("tanh", single, {}, np.tanh(X)).check_output()
    with pytest.raises(AssertionError, match="got dtype float32"):
        case(None, single, {"out_dtype": 6}, X, python_api=paddle.abs).check_output()
    with pytest.raises(AssertionError, match="got dtype float64"):
        case("tanh", X, {}, np.tanh(single)).check_output()


def test_a_vector_does_not_pass_for_a_scalar():
    case("mean", X, {}, X.mean(keepdims=True).ravel()).check_output()
    with pytest.raises(AssertionError, match=r"got shape \[1\]"):
        case("reduce_sum", V, {"keep_dim": True}, V.sum()).check_output()
