"""Covariance and correlation."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..control.guards import unless
from ..core.promotion import real_of
from ..core.samples import Input, Sample
from ..core.sizes import may_equal
from ..core.table import Operand, composite
from ..linalg.matmul import matmul
from ..linalg.matrices import adjoint, real_part
from ..shape.creation import full
from ..shape.strided import diagonal
from .arithmetic import clip, maximum, sqrt
from .conversion import convert, imag, real
from .reduction import sum


def _weights(weights: Operand, name: str, x: Operand) -> Operand:
    if weights.ndim != 1 or not may_equal(weights.dims[0], x.dims[1]):
        raise invalid_argument(
            f"got {name} of shape {list(weights.dims)}, expected one for each of {x.dims[1]} "
            "observations"
        )
    message = f"got negative {name}, expected none below 0"
    return convert(unless(weights, weights < 0, message), real_of(x.dtype))


@composite(
    dtypes=dtypes.INEXACT,
    operand_dtypes={"fweights": dtypes.REAL, "aweights": dtypes.REAL},
    widens=True,
    samples=[
        Sample((3, 5)),
        Sample((2, 4), Input((4,), 1, 3, "int64"), Input((4,), 1, 2, "float64"), ddof=1),
    ],
    reference=lambda x, f=None, a=None, ddof=1: np.cov(x, ddof=ddof, fweights=f, aweights=a),
)
def cov(x: Operand, fweights: Operand = None, aweights: Operand = None, *, ddof: int = 1) -> Any:
    """Each row of `x` is a variable."""
    if fweights is not None and fweights.dtype.is_inexact:
        fweights = unless(fweights, fweights % 1 != 0, "got fractions as fweights, expected counts")
    ones = full(1, x.dims[1:], real_of(x.dtype))
    frequency = ones if fweights is None else _weights(fweights, "fweights", x)
    importance = ones if aweights is None else _weights(aweights, "aweights", x)
    weights = frequency * importance
    total = sum(weights)
    centred = x - sum(x * weights, 1, True) / total
    freedom = maximum(total - ddof * (sum(weights * importance) / total), 0)
    return matmul(centred * weights, adjoint(centred)) / freedom


@composite(dtypes=dtypes.INEXACT, widens=True, samples=[Sample((3, 5))], reference=np.corrcoef)
def corrcoef(x: Operand) -> Operand:
    covariance = cov(x)
    spread = sqrt(real_part(diagonal(covariance)))
    ratio = covariance / spread / spread[:, None]
    if ratio.dtype.kind == "c":
        return clip(real(ratio), -1, 1) + 1j * clip(imag(ratio), -1, 1)
    return clip(ratio, -1, 1)
