"""Reductions, scans, order statistics, sets and histograms in their corners, in both modes."""

import numpy as np
import pytest

import paddle
from paddle.testing.running import run_eagerly, run_recorded

nan, inf = np.nan, np.inf
BIG = 2**62 + 1
A = np.array([[1, 3, 3, 2], [4, nan, 1, 1]], np.float32)
B = np.array([[1, 3, 3, 2], [4, 4, 1, 1]])
EMPTY = np.zeros((0, 2), np.float32)


def f32(values):
    return np.array(values, np.float32)


def gradient(function):
    def of(x):
        x.stop_gradient = False
        return paddle.grad(function(x).sum(), x, create_graph=True)[0]

    return of


def listed(result):
    counts, edges = result
    return counts, *edges


# Each has a function, its operands and its results. An expected array fixes the dtype too.
CASES = {
    "sum in PyTorch's order": (lambda x: x.sum(1, True), [B], [[[9], [10]]]),
    "ties share": (gradient(paddle.max), [[1.0, 3, 3]], [[0, 0.5, 0.5]]),
    "prod overflows beside 0": (gradient(paddle.prod), [f32([0, 3e30, 3e30])], [[inf, 0, 0]]),
    "large logsumexp": (gradient(paddle.logsumexp), [f32([1e9, 1e9])], [[0.5, 0.5]]),
    "var of integers": (paddle.var, [[1, 2]], [f32(0.5)]),
    "count_nonzero": (lambda x: x.count_nonzero(0), [[[nan, 0], [1, -0.0]]], [[2, 0]]),
    "nansum": (lambda x: (x.nansum(1), x.nansum(dtype="int32")), [A], [[9, 6], np.int32(15)]),
    "nanmean": (lambda x: x.nanmean(1), [[[nan, nan], [1, nan]]], [[nan, 1]]),
    "nanmean's gradient": (gradient(paddle.nanmean), [[1, nan, 2]], [[0.5, 0, 0.5]]),
    "nanmean of halves": (paddle.nanmean, [np.full(4000, 30, np.float16)], [np.float16(30)]),
    "reduce_as": (lambda x: x.reduce_as(x[:, :1]), [B.astype(np.int32)], [np.array([[9], [10]])]),
    "renorm": (lambda x: x.renorm(2, 0, 1), [[[3.0, 4], [0, 0]]], [[[0.6, 0.8], [0, 0]]]),
    "renorm at 0": (gradient(lambda x: x.renorm(2, 0, 1)), [[[0.0, 0]]], [[[1, 1]]]),
    "cummax": (
        lambda x: x.cummax(1),
        [A],
        [[[1, 3, 3, 3], [4, nan, nan, nan]], [[0, 1, 2, 2], [0, 1, 1, 1]]],
    ),
    "cummin": (
        lambda x: x.cummin(dtype="int32"),
        [[BIG, BIG - 1, BIG]],
        [np.array([BIG, BIG - 1, BIG - 1]), np.int32([0, 1, 1])],
    ),
    "cumprod keeps int32": (lambda x: x.cumprod(), [np.int32([[2], [3]])], [np.int32([2, 6])]),
    "scans in place": (
        lambda x: ((x + 0).cumprod_(), (x + 0).cumsum_(0, "float32"), (x + 0).cumsum_(0)),
        [np.int32([[2], [3]])],
        [np.int32([2, 6]), f32([[2], [5]]), np.int32([[2], [5]])],
    ),
    "cumprod at zeros": (gradient(paddle.cumprod), [[2.0, 0, 3, 0, 5]], [[1, 8, 0, 0, 0]]),
    "cumprod twice at zeros": (gradient(gradient(paddle.cumprod)), [[0.0, 0, 3]], [[4, 4, 0]]),
    "cumprod overflows after 0": (
        gradient(paddle.cumprod),
        [f32([0, 1e30, 1e30, 1e30])],
        [[inf, 0, 0, 0]],
    ),
    "logcumsumexp": (
        paddle.logcumsumexp,
        [[-inf, -inf, -2000, 0, 2000, inf, inf, 1, nan, 1]],
        [[-inf, -inf, -2000, 0, 2000, inf, inf, inf, nan, nan]],
    ),
    "logcumsumexp's gradient": (gradient(paddle.logcumsumexp), [[-inf, 0, 0]], [[0, 1.5, 0.5]]),
    "diff of bools": (paddle.diff, [[True, False, False]], [np.array([True, False])]),
    "diff with ends": (lambda x: x.diff(2, 0, x[:1], x[:1]), [[1, 4]], [[3, -6]]),
    "trapezoid": (lambda y, x: paddle.trapezoid(y, x, axis=0), [B, [1.0, 3]], [[5, 7, 4, 3]]),
    "trapezoid overflows not": (paddle.trapezoid, [f32([3e38, 3e38])], [f32(3e38)]),
    "trapezoid wraps not": (paddle.trapezoid, [[1.0, 1], np.uint8([2, 0])], [-2.0]),
    "cumulative_trapezoid": (lambda y: y.cumulative_trapezoid(dx=2), [B[0]], [f32([4, 10, 15])]),
    "median": (lambda x: (x.median(1), x.nanmedian(1)), [A], [f32([2.5, nan]), f32([2.5, 1])]),
    "median's position": (lambda x: x.median(1, mode="min"), [A], [[2, nan], [3, 1]]),
    "median with dim": (lambda x: x.median(dim=1), [B], [np.array([2, 1]), [3, 3]]),
    "nanmedian of no numbers": (lambda x: x.nanmedian(0, mode="min"), [[nan, nan]], [nan, 0]),
    "median of large integers": (lambda x: x.median(mode="min"), [[BIG, 0, BIG]], [np.int64(BIG)]),
    "median overflows not": (lambda x: x.median(1), [[[1e308] * 2, [inf] * 2]], [[1e308, inf]]),
    "median of nothing": (lambda x: (x.median(0), x.median(1)), [EMPTY], [[nan, nan], []]),
    "median at ties": (gradient(paddle.nanmedian), [[1, 3, 3, 5, nan]], [[0, 0.5, 0.5, 0, 0]]),
    "quantile": (lambda x: x.quantile([0.5, 1], 1), [A], [f32([[2.5, nan], [3, nan]])]),
    "one quantile in a list": (lambda x: x.quantile([0.5]), [B], [f32(2.5)]),
    "quantile among infinities": (
        lambda x, q: x.quantile(q),
        [[-inf, 1, inf], [0, 0.25, 0.5, 0.75, 1]],
        [[-inf, -inf, 1, inf, inf]],
    ),
    "nanquantile": (
        lambda x: [x.nanquantile(0.75, 1, interpolation=way) for way in ("lower", "higher")],
        [A],
        [[3, 1], [3, 4]],
    ),
    "quantile of nothing": (lambda x: x.quantile(0.5, 0), [EMPTY], [[nan, nan]]),
    "kthvalue": (lambda x: x.kthvalue(2), [A], [[2, 1], [3, 3]]),
    "mode": (lambda x: x.mode(keepdim=True), [B], [[[3], [1]], [[2], [3]]]),
    "msort": (paddle.msort, [B], [[[1, 3, 1, 1], [4, 4, 3, 2]]]),
    "argwhere": (lambda x: (x > 3).argwhere(), [B], [[[1, 0], [1, 1]]]),
    "where_": (lambda x: (paddle.where_(x > 1, y := x + 0, -x), y)[1], [[1, 2]], [[-1, 2]]),
    "index_sample": (paddle.index_sample, [B, [[3], [0]]], [[[2], [4]]]),
    "searchsorted": (
        lambda x, y: (paddle.searchsorted(x, y), paddle.searchsorted(x[None], y[None], right=True)),
        [[1, inf, nan], [-inf, 1, inf, nan]],
        [[0, 0, 1, 2], [[0, 1, 2, 3]]],
    ),
    "searchsorted with a sorter": (
        lambda x: paddle.searchsorted(x, x, True, side="right", sorter=x.argsort()),
        [[BIG, BIG - 1]],
        [np.int32([2, 1])],
    ),
    "bucketize": (lambda x, edges: x.bucketize(edges), [B[0], [1.5, 3]], [[0, 1, 1, 1]]),
    "isin": (lambda x, y: x.isin(y, invert=True), [[nan, 1, 2], [nan, 2]], [[True, True, False]]),
    "unique": (
        lambda x: x.unique(True, True, True),
        [B],
        [[1, 2, 3, 4], [0, 3, 1, 4], [0, 2, 2, 1, 3, 3, 0, 0], [3, 1, 2, 2]],
    ),
    "unique NaNs": (
        lambda x: x.unique(return_counts=True),
        [[nan, 1, nan]],
        [[1, nan, nan], [1] * 3],
    ),
    "unique columns": (
        lambda x: x.unique(True, axis=1, dtype="int32"),
        [[[3, 1, 3, 3], [2, 9, 1, 2]]],
        [[[1, 3, 3], [9, 1, 2]], np.int32([1, 2, 0])],
    ),
    "unique_consecutive": (
        lambda x: x.unique_consecutive(return_counts=True),
        [B],
        [[1, 3, 2, 4, 1], [1, 2, 1, 2, 2]],
    ),
    "unique of nothing": (lambda x: x.unique().sum(), [EMPTY], [0]),
    "bincount": (
        lambda x: (x.bincount(minlength=5), x.bincount(x)),
        [B[0]],
        [np.array([0, 1, 1, 2, 0]), np.array([0.0, 1, 2, 6])],
    ),
    "bincount's gradient": (
        lambda w, x: gradient(lambda w: x.bincount(w) ** 2)(w),
        [[1.0, 2, 4], [1, 1, 0]],
        [[6, 6, 8]],
    ),
    "histogram": (
        lambda x: (x.histogram(4), x.histogram(2, 2, 4, x), x.histogram(2, 0, 4, density=True)),
        [A],
        [np.array([3, 1, 2, 1]), f32([2, 10]), f32([3 / 14, 4 / 14])],
    ),
    "histogram on the edges": (
        lambda x: x.histogram(10, 0, 1),
        [f32(np.arange(11) / 10)],
        [[1] * 9 + [2]],
    ),
    "histogram of one value": (
        lambda x: (x.histogram(4), x.histogram_bin_edges(2)),
        [[2.0, 2, inf]],
        [[0, 0, 2, 0], f32([1.5, 2, 2.5])],
    ),
    "histogram of a vast range": (
        lambda x: x.histogram(4),
        [[-1e308, 1e307, 1e308]],
        [[1, 0, 1, 1]],
    ),
    "histogram of nothing": (lambda x: x.histogram(2), [EMPTY], [np.array([0, 0])]),
    "histogramdd": (
        lambda x, edges: listed(x.histogramdd([2, edges], density=True)),
        [[[0.0, 0], [2, 3], [2, 4], [1, nan]], [0.0, 1, 3]],
        [[[0.5, 0], [0, 0.25]], [0, 1, 2], [0, 1, 3]],
    ),
    "softmax": (lambda x: (x.softmax(), x.softmax(axis=0)), [[[0.0, 0]]], [[[0.5, 0.5]], [[1, 1]]]),
}


@pytest.mark.parametrize(("function", "operands", "expected"), CASES.values(), ids=CASES)
def test_corner(function, operands, expected):
    arrays, place = [np.array(x) for x in operands], paddle.CPUPlace()
    runs = run_eagerly(function, arrays, place), run_recorded(function, arrays, place, True)
    for results in runs:
        for got, want in zip(results, expected, strict=True):
            assert (got.shape, got.dtype) == (np.shape(want), getattr(want, "dtype", got.dtype))
            if got.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=1e-6)
            else:
                np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("spread", [3, 10**6])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint32", "int64", "bool"])
def test_large_input_is_ordered_as_small_input_is(dtype, spread):
    """Large input takes quicker ways, which must treat ties, NaN and signed zeros alike."""
    random = np.random.default_rng(0)
    array = random.integers(-spread, spread, (60, 40)).astype(dtype)
    if array.dtype.kind == "f" and spread == 3:
        array[:2, :35] = nan
        array.flat[random.integers(0, array.size, 200)] = [nan, -nan, inf, -inf, -0.0] * 40
    x = paddle.to_tensor(array)
    rising = np.argsort(array, 1, stable=True)
    falling = 39 - np.argsort(array[:, ::-1], 1, stable=True)[:, ::-1]
    for order, descending in (rising, False), (falling, True):
        np.testing.assert_array_equal(x.argsort(1, descending), order)
        np.testing.assert_array_equal(x.T.argsort(0, descending), order.T)
        for k in 1, 7:
            np.testing.assert_array_equal(x.topk(k, 1, descending).indices, order[:, :k])
    np.testing.assert_array_equal(x.cummin(1)[0], np.minimum.accumulate(array, 1))
    np.testing.assert_array_equal(x.cummax(0)[0], np.maximum.accumulate(array, 0))
    for k in 1, 20, 40:
        np.testing.assert_array_equal(x.kthvalue(k)[1], rising[:, k - 1])
    expected = np.unique(array.ravel(), True, True, True, equal_nan=False)
    for got, want in zip(x.unique(True, True, True), expected, strict=True):
        np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(x.isin(x[2:5]), np.isin(array, array[2:5]))


NUMPY_NAMES = "sum prod mean max min any all std var argmax cumsum cumprod argsort median"


@pytest.mark.parametrize("name", NUMPY_NAMES.split())
def test_numpy_functions_take_tensors(name):
    function, array = getattr(np, name), np.array([[1.0, 5, 2], [4, 3, 6]])
    for keywords in {}, {"axis": 0}:
        got = function(paddle.to_tensor(array), **keywords)
        np.testing.assert_allclose(got, function(array, **keywords))


@pytest.mark.parametrize("run", [run_eagerly, run_recorded])
@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x.kthvalue(5), ValueError, "k 5"),
        (lambda x: x[:, :0].mode(), ValueError, "expected elements"),
        (lambda x: x.median(mode="max"), ValueError, "mode 'max'"),
        (lambda x: x.quantile(1.5), ValueError, r"q 1\.5"),
        (lambda x: x.quantile([]), ValueError, "empty q"),
        (lambda x: x.quantile(0.5, interpolation="cubic"), ValueError, "cubic"),
        (lambda x: x.cummax(dtype="float32"), TypeError, "int32 or int64"),
        (lambda x: x.diff(-1), ValueError, "n -1"),
        (lambda x: x.trapezoid(x[0, :2]), ValueError, "4 points"),
        (lambda x: x.trapezoid(x, 1.0), ValueError, "both x and dx"),
        (lambda x: x.reduce_as(x[:, :3]), ValueError, "broadcasts"),
        (lambda x: x.index_sample(x), IndexError, "index 4"),
        (lambda x: paddle.searchsorted(x, x[0]), ValueError, "last axis"),
        (lambda x: (-x[0]).bincount(), ValueError, "value -3"),
        (lambda x: x.histogram(0), ValueError, "0 bins"),
        (lambda x: x.histogram(3, 2, 1), ValueError, "in order"),
        (lambda x: x.histogramdd([x[0]] * 4)[0], ValueError, "edge 2"),
    ],
)
def test_bad_calls_are_refused(run, function, error, message):
    with pytest.raises(error, match=message):
        run(function, [B], paddle.CPUPlace())


@pytest.mark.parametrize("axis", [0, 1])
def test_long_scans_stay_accurate(axis):
    array = np.moveaxis(np.full((200_000, 2), 0.1, np.float32), 0, axis)
    x, exact = paddle.to_tensor(array), array.astype(float)
    np.testing.assert_allclose(x.cumsum(axis), exact.cumsum(axis), rtol=1e-6)
    np.testing.assert_allclose(x.logcumsumexp(axis), np.log(np.exp(exact).cumsum(axis)), rtol=1e-5)
    x[((5, 1), (1, 5))[axis]] = nan
    np.testing.assert_array_equal(x.cummin(axis)[0], np.minimum.accumulate(x.numpy(), axis))
