"""The error of fused formulas, in units in the last place, and their special values."""

import math

import numpy as np
import pytest
from scipy import special

import paddle

COUNT = 1 << 15  # enough elements for eager mode to compile the op
EDGES = [0, 0.5, 1, 2, 3, 8, 89.2, 91.5, 710.3, np.inf, np.nan]


def spread(dtype, seed=0):
    """Floats of every exponent, of everyday sizes, beside 1 and 2, and at the edges."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    edges = [*EDGES, info.max, info.tiny, info.smallest_subnormal]
    parts = [
        2 ** random.uniform(info.minexp - info.nmant, info.maxexp - 0.01, COUNT // 4),
        *(random.uniform(0, high, COUNT // 8) for high in (1, 10, 100)),
        *(n + sign * 2 ** -random.uniform(1, info.nmant, 999) for n in (1, 2) for sign in (1, -1)),
        edges,
    ]
    values = np.concatenate(parts).astype(dtype)
    return np.concatenate([values, -values])


def assert_within(ulps, got, expected, *operands):
    with np.errstate(all="ignore"):
        rounded = expected.astype(got.dtype)
        error = np.abs(got - expected) / np.spacing(np.abs(rounded) / 2) / 2
    is_same = (got == rounded) | (np.isnan(got) & np.isnan(rounded))
    bad = ~(is_same | (error <= ulps))
    assert not bad.any(), (*(x[bad][:5] for x in operands), got[bad][:5], np.nanmax(error[bad]))


def unscaled(scaled):
    def function(x):
        x = x.clip(-200, 200)
        return scaled(x) * np.exp(abs(x))

    return function


ANY_FLOAT = {
    "sinh": (np.sinh, 4),
    "cosh": (np.cosh, 4),
    "asinh": (np.arcsinh, 3),
    "acosh": (np.arccosh, 3),
    "atanh": (np.arctanh, 3),
    "erfinv": (special.erfinv, 16),
}
FLOAT32 = {
    "lgamma": (lambda x: np.where(np.isinf(x), np.inf, special.gammaln(x)), 2),
    "digamma": (special.psi, 1),
    "i0e": (special.i0e, 1),
    "i1e": (special.i1e, 1),
    "i0": (unscaled(special.i0e), 4),
    "i1": (unscaled(special.i1e), 4),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, "float32") for name in ANY_FLOAT | FLOAT32), *((n, "float64") for n in ANY_FLOAT)],
)
def test_error_of_a_function(name, dtype):
    (reference, ulps), x = (ANY_FLOAT | FLOAT32)[name], spread(dtype)
    with np.errstate(all="ignore"):
        expected = reference(x.astype("float64"))
    assert_within(ulps, getattr(paddle, name)(paddle.to_tensor(x)).numpy(), expected, x)


@pytest.mark.parametrize(("name", "ulps"), [("erf", 4), ("erfc", 20)])
def test_error_of_the_error_functions_of_doubles(name, ulps):
    x = spread("float64")
    got = getattr(paddle.ops, name)(paddle.to_tensor(x)).numpy()
    assert_within(ulps, got, np.vectorize(getattr(math, name))(x), x)


@pytest.mark.parametrize(("dtype", "ulps"), [("float32", 1), ("float64", 32)])
@pytest.mark.parametrize("n", [1, 2, 7])
def test_error_of_polygamma(n, dtype, ulps):
    x = abs(spread(dtype))
    x = np.where(x > 1e30, np.inf, x)
    with np.errstate(all="ignore"):
        expected = special.polygamma(n, x.astype("float64"))
    assert_within(ulps, paddle.polygamma(paddle.to_tensor(x), n).numpy(), expected, x)


@pytest.mark.parametrize("size", [99, COUNT])
@pytest.mark.parametrize("n", [1, 2, 7])
def test_polygamma_of_negative_numbers(n, size):
    x = np.resize([-0.5, -0.1, -1.25, -7.9, -30.7, -3.0, -1.0], size)
    got = paddle.polygamma(paddle.to_tensor(x), n).numpy()
    np.testing.assert_allclose(got, special.polygamma(n, x), rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "dtype", "ulps"),
    [
        *(("hypot", dtype, 2) for dtype in ("float32", "float64")),
        *(("nextafter", dtype, 0) for dtype in ("float16", "float32", "float64")),
        *(("remainder", dtype, 0) for dtype in ("float32", "float64")),
        ("floor_divide", "float32", 0.5),
        ("floor_divide", "float64", 2),
    ],
)
def test_error_of_a_function_of_two(name, dtype, ulps):
    x, y = spread(dtype), np.random.default_rng(1).permutation(spread(dtype, 1))
    edges = np.concatenate([x[x.size // 2 - 14 : x.size // 2], x[-14:]])
    x, y = map(np.append, (x, y), np.meshgrid(edges, edges))
    wide = "float64" if ulps else dtype
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x.astype(wide), y.astype(wide))
    got = getattr(paddle, name)(paddle.to_tensor(x), paddle.to_tensor(y)).numpy()
    assert_within(ulps, got, expected, x, y)
    if dtype != "float16":  # where NumPy's nextafter(0, -0) departs from C's
        assert (np.signbit(got) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ldexp_is_exact(dtype):
    x, reach = spread(dtype), 4 * np.finfo(dtype).maxexp
    n = np.random.default_rng(0).integers(-reach, reach, x.size, "int32")
    with np.errstate(all="ignore"):
        expected = np.ldexp(x, n)
    assert_within(0, paddle.ldexp(paddle.to_tensor(x), paddle.to_tensor(n)).numpy(), expected, x, n)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floor_divide_where_the_quotient_rounds_to_a_whole_number(dtype):
    y = spread(dtype)
    with np.errstate(all="ignore"):
        x = y * np.random.default_rng(0).integers(-9999, 9999, y.size).astype(dtype)
        expected = x // y
    assert_within(0, (paddle.to_tensor(x) // paddle.to_tensor(y)).numpy(), expected, x, y)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("columns", [2, 37, 20_000])
@pytest.mark.parametrize("name", ["max", "min"])
def test_extremes_of_rows_are_exact_and_keep_nan_of_either_sign(name, columns, dtype):
    x = np.resize(np.random.default_rng(0).permutation(spread(dtype)), (COUNT, 4)).ravel()
    x = x[: x.size - x.size % columns].reshape(-1, columns)
    x[np.isnan(x)] = 0
    x[0, 1], x[1, -1], x[2], x[3] = np.nan, -np.nan, -np.inf, -abs(x[3])
    got = getattr(paddle, name)(paddle.to_tensor(x), -1).numpy()
    np.testing.assert_array_equal(got, getattr(x, name)(-1))


@pytest.mark.parametrize("shape", [(1, 40_000, 1), (11, 1_000, 3), (9, 4_000, 1), (2, 40, 515)])
def test_running_totals_by_lines_and_by_bands(shape):
    x = np.random.default_rng(0).integers(-9, 9, shape).astype("float32")
    np.testing.assert_array_equal(paddle.cumsum(paddle.to_tensor(x), 1).numpy(), x.cumsum(1))
    x[:, -9] = np.nan
    got, _ = paddle.cummax(paddle.to_tensor(x), 1)
    np.testing.assert_array_equal(got.numpy(), np.maximum.accumulate(x, 1))
