"""The generated transcendental functions, against double or extended precision."""

import numpy as np
import pytest
import scipy.special

from paddle import CPUPlace, ops
from paddle.testing.running import run_expanded

ULPS = {"exp": 1.5, "expm1": 2, "log": 1.5, "log1p": 2, "tanh": 3, "erf": 3, "erfc": 7}
ULPS |= {"sin": 2, "cos": 2, "tan": 4, "atan": 2.5, "asin": 4, "acos": 4, "log2": 0.6, "log10": 0.6}
DOUBLE = ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "tan"]
CASES = [(name, np.float32) for name in ULPS] + [(name, np.float64) for name in DOUBLE]


def inputs(dtype):
    random, info = np.random.default_rng(0), np.finfo(dtype)
    any_bits = random.integers(0, 256, 100_000 * info.bits // 8, np.uint8).view(dtype)
    spans = [random.uniform(-size, size, 50_000) for size in (1e-3, 1, 12, 110, 750)]
    edges = [0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, np.log(info.max)]
    return np.concatenate([any_bits, *spans, edges, np.negative(edges)], dtype=dtype)


@pytest.mark.parametrize(("name", "dtype"), CASES)
@np.errstate(all="ignore")
def test_error_in_ulps_over_the_whole_range(name, dtype):
    x = inputs(dtype)
    (got,) = run_expanded(ops.TABLE[name], [x], CPUPlace(), native=True)
    if hasattr(np, name):
        exact = getattr(np, name)(x.astype(np.longdouble))
    else:
        exact = getattr(scipy.special, name)(x.astype(np.float64))
    rounded = exact.astype(dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    errors = np.abs(got - exact)[finite] / np.spacing(np.abs(rounded[finite]))
    assert errors.max() <= ULPS[name], x[finite][errors.argmax()]
    np.testing.assert_array_equal(np.signbit(got[x == 0]), np.signbit(rounded[x == 0]))


@pytest.mark.parametrize(("name", "ulps"), [("pow", 0.6), ("atan2", 3)])
@np.errstate(all="ignore")
def test_functions_of_two_numbers(name, ulps):
    edges = np.array([0, 0.5, 1, 2, 3, 2**24 - 1, 1e30, 1e-40, np.inf, np.nan], np.float32)
    values = np.concatenate([edges, -edges, inputs(np.float32)[::1000]])
    x, y = np.meshgrid(values, values)
    (got,) = run_expanded(ops.TABLE[name], [x, y], CPUPlace(), native=True)
    exact = getattr(np, name)(x.astype(np.float64), y.astype(np.float64))
    rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(got[finite]), np.signbit(rounded[finite]))
    assert (np.abs(got - exact)[finite] / np.spacing(np.abs(rounded[finite]))).max() <= ulps


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
@np.errstate(all="ignore")
def test_half_conversions_match_numpy_bit_for_bit(half):
    dtype = ops.Spec((), half).dtype.numpy
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    (wide,) = run_expanded(lambda x: ops.cast(x, "float32"), [every], CPUPlace(), native=True)
    np.testing.assert_array_equal(wide, every.astype(np.float32))
    ties = (wide[:-1] + wide[1:]) / 2
    x = np.concatenate([inputs(np.float32), ties])
    (narrow,) = run_expanded(lambda x: ops.cast(x, half), [x], CPUPlace(), native=True)
    np.testing.assert_array_equal(narrow.astype(np.float32), x.astype(dtype).astype(np.float32))


@pytest.mark.parametrize("width", range(2, 18))
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_other_element_of_short_rows(width, dtype):
    def larger(x):
        return ops.maximum(x[:, 2::2], x[:, 3::2])

    x = np.random.default_rng(0).normal(size=(80, 2 * width + 2)).astype(dtype)
    (got,) = run_expanded(larger, [x], CPUPlace(), native=True)
    np.testing.assert_array_equal(got, np.maximum(x[:, 2::2], x[:, 3::2]))
