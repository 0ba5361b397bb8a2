"""Ops that build complex numbers and take them apart."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices import Array, dtypes, numpy_versions
from ..core.promotion import Promotion, complex_of
from ..core.samples import at_each, binary, unary
from ..core.sizes import broadcast_shapes
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from .arithmetic import abs, sign
from .conversion import convert, imag, real
from .logic import isnan, where
from .transcendental import atan2, cos, sin


@primitive(
    elementwise=True,
    promotion=Promotion.FLOAT,
    dtypes=dtypes.REAL,
    rule=lambda x, y: Spec(broadcast_shapes(x.shape, y.shape), complex_of(x.dtype)),
    gradient=lambda g, out, x, y: (real(g), -imag(g)),
    samples=binary()[1:5],
    reference=lambda x, y: x + 1j * y,
)
def complex(xp: Any, x: Array, y: Array) -> Array:
    result = xp.empty(np.broadcast_shapes(x.shape, y.shape), f"c{2 * x.dtype.itemsize}")
    result.real, result.imag = x, y
    return result


def on_parts(function: Callable[[Operand], Operand], x: Operand) -> Operand:
    """A function of real numbers, applied to both parts of complex ones."""
    return complex(function(real(x)), function(imag(x))) if x.dtype.kind == "c" else function(x)


@composite(dtypes=dtypes.FLOAT, widens=True, samples=binary()[1:4], reference=at_each(cmath.rect))
def polar(size: Operand, angle: Operand) -> Operand:
    return complex(size * cos(angle), size * sin(angle))


@composite(dtypes=dtypes.ALL, samples=unary(), reference=at_each(cmath.phase))
def angle(x: Operand) -> Operand:
    if x.dtype.kind == "c":
        return atan2(imag(x), real(x))
    x = x * 1.0  # integers become floats
    return where(isnan(x), x, convert(x < 0, x.dtype) * math.pi)


@composite(dtypes=dtypes.NUMBER, samples=unary(), reference=numpy_versions.sign)
def sgn(x: Operand) -> Operand:
    if x.dtype.kind != "c":
        return sign(x)
    size = where(x == 0, math.inf, abs(x))  # which makes the gradient 0 there too
    return on_parts(lambda part: part / size, x)
