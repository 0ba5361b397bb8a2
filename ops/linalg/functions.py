"""Powers and the exponential of square matrices."""

import math
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ..core.axes import as_integers
from ..core.samples import Input, Sample
from ..core.table import Operand, composite, primitive
from ..math.arithmetic import abs
from ..math.conversion import copy, detach
from ..math.logic import where
from ..math.reduction import sum
from ..shape.movement import concat, zeros_of
from .lapack import blas_threads, flattened
from .matmul import matmul
from .matrices import adjoint, squares, with_adjoints
from .solvers import SQUARES, identity_like, inverse


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    normalize=squares,
    samples=[
        *(Sample(Input((2, 3, 3), -1, 1), n=n) for n in (5, 0)),
        Sample(Input((2, 2), dtype="float64"), n=-2),
    ],
    reference=np.linalg.matrix_power,
)
def matrix_power(x: Operand, *, n: int) -> Operand:
    as_integers(n)
    if not n:
        return where(False, x, identity_like(x))  # which keeps a gradient, of zeros
    power = base = inverse(x) if n < 0 else x
    for bit in f"{max(n, -n):b}"[1:]:
        power = matmul(power, power)
        power = matmul(power, base) if bit == "1" else power
    return copy(x) if n == 1 else power


@with_adjoints
def _exp_gradient(g: Operand, out: Operand, x: Operand) -> Operand:
    """The exponential of [[A, G], [0, A]] has the derivative along G in its corner."""
    x, size = adjoint(x), x.dims[-1]
    scale = sum(abs(detach(g)), (-2, -1), True)  # a large G would cost squarings and accuracy
    scale = where(scale == 0, 1, scale)
    block = concat(concat(x, g / scale, axis=-1), concat(zeros_of(x), x, axis=-1), axis=-2)
    return matrix_exp(block)[..., :size, size:] * scale


def _taylor(xp: Any, x: Array) -> Array:
    """The series for norms up to 1, to the dtype's precision, four terms at a time."""
    terms = 12 if x.real.dtype == np.float32 else 20
    square = x @ x
    powers, fourth = (xp.eye(x.shape[-1], dtype=x.dtype), x, square, square @ x), square @ square
    total = None
    for first in range(terms - 4, -1, -4):
        total = xp.zeros_like(x) if total is None else total @ fourth
        for n, power in enumerate(powers):
            total += power * (1 / math.factorial(first + n))
    return total


def _exp_reference(x: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eig(x)
    return (vectors * np.exp(values)[..., None, :]) @ np.linalg.inv(vectors)


@primitive(
    dtypes=dtypes.INEXACT,
    normalize=squares,
    gradient=_exp_gradient,
    samples=SQUARES,
    reference=_exp_reference,
)
def matrix_exp(xp: Any, x: Array) -> Array:
    """Each matrix is halved until it is small, and its series is squared as many times."""
    if not x.size:
        return x.copy()
    flat = flattened(x)
    norms = xp.abs(flat).sum(1, dtype=xp.float64).max(1)
    halvings = xp.ceil(xp.log2(xp.where(xp.isfinite(norms) & (norms > 1), norms, 1)))[:, None, None]
    with blas_threads(x):
        power = _taylor(xp, flat * xp.exp2(-halvings).astype(x.real.dtype))
        for done in range(int(halvings.max())):
            power = xp.where(halvings > done, power @ power, power)
    return power.reshape(x.shape)
