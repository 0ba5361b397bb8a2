"""Ops that drop elements at random."""

import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.axes import as_axes
from ..core.samples import Sample
from ..core.sizes import Shape
from ..core.table import Operand, composite
from ..math.arithmetic import rsqrt
from ..math.conversion import convert
from ..math.logic import where
from ..random import generator


def _mask_shape(shape: Shape, axis: Any) -> Shape:
    axes = as_axes(axis, len(shape))
    return tuple(size if n in axes else 1 for n, size in enumerate(shape))


def _dropout_reference(
    x: np.ndarray, key: int, p: float, axis: Any = None, training: bool = True, upscale: bool = True
) -> np.ndarray:
    kept = generator.unit_reference(key, _mask_shape(x.shape, axis)) >= p
    return x * (kept if training else 1 - p) / (1 - p if upscale else 1)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=generator.KEY,
    widens=True,
    samples=[
        Sample((3, 19), 7, 0.25),
        Sample((3, 4, 5), 7, 0.5, axis=(0, 2), upscale=False),
        Sample((), 7, 0.25, training=False, upscale=False),
        Sample((0, 3), 7, 0.5),
    ],
    reference=_dropout_reference,
)
def dropout(
    x: Operand,
    key: Operand,
    p: Operand,
    *,
    axis: Any = None,
    training: bool = True,
    upscale: bool = True,
) -> Operand:
    """Zero elements with probability `p`. The mask varies along `axis` and is shared elsewhere."""
    keep = 1 - convert(p, x.dtype)
    if not training:
        return x if upscale else x * keep
    kept = generator.unit(key, _mask_shape(x.dims, axis)) >= p
    return where(kept, x * where(keep > 0, 1 / keep, 0) if upscale else x, 0)


#: The limit of SELU at minus infinity.
_SATURATION = -1.7580993408473766


def _alpha_reference(x: Any, key: int, p: float, training: bool = True) -> Any:
    kept, low = generator.unit_reference(key, x.shape) >= p, _SATURATION
    mean, square = p * low, 1 - p + p * low**2
    return (np.where(kept, x, low) - mean) / math.sqrt(square - mean**2) if training else x


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes=generator.KEY,
    widens=True,
    samples=[Sample((3, 19), 7, 0.25), Sample((), 7, 0.5, training=False), Sample((0, 3), 7, 0.5)],
    reference=_alpha_reference,
)
def alpha_dropout(
    x: Operand, key: Operand, p: Operand, *, axis: Any = None, training: bool = True
) -> Operand:
    """Saturate elements with probability `p`, and restore zero mean and unit variance."""
    if not training:
        return x
    above = dropout(x - _SATURATION, key, p, axis, upscale=False)
    p = convert(p, x.dtype)
    factor = where(p < 1, rsqrt((1 - p) * (1 + p * _SATURATION**2)), 0)
    return (above + (1 - p) * _SATURATION) * factor
