"""The float64 formulas for logarithms and angles, against extended precision."""

import numpy as np
import pytest

from paddle import CPUPlace, ops
from paddle.testing.running import run_expanded

RANDOM = np.random.default_rng(0)
EDGES = np.array([0, 0.5, 1, 2, 1e-320, 1e-50, 1e50, 1.7e308, np.inf, np.nan])
ANY_BITS = RANDOM.integers(0, 256, 160_000, np.uint8).view(np.float64)
VALUES = np.concatenate([ANY_BITS, RANDOM.uniform(-1, 1, 20_000), RANDOM.uniform(0, 9, 20_000)])


def compiled(name, *arrays):
    return run_expanded(ops.TABLE[name], arrays, CPUPlace(), native=True)[0]


@pytest.mark.parametrize("name", ["log2", "log10", "asin", "acos", "atan", "atan2"])
@np.errstate(all="ignore")
def test_error_in_ulps(name):
    edges = np.meshgrid(*[np.concatenate([EDGES, -EDGES])] * 2)
    pairs = zip(edges, (VALUES, np.roll(VALUES, 1)), strict=True)
    arrays = [np.concatenate(pair, None) for pair in pairs][: 2 if name == "atan2" else 1]
    got, exact = compiled(name, *arrays), getattr(np, name)(*np.longdouble(arrays))
    rounded = exact.astype(np.float64)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(got[finite]), np.signbit(rounded[finite]))
    assert (np.abs(got - exact)[finite] / np.spacing(np.abs(rounded[finite]))).max() <= 4


def test_logarithms_are_exact_at_powers_of_their_base():
    twos, tens = np.arange(-1074, 1024), np.arange(-307, 309)
    np.testing.assert_array_equal(compiled("log2", np.ldexp(1.0, twos)), twos)
    powers = np.array([float(f"1e{n}") for n in tens])
    np.testing.assert_array_equal(compiled("log10", powers), tens)
