"""The generated transcendental functions, against double or extended precision."""

import numpy as np
import pytest
import scipy.special

from paddle import CPUPlace, ops
from paddle.testing.running import run_expanded

ULPS = {"exp": 1.5, "expm1": 2, "log": 1.5, "log1p": 2, "tanh": 3, "erf": 3, "erfc": 7}
CASES = [(name, np.float32) for name in ULPS] + [(name, np.float64) for name in list(ULPS)[:5]]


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
