"""Ops on the parts of a float: its sign, exponent, digits and neighbours."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_type
from ..core.promotion import Promotion, common_dtype
from ..core.samples import Input, Sample, at_each, binary, unary
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from .arithmetic import abs, round, sign, trunc
from .conversion import convert
from .logic import isinf, isnan, where


@primitive(
    elementwise=True,
    dtypes=dtypes.BOOL + dtypes.REAL,
    gradient=lambda g, out, x, y: (g * sign(x) * sign(out), None),
    samples=binary(),
    reference=at_each(math.copysign),
)
def copysign(xp: Any, x: Array, y: Array) -> Array:
    if x.dtype.kind == "f":
        return xp.copysign(x, y)
    return xp.where((x < 0) ^ (y < 0), -x if x.dtype.kind == "i" else x, x)


@primitive(
    elementwise=True,
    promotion=Promotion.COMPARE,
    dtypes=dtypes.BOOL + dtypes.REAL,
    samples=unary(),
    reference=np.signbit,
)
def signbit(xp: Any, x: Array) -> Array:
    return (x.view(f"i{x.dtype.itemsize}") if x.dtype.kind == "f" else x) < 0


@composite(dtypes=dtypes.REAL, samples=unary(-9, 9), reference=lambda x: np.modf(x)[0])
def frac(x: Operand) -> Operand:
    return x - trunc(x)


@primitive(
    elementwise=True,
    promotion=Promotion.FLOAT,
    dtypes=dtypes.REAL,
    gradient=lambda g, out, x, y: (ldexp(g, y), g * out * math.log(2)),
    samples=binary(),
    reference=lambda x, y: x * 2.0**y,
)
def ldexp(xp: Any, x: Array, y: Array) -> Array:
    """By three powers of 2, which span all floats. The furthest from 1 go last, to round once."""
    info = np.finfo(x.dtype)
    most = -info.minexp
    y = xp.clip(y, -3 * most, 3 * most)
    whole = xp.trunc(y)
    one, two = (xp.clip(whole, -n * most, n * most) for n in (1, 2))
    for part in whole - two, two - one, one:
        exponent = (part + (info.maxexp - 1)).astype(f"i{x.dtype.itemsize}")
        x = x * (exponent << info.nmant).view(x.dtype)
    return x * xp.exp((y - whole) * math.log(2))


@primitive(
    dtypes=dtypes.FLOAT,
    rule=lambda x: (x, x),
    gradient=lambda g, out, x: ldexp(g[0], -out[1]),
    samples=unary(-9, 9),
    reference=np.frexp,
)
def frexp(xp: Any, x: Array) -> tuple[Array, Array]:
    mantissa, exponent = xp.frexp(x)
    return mantissa, exponent.astype(x.dtype)


@primitive(
    elementwise=True,
    dtypes=dtypes.FLOAT,
    normalize=lambda x, y, *, dtype: {"dtype": common_dtype([x, y])},
    gradient=lambda g, out, x, y, *, dtype: (g, None),
    samples=binary()[:4],
    reference=np.nextafter,
)
def nextafter(xp: Any, x: Array, y: Array, *, dtype: Any = None) -> Array:
    """By arithmetic, since half types arrive widened. `dtype` is that of the result."""
    info, integer = dtype.finfo, np.dtype(f"i{x.dtype.itemsize}")
    inward = ((y > x) & (x < 0)) | ((y < x) & (x > 0))
    bits = xp.abs(x).view(integer) - inward.astype(integer)
    power = (bits & -(1 << np.finfo(x.dtype).nmant)).view(x.dtype)  # of 2, below the step
    step = xp.maximum(power * float(info.eps), float(info.smallest_subnormal))
    size = xp.where(inward, xp.minimum(xp.abs(x) - step, float(info.max)), xp.abs(x) + step)
    moved = xp.copysign(size, xp.where(x == 0, y, x))
    return xp.where((x == y) | xp.isnan(y), y, moved)


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample(shape, 0, 1, -1) for shape in ((3, 19), (), (2, 0))],
    reference=lambda x, nan, high, low: np.nan_to_num(x, nan=nan, posinf=high, neginf=low),
)
def nan_to_num(x: Operand, nan: Operand, high: Operand, low: Operand) -> Operand:
    nan, high, low = (convert(value, x.dtype) for value in (nan, high, low))
    return where(isnan(x), nan, where(isinf(x), where(x > 0, high, low), x))


def _check_decimals(x: Spec, *, decimals: Any) -> None:
    if type(decimals) is not int:
        raise invalid_type(f"got decimals {decimals!r}, expected an integer")


def _round_integers(x: Operand, zeros: int) -> Operand:
    """The size of any integer fits in uint64, where nothing is lost."""
    if zeros > 19:
        return x * 0
    size = convert(abs(x if x.dtype.kind == "u" else convert(x, dtypes.int64)), dtypes.uint64)
    half = 10**zeros // 2
    halves = size // half
    is_up = ((halves & 1) == 1) & ((size != halves * half) | ((halves & 2) == 2))
    rounded = convert((halves // 2 + convert(is_up, dtypes.uint64)) * half * 2, x.dtype)
    return where(x < 0, -rounded, rounded)


@composite(
    dtypes=dtypes.REAL,
    normalize=_check_decimals,
    gradient=lambda g, out, x, *, decimals: None,
    samples=[
        Sample(Input((3, 19), -99, 99), decimals=-1),
        Sample((), decimals=1),
        Sample((2, 0), decimals=2),
    ],
    reference=at_each(lambda x, decimals: x.__round__(decimals)),
)
def round_decimals(x: Operand, *, decimals: int) -> Operand:
    if not x.dtype.is_inexact:
        return _round_integers(x, -decimals) if decimals < 0 else round(x)
    wide = convert(x, dtypes.float64)
    if decimals < -308:
        return convert(where(isinf(wide), wide, wide * 0), x.dtype)
    # A power of ten that float64 cannot hold is applied in two parts.
    unit, rest = 10.0 ** min(max(decimals, -decimals), 308), 10.0 ** min(max(decimals - 308, 0), 99)
    scaled = wide * unit * rest if decimals > 0 else wide / unit
    rounded = round(scaled) / unit / rest if decimals > 0 else round(scaled) * unit
    return convert(where(abs(scaled) < 2.0**52, rounded, wide), x.dtype)
