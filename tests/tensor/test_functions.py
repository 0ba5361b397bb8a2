"""The public functions against NumPy: eagerly, in a Program, and with an unknown first size."""

import functools
import math

import numpy as np
import pytest
from scipy import special

import paddle
from paddle.testing.checker import assert_close
from paddle.testing.running import run_eagerly, run_recorded

random = np.random.default_rng(0)
X, Y = random.uniform(0.1, 0.9, (2, 4, 3, 2)).astype("float32")
M, N = X[..., 0].copy(), Y[..., 0].copy()
V = M[:, 0].copy()
INTS, DIVISORS = np.array([[-7, 7, 2**60 + 1, 0], [2, -2, 3, 5]])
ROWS = np.array([3, 0, 3])
ODD = np.array([1, np.nan, -np.inf, 1, np.inf, 0], "float32")
f32 = np.float32


def case(label, function, expected, *arrays):
    """`expected` is the result, or a function that gives it from the arrays."""
    return pytest.param(function, expected, arrays, id=label)


def call(name, expected, arrays, *args, **kwargs):
    def function(*tensors):
        return getattr(paddle, name)(*tensors, *args, **kwargs)

    return case(f"{name}{args}{kwargs or ''}", function, expected, *arrays)


def put(x, index, values):
    x = x.copy()
    x[index] = values
    return x


SAME_UNARY = "abs negative sign square sqrt reciprocal floor ceil trunc round exp expm1 log log1p "
SAME_UNARY += "log2 log10 sin cos tan asin acos atan sinh cosh tanh conj real logical_not tril triu"
SAME_BINARY = "add subtract multiply divide floor_divide remainder mod pow maximum minimum atan2 "
SAME_BINARY += (
    "logaddexp equal not_equal less_equal greater_equal logical_and logical_or logical_xor"
)
REDUCTIONS = {
    name: getattr(np, name)
    for name in ["sum", "prod", "max", "min", "amax", "amin", "mean", "all", "any"]
}
REDUCTIONS |= {name: functools.partial(getattr(np, name), ddof=1) for name in ("std", "var")}
REDUCTIONS["logsumexp"] = special.logsumexp

ELEMENTWISE = [
    *(call(name, getattr(np, name), [X]) for name in SAME_UNARY.split()),
    *(call(name, getattr(np, name), [X, Y[:1]]) for name in SAME_BINARY.split()),
    *(call(name, getattr(np, name), [ODD]) for name in ("isnan", "isinf", "isfinite")),
    *(
        call(name, getattr(np, name), [INTS, DIVISORS])
        for name in ("floor_divide", "remainder", "bitwise_and", "bitwise_or", "bitwise_xor")
    ),
    call("bitwise_not", ~INTS, [INTS]),
    call("less_than", X < Y, [X, Y]),
    call("greater_than", X > 0.5, [X], 0.5),
    call("rsqrt", X**-0.5, [X]),
    call("sigmoid", special.expit, [X]),
    call("erf", special.erf, [X]),
    call("pow", X**2, [X], 2),
    call("round", X.round(2), [X], 2),
    call("round", f32([120, 140, 3e38]), [f32([125, 135, 3e38])], -1),
    call("logaddexp", lambda x, y: np.logaddexp(x, y), [ODD[2:], ODD[2:]]),
    call("scale", np.tanh((X + 1) * 2), [X], 2, 1, False, "tanh"),
    call("scale", INTS * 2, [INTS], 2.0),
    call("scale", X * 3, [X, f32([3])]),
    call("clip", ODD.clip(0.5, 2), [ODD], 0.5, 2),
    call("clip", X.clip(max=0.5), [X], max=0.5),
    call("clip", X, [X]),
    call("isclose", np.isclose(ODD, ODD), [ODD, ODD]),
    call("isclose", np.array([False]), [INTS[2:3], INTS[2:3] - 1], 0.0),
    call("allclose", np.True_, [ODD, ODD], equal_nan=True),
    call("equal_all", np.False_, [V[:1].repeat(3), V[:1]]),
    call("equal_all", np.True_, [X, X]),
    call("where", np.where, [X > 0.5, X, Y]),
    call("where", f32(X > 0.5), [X > 0.5], 1.0, 0.0),
    call("masked_fill", np.where(X > Y, -math.inf, X), [X, X > Y], -math.inf),
    call("masked_fill", np.where(INTS < 0, 2, INTS), [INTS, INTS < 0], 2.5),
    call("cast", np.int32(X * 9), [X * 9], "int32"),
    case("add_n", lambda x, y: paddle.add_n([x, y, x]), X + Y + X, X, Y),
    case("add_n of one", paddle.add_n, X, X),
]
COMBINING = [
    *(
        call(name, reference(X, axis=numpy_axis, keepdims=keep), [X], axis, keepdim=keep)
        for name, reference in REDUCTIONS.items()
        for axis, numpy_axis, keep in [([], None, False), (-2, 1, False), ([0, 2], (0, 2), True)]
    ),
    call("sum", np.int32(X * 9).sum(0, "int32"), [X * 9], np.int64(0), "int32"),
    call("mean", X.mean(dtype="float64"), [X], dtype="float64"),
    call("var", X.var(), [X], unbiased=False),
    call("std", X.std(0), [X], 0, False),
    call("cumsum", np.cumsum, [X]),
    call("cumsum", X.cumsum(1, "float64"), [X], 1, "float64"),
    call("argmax", X.argmax(keepdims=True), [X], keepdim=True),
    call("argmin", np.int32(X.argmin(0)), [X], 0, dtype="int32"),
    call("sort", np.sort(X, 0), [X], 0),
    call("sort", np.sort(ODD)[::-1], [ODD], descending=True),
    call("argsort", np.array([1, 4, 0, 3, 5, 2]), [ODD], descending=True),
    call("topk", (ODD[[1, 4]], np.array([1, 4])), [ODD], 2),
    call("topk", (np.sort(M, 0)[:2], M.argsort(0)[:2]), [M], 2, 0, False),
    call("topk", (np.array(f32(2)), np.array(0)), [np.array(f32(2))], 1),
    call("matmul", M.T @ N, [M, N], True),
    call("mm", M @ N.T, [M, N.T]),
    call("bmm", X @ Y.mT, [X, Y.mT]),
    call("dot", V @ V, [V, V]),
    call("dot", (M * N).sum(1), [M, N]),
    call("outer", np.outer, [M, V]),
    call("norm", np.linalg.norm, [X]),
    call("norm", abs(X).sum(), [X], 1),
    call("norm", np.linalg.norm(X, 3, 1, True), [X], 3, 1, True),
    call("norm", f32((INTS != 0).sum()), [f32(INTS)], 0),
    *(call("norm", np.linalg.norm(X, p, (2, 0)), [X], p, [2, 0]) for p in ("fro", 1, -math.inf)),
]
VIEWS = [
    call("imag", X, [X * 1j]),
    call("real", X, [X + 1j]),
    call("reshape", X.reshape(4, 6), [X], [0, -1]),
    call("reshape", X.ravel(), [X], -1),
    call("flatten", X.reshape(12, 2), [X], 0, -2),
    call("flatten", V[:1], [np.array(V[0])]),
    call("squeeze", M, [M[:, None, :, None]]),
    call("squeeze", M[..., None], [M[None, :, :, None]], [0, 1]),
    call("unsqueeze", M[None, :, :, None], [M], [2, 0]),
    call("transpose", X.transpose(2, 0, 1), [X], [2, 0, 1]),
    call("moveaxis", np.moveaxis(X, [0, 1], [-1, 0]), [X], [0, 1], [-1, 0]),
    call("t", M.T, [M]),
    call("slice", X[1:, :, :1], [X], [-1, 0], [0, -3], [1, 99]),
    call("strided_slice", X[::-2], [X], [0], [-1], [-5], [-2]),
    call("unbind", tuple(M.T), [M], 1),
    case("T", lambda x: x.T, X.T, X),
    case("mT", lambda x: x.mT, X.mT, X),
]
MOVING = [
    call("split", tuple(np.split(X, 2)), [X], 2),
    call("split", tuple(np.split(X, [1, 3])), [X], [1, -1, 1]),
    call("chunk", tuple(np.split(X, 3, 1)), [X], 3, -2),
    call("unstack", tuple(X), [X], 0, 4),
    case("concat", lambda *xs: paddle.concat(xs, 0), np.concatenate([X, Y[:1]]), X, Y[:1]),
    case("concat of one", lambda x: paddle.concat([x]), X, X),
    case("stack", lambda *xs: paddle.stack(xs, -1), np.stack([X, Y], -1), X, Y),
    call("expand", np.broadcast_to(M[:, :1], (2, 4, 5)), [M[:, :1]], [2, -1, 5]),
    call("broadcast_to", M, [M], [-1, 3]),
    call("expand_as", np.broadcast_to(M[:1], M.shape), [M[:1], M]),
    call("tile", np.tile(M, (2, 1, 2)), [M], [2, 1, 2]),
    call("tile", M, [M], [1]),
    call("flip", np.flip(X, (0, 2)), [X], [0, -1]),
    call("flip", X, [X], []),
    call("roll", np.roll(X, 5), [X], 5),
    call("roll", np.roll(X, (-1, 7), (0, 1)), [X], [-1, 7], [0, 1]),
    call("gather", X[ROWS], [X, ROWS[:, None]]),
    call("gather", X[..., 1], [X, np.array(1)], -1),
    call("gather_nd", X[ROWS, ROWS - 1], [X, np.stack([ROWS, ROWS - 1], 1)]),
    call("index_select", X[:, ROWS - 1], [X, ROWS - 1], 1),
    call("take_along_axis", M[:, 1:2], [M, np.array([[1]])], 1),
    call("take_along_axis", M[:1, 1:2], [M, np.array([[1]])], 1, False),
    call("scatter", put(M, ROWS, N[:3]), [M, ROWS, N[:3]]),
    call("scatter", put(M, [0, 3], [N[1], N[0] + N[2]]), [M, ROWS, N[:3]], False),
    case(
        "index_put", lambda x, i: x.index_put([i, i - 1], 9), put(M, (ROWS, ROWS - 1), 9), M, ROWS
    ),
    case("index_put by mask", lambda x: x.index_put([x > 0.5], 1, True), M + (M > 0.5), M),
    call("masked_select", X[:, M[0] > 0.5].ravel(), [X, M[0, :, None] > 0.5]),
    call("nonzero", np.argwhere, [X > 0.5]),
    call("where", np.nonzero, [X > 0.5]),
]
MAKING = [
    call("zeros", np.zeros((2, 0), f32), [], [2, 0]),
    call("ones", np.ones(3, "int8"), [], 3, "int8"),
    call("full", np.full(2, 7, f32), [], (2,), 7),
    call("full", np.array(True), [], [], True),
    call("full", np.array([2**62 + 1]), [], [1], 2**62 + 1, "int64"),
    case("full of a tensor", lambda x: paddle.full([], x), V[0], V[:1]),
    call("zeros_like", np.zeros_like, [X]),
    call("ones_like", np.ones(X.shape, bool), [X], "bool"),
    call("full_like", np.full(4, 2), [INTS], 2.5),
    call("arange", np.arange(4), [], 4),
    call("arange", np.arange(0), [], 4, 1),
    call("arange", np.arange(2**60 + 7, 2**60, -3), [], 2**60 + 7, 2**60, -3),
    call("arange", f32([0, 0.4, 0.8]), [], 0, 1, 0.4),
    case("arange to a size", lambda x: paddle.arange(1, x.dims[0]), np.arange(1, 4), X),
    call("linspace", np.linspace(0, 1, 7, dtype=f32), [], 0, 1, 7),
    call("linspace", np.int32([0, 3, 6, 10]), [], 0, 10, 4, "int32"),
    call("eye", np.eye(2, 3, dtype=f32), [], 2, 3),
    call("diag", np.diag(M, -1), [M], -1),
    call("diag", np.array([[9, 3], [9, 9]]), [ROWS[:1]], 1, 9),
    call("meshgrid", np.meshgrid(V, M[0], indexing="ij"), [V, M[0]]),
    call("meshgrid", np.meshgrid(V, M[0], V), [V, M[0], V], indexing="xy"),
    *(call(name, X, [X]) for name in ("assign", "clone", "to_tensor")),
    call("assign", np.array([3]), [], 3),
    call("to_tensor", f32([[1, 2.5]]), [], [[1, 2.5]]),
    call("to_tensor", f32([[1]]), [], [np.ones(1)]),
    call("to_tensor", np.array(0.1), [], np.float64(0.1)),
    case("to_tensor of tensors", lambda x: paddle.to_tensor([[x], [-x]]), np.array([[V], [-V]]), V),
    call("shape", np.array(X.shape), [X]),
    call("rank", np.int32(3), [X]),
    call("numel", np.int64(24), [X]),
]
COPIES = ELEMENTWISE + COMBINING + MOVING + MAKING
WAYS = {
    "eager": run_eagerly,
    "static": run_recorded,
    "unknown": functools.partial(run_recorded, unknown_rows=True),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("function", "expected", "arrays"), COPIES + VIEWS)
def test_agrees_with_numpy(function, expected, arrays, way):
    expected = expected(*arrays) if callable(expected) else expected
    expected = expected if isinstance(expected, tuple) else [expected]
    results = WAYS[way](function, arrays, paddle.CPUPlace())
    assert [x.dtype for x in results] == [x.dtype for x in expected]
    assert_close(results, expected)


def writes_reach_operands(function, arrays):
    tensors = [paddle.to_tensor(array) for array in arrays]
    results = function(*tensors)
    for result in results if isinstance(results, list | tuple) else [results]:
        result[...] = result == 0
    return any(x.numpy().tobytes() != a.tobytes() for x, a in zip(tensors, arrays, strict=True))


@pytest.mark.parametrize(("function", "expected", "arrays"), COPIES)
def test_result_owns_its_memory(function, expected, arrays):
    assert not writes_reach_operands(function, arrays)


@pytest.mark.parametrize(("function", "expected", "arrays"), VIEWS)
def test_result_is_a_view(function, expected, arrays):
    assert writes_reach_operands(function, arrays)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.split(3),
        lambda x: x.split([1, 2]),
        lambda x: x.split([5, -1]),
        lambda x: x.unstack(num=3),
        lambda x: x.squeeze(0),
        lambda x: x.topk(5, 0),
    ],
)
def test_a_program_checks_unknown_sizes_when_it_runs(function):
    with pytest.raises(ValueError, match="InvalidArgument"):
        WAYS["unknown"](function, [M], paddle.CPUPlace())


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (paddle.std, [0.1] * 7, [0] * 7),
        (paddle.norm, [0.0, 0.0], [0, 0]),
        (lambda x: x.norm(0.5), [0.0, 4.0], [0, 1]),
        (paddle.max, [1.0, 3.0, 3.0], [0, 0.5, 0.5]),
        (lambda x: x.sort() * paddle.arange(3), [5.0, 1.0, 3.0], [2, 0, 1]),
        (lambda x: x.topk(2).values, [5.0, 1.0, 3.0], [1, 0, 1]),
        (lambda x: x.masked_select(x > 2), [5.0, 1.0, 3.0], [1, 0, 1]),
        (lambda x: x.logaddexp(x), [-math.inf, 1.0], [1, 1]),
    ],
)
def test_gradient_at_corners(function, values, expected):
    x = paddle.to_tensor(values, stop_gradient=False)
    function(x).sum().backward()
    assert x.gradient().tolist() == expected


@pytest.mark.parametrize(("shape", "expected"), [([3, 0], [3, 0]), ([0, -1], [0, 3]), ([-1], [0])])
def test_reshaping_an_empty_tensor_takes_zero_literally(shape, expected):
    assert paddle.zeros([0, 3]).reshape(shape).shape == expected


def test_sizes_and_axes_may_be_tensors():
    two, x = paddle.to_tensor([2]), paddle.to_tensor(X)
    assert paddle.zeros([two, np.int32(3)]).shape == [2, 3]
    assert x.reshape(paddle.to_tensor([6, 4])).shape == x.reshape([-1, two * 2]).shape == [6, 4]
    assert x.sum(two).shape == x.argmax(two).shape == [4, 3]
    assert paddle.concat([x, x], two).shape == [4, 3, 4]
    assert paddle.arange(two).tolist() == [0, 1]
