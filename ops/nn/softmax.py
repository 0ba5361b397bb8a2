"""Softmax and its logarithm."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.axes import as_axes
from ..core.samples import Sample
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.reduction import peak, sum
from ..math.transcendental import exp, log


def _normalize_axis(x: Spec, *, axis: Any) -> dict[str, Any]:
    return {"axis": as_axes(axis, x.ndim)}


def softmax_reference(x: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.exp(x) / np.exp(x).sum(axis if x.ndim else None, keepdims=True)


_SOFTMAX = {
    "dtypes": dtypes.FLOAT,
    "widens": True,
    "amp": "black",
    "normalize": _normalize_axis,
    "samples": [
        Sample((3, 19)),
        Sample((2, 3, 4), axis=1),
        Sample(()),
        Sample((0, 3)),
        Sample((3, 0)),
    ],
}


@composite(
    gradient=lambda g, out, x, *, axis: out * (g - sum(g * out, axis, True)),
    reference=softmax_reference,
    **_SOFTMAX,
)
def softmax(x: Operand, *, axis: Any = -1) -> Operand:
    powers = exp(x - peak(x, axis))
    return powers * (1 / sum(powers, axis, True))


@composite(
    gradient=lambda g, out, x, *, axis: g - exp(out) * sum(g, axis, True),
    reference=lambda x, axis=-1: np.log(softmax_reference(x, axis)),
    **_SOFTMAX,
)
def log_softmax(x: Operand, *, axis: Any = -1) -> Operand:
    shifted = x - peak(x, axis)
    return shifted - log(sum(exp(shifted), axis, True))
