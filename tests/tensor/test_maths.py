"""Elementwise maths in its corners, in both modes."""

import math

import numpy as np
import pytest
from numpy import inf, nan, pi
from numpy.testing import assert_allclose, assert_array_equal

import paddle
from paddle.engine import mode
from paddle.testing.running import run_eagerly, run_recorded

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def typed(dtype):
    return lambda *values: np.array(values, dtype)


f16, f32, f64, c64 = map(typed, ("float16", "float32", "float64", "complex64"))
i8, u8, i64, flags = map(typed, ("int8", "uint8", "int64", "bool"))


@pytest.fixture(params=[run_eagerly, run_recorded])
def run(request):
    """Call a function with its array arguments as tensors."""

    def call(function, arguments, keywords):
        def fill(*tensors):
            rest = iter(tensors)
            given = [next(rest) if isinstance(x, np.ndarray) else x for x in arguments]
            return function(*given, **keywords)

        arrays = [x for x in arguments if isinstance(x, np.ndarray)]
        return request.param(fill, arrays, paddle.CPUPlace())

    return call


def case(name, *arguments, gives, **keywords):
    return pytest.param(name, arguments, keywords, gives, id=name)


VALUES = [
    case("add", i64(2**60), i64(1), alpha=3.0, gives=i64(2**60 + 3)),
    case("subtract", u8(9), u8(2), alpha=3, gives=u8(3)),
    case("add", f16(-6e4), f16(6e4), alpha=2, gives=f16(6e4)),
    case("div", i64(7, -7, LOWEST), 2, rounding_mode="trunc", gives=i64(3, -3, -(2**62))),
    case("div", i64(HIGHEST, -6), -3, rounding_mode="trunc", gives=i64(-(HIGHEST // 3), 2)),
    case("div", f32(7, -7), 2, rounding_mode="floor", gives=f32(3, -4)),
    case("floor_divide", i64(LOWEST), -1, gives=i64(LOWEST)),
    case("remainder", i64(LOWEST, HIGHEST), i64(-1, 10), gives=i64(0, 7)),
    case("remainder", c64(5 + 1j), c64(2 + 1j), gives=c64(1j)),
    case("true_divide", i64(1), i64(2), gives=f32(0.5)),
    case("scale", i64(2**40 + 2), 0.5, gives=i64(2**39 + 1)),
    case("clamp", f32(1, 5, nan), f64(2), 3, gives=f32(2, 3, nan)),
    case("fmax", f32(nan, 1, nan), f32(2, nan, nan), gives=f32(2, 1, nan)),
    case("fmin", i64(HIGHEST), i64(HIGHEST - 1), gives=i64(HIGHEST - 1)),
    case("heaviside", f32(-1, 0, 1, nan), f32(0.5), gives=f32(0, 0.5, 1, nan)),
    case("hypot", f32(3e30, 3e-30, inf), f32(4e30, 4e-30, nan), gives=f32(5e30, 5e-30, inf)),
    case("lerp", f32(-3e38, inf), f32(3e38, inf), 0.5, gives=f32(0, inf)),
    case("lerp", f32(1e8, 1), f32(1, 1e8), f32(1, 0), gives=f32(1, 1)),
    case("round", i64(15, 25, -17, 26, -25), -1, gives=i64(20, 20, -20, 30, -20)),
    case("round", i64(LOWEST, 2**60 + 1), -2, gives=i64(LOWEST + 8, 2**60 + 24)),
    case("round", i8(127), -30, gives=i8(0)),
    case("round", f64(1e300, 0.1, inf, 0), 400, gives=f64(1e300, 0.1, inf, 0)),
    case("round", f64(1e300, inf), -400, gives=f64(0, inf)),
    case("round", c64(1.5 + 2.5j), gives=c64(2 + 2j)),
    case("sign", c64(3 + 4j, 0, 1e-44j), gives=c64(0.6 + 0.8j, 0, 1j)),
    case("angle", f32(-1, -0.0, 1, nan), gives=f32(pi, 0, 0, nan)),
    case("complex", f32(1, inf), f32(inf, 1), gives=c64(complex(1, inf), complex(inf, 1))),
    case("complex", f16(1), f16(2), gives=c64(1 + 2j)),
    case("log1p", c64(1e-20 + 1e-20j, -1), gives=c64(1e-20 + 1e-20j, -inf)),
    case("less", c64(1, 1j, 2), c64(1 + 1j, 1j, 1 + 5j), gives=flags(1, 0, 0)),
    case("isreal", c64(1, 1j), gives=flags(1, 0)),
    case("isreal", f32(nan), gives=flags(1)),
    case("isposinf", f16(inf, -inf, nan), gives=flags(1, 0, 0)),
    case("isneginf", f32(inf, -inf, nan), gives=flags(0, 1, 0)),
    case("is_empty", f32(), gives=np.array(True)),
    case("is_empty", f32(0), gives=np.array(False)),
    case("signbit", f16(-0.0, 0, -nan, -1), gives=flags(1, 0, 1, 1)),
    case("copysign", i64(HIGHEST, -2, -3), i64(-1, 0, -1), gives=i64(-HIGHEST, 2, -3)),
    case("copysign", f32(1), -0.0, gives=f32(-1)),
    case("frac", f32(-1.5, inf), gives=f32(-0.5, nan)),
    case("ldexp", f32(2**-140, 2**120, 0), i64(200, -250, 999), gives=f32(2**60, 2**-130, 0)),
    case("ldexp", i64(1, 1, 1), f32(0.5, -inf, nan), gives=f32(2**0.5, 0, nan)),
    case("nextafter", f16(1, 0, inf), f16(2, -1, 0), gives=f16(1 + 2**-10, -(2**-24), 65504)),
    case("nan_to_num", f16(nan, inf, -inf, 1), gives=f16(0, 65504, -65504, 1)),
    case("nan_to_num", c64(complex(nan, inf)), 1, 2, gives=c64(1 + 2j)),
    case("bitwise_left_shift", i8(1, 1, 1), i8(7, -1, 8), gives=i8(-128, 0, 0)),
    case("bitwise_right_shift", i8(-8, -8, 8), i8(1, 9, -1), gives=i8(-4, -1, 0)),
    case("bitwise_right_shift", i8(-8), i8(0, 1, 7, 8, -1), False, gives=i8(-8, 124, 1, 0, 0)),
    case("bitwise_right_shift", i8(-8), 1, False, gives=i8(124)),
    case("gcd", i64(0, -4, LOWEST), i64(0, 6, 6), gives=i64(0, 2, 2)),
    case("lcm", i64(0, -4, 2**61), i64(0, 6, 2**60), gives=i64(0, 12, 2**61)),
    case("lgamma", f32(0, -1, -inf, 1), gives=f32(inf, inf, inf, 0)),
    case("polygamma", f32(1), 0, gives=f32(-np.euler_gamma)),
    case("gammainc", f32(1, 2), f32(0, inf), gives=f32(0, 1)),
    case("erfinv", f32(1, -1, 2), gives=f32(inf, -inf, nan)),
    case("i1", f64(0, -inf, nan), gives=f64(0, -inf, nan)),
    case("logit", f32(0, 1, 2, 0.5 + 2**-24), gives=f32(-inf, inf, nan, 2**-22)),
    case("sinc", f32(0, 1, 1e6 + 0.5, inf, nan), gives=f32(1, 0, 1 / pi / (1e6 + 0.5), 0, nan)),
    case("deg2rad", i64(180), gives=f32(pi)),
    case("rad2deg", f64(pi), gives=f64(180)),
]


@pytest.mark.parametrize(("name", "arguments", "keywords", "expected"), VALUES)
def test_values(name, arguments, keywords, expected, run):
    (got,) = run(getattr(paddle, name), arguments, keywords)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        assert_allclose(got, expected, rtol=1e-6)
    else:
        assert_array_equal(got, expected)


NEAR_ONE = float(np.float32(1 - 1e-4))
GRADIENTS = [
    case("hypot", f32(0, 3e30), f32(0, 4e30), gives=[[0, 0.6], [0, 0.8]]),
    case("atan2", f32(0, 3e30, inf), f32(0, 4e30, 1), gives=[[0, 1.6e-31, 0], [0, -1.2e-31, 0]]),
    case("angle", c64(0), gives=[[0]]),
    case("sgn", c64(0), gives=[[0]]),
    case("pow", f32(0, 0, inf, 0), f32(0, 2, -1, -1), gives=[[0, 0, 0, -inf], [0, 0, 0, -inf]]),
    case("pow", f32(1e-44), 0.0, gives=[[0]]),
    case("asin", f32(NEAR_ONE), gives=[[(1 - NEAR_ONE**2) ** -0.5]]),
    case("asinh", f32(1e30), gives=[[1e-30]]),
    case("acosh", f32(1e30, 1), gives=[[1e-30, inf]]),
    case("fmax", f32(1, nan, 1), f32(1, 1, nan), gives=[[1, 0, 1], [0, 1, 0]]),
    case("maximum", f32(1, inf), f32(1, inf), gives=[[0.5, 0.5], [0.5, 0.5]]),
    case("clip", f32(0, 1, 2), 0, 1, gives=[[1, 1, 0]]),
    case("heaviside", f32(0, 1), f32(5, 5), gives=[[0, 0], [1, 0]]),
    case("copysign", f32(0, 1, -1), f32(-1), gives=[[0, -1, 1], [0]]),
    case("nan_to_num", f32(nan, inf, 1), gives=[[0, 0, 1]]),
    case("logit", f32(0, 0.5, 2), gives=[[inf, 4, nan]]),
    case("logit", f32(0, 0.5, 2), 0.1, gives=[[0, 4, 0]]),
    case("sinc", f32(0, 1e-4, inf), gives=[[0, -(pi**2) / 3e4, 0]]),
    case("i1", f32(0), gives=[[0.5]]),
    case("i1e", f32(0), gives=[[0.5]]),
    case("gammainc", f32(1, 2, 2), f32(0, 0, inf), gives=[[0, 0, 0], [1, 0, 0]]),
    case("gammaincc", f32(1), f32(30), gives=[[3.7531e-13], [-math.exp(-30)]]),
]


@pytest.mark.parametrize(("name", "arguments", "keywords", "expected"), GRADIENTS)
def test_gradients(name, arguments, keywords, expected, run):
    def gradients(*given):
        inputs = [x for x in given if paddle.is_tensor(x)]
        for x in inputs:
            x.stop_gradient = False
        return mode.gradients([getattr(paddle, name)(*given)], inputs, [None])

    for got, wanted in zip(run(gradients, arguments, keywords), expected, strict=True):
        assert_allclose(got, wanted, rtol=2e-5)


def test_shift_operators(run):
    results = run(lambda x: (x << 2, x >> 1, 1 << x, 64 >> x), [i64(3)], {})
    assert [x.item() for x in results] == [12, 1, 8, 8]


def test_frexp(run):
    mantissa, exponent = run(paddle.frexp, [f32(0, -3, 2**-149, inf)], {})
    assert (mantissa.tolist(), exponent.tolist()) == ([0, -0.75, 0.5, inf], [0, 2, -148, 0])


def test_nextafter_takes_a_step_of_bfloat16():
    one = paddle.ones([1], "bfloat16")
    assert paddle.nextafter(one, one * 2).item() == 1 + 2**-7


def test_broadcast_shapes():
    assert paddle.broadcast_shapes() == []
    assert paddle.broadcast_shapes([2, 1], [3], [-1, 1, 1]) == [-1, 2, 3]
    assert paddle.broadcast_shape([-1, 1, -1], [3, -1, 1]) == [3, -1, -1]


def test_paddles_modules_have_their_functions():
    from paddle.tensor.logic import bitwise_and
    from paddle.tensor.math import cumsum, lgamma
    from paddle.tensor.ops import sqrt

    found = bitwise_and, cumsum, lgamma, sqrt
    assert found == (paddle.bitwise_and, paddle.cumsum, paddle.lgamma, paddle.sqrt)


@pytest.mark.parametrize(
    ("error", "name", "call"),
    [
        (ValueError, "divide", lambda x: x.divide(x, rounding_mode="up")),
        (ValueError, "divide", lambda x: x.cast("int32").divide(0, rounding_mode="trunc")),
        (ValueError, "polygamma", lambda x: x.polygamma(-1)),
        (TypeError, "polygamma", lambda x: x.polygamma(1.0)),
        (ValueError, "multigammaln", lambda x: x.multigammaln(0)),
        (ValueError, "gammainc", lambda x: x.gammainc(-x)),
        (ValueError, "logit", lambda x: x.logit(0.7)),
        (ValueError, "increment", lambda x: x.increment()),
        (ValueError, "broadcast_shapes", lambda x: paddle.broadcast_shapes([2], [-1], [3])),
        (TypeError, "positive", lambda x: paddle.positive(x > 0)),
        (TypeError, "gcd", lambda x: x.gcd(x)),
        (TypeError, "round", lambda x: x.round(0.5)),
    ],
)
def test_errors_name_the_function(error, name, call):
    with pytest.raises(error, match=name):
        call(paddle.ones([2]))
