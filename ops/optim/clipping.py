"""Limits on gradients. Each op takes all of a model's gradients, so that a step makes one call."""

import functools
import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.samples import Sample
from ..core.table import Operand, composite
from ..math.arithmetic import add, clip, maximum, minimum, power, sqrt, square
from ..math.conversion import convert
from ..math.reduction import max, min, sum
from ..shape.creation import full

_SHAPES = (3, 19), (), (0, 2)


@composite(
    dtypes=dtypes.FLOAT,
    gradient=False,
    samples=[Sample(*_SHAPES[:2], p=p) for p in (2, 1, math.inf)],
    reference=lambda *xs, p: np.linalg.norm(np.concatenate([x.ravel() for x in xs]), p),
)
def global_norm(*xs: Operand, p: float = 2) -> Operand:
    """The norm of all elements together. It is float32 for half types. 0 counts nonzero tensors."""
    sizes = [abs(convert(x, x.dtype.widened)) for x in xs if 0 not in x.dims]
    if not sizes:
        return full(0, (), xs[0].dtype.widened)
    if math.isinf(p):
        combine, reduce = (maximum, max) if p > 0 else (minimum, min)
        return functools.reduce(combine, map(reduce, sizes))
    if p == 0:
        return functools.reduce(add, (convert(max(x) != 0, x.dtype) for x in sizes))
    total = functools.reduce(add, (sum(square(x) if p == 2 else power(x, p)) for x in sizes))
    return sqrt(total) if p == 2 else power(total, 1 / p)


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample((), *_SHAPES)],
    reference=lambda factor, *xs: tuple(factor * x for x in xs),
)
def scale_each(factor: Operand, *xs: Operand) -> tuple[Operand, ...]:
    return tuple(convert(convert(x, x.dtype.widened) * factor, x.dtype) for x in xs)


def _norm_reference(limit: float, *xs: np.ndarray, jointly: bool) -> Any:
    norms = np.array([np.linalg.norm(x.ravel()) for x in xs])
    norms = np.full(len(xs), np.linalg.norm(norms)) if jointly else norms
    return tuple(x * limit / np.maximum(norm, limit) for x, norm in zip(xs, norms, strict=True))


@composite(
    dtypes=dtypes.FLOAT,
    gradient=False,
    samples=[Sample(2.5, *_SHAPES, jointly=jointly) for jointly in (True, False)],
    reference=_norm_reference,
)
def clip_by_norm(limit: Operand, *xs: Operand, jointly: bool) -> tuple[Operand, ...]:
    """Scale tensors down to an L2 norm of at most `limit`: each alone, or all by one factor."""
    groups = [xs] if jointly else [(x,) for x in xs]
    return tuple(
        x for group in groups for x in scale_each(minimum(limit / global_norm(*group), 1), *group)
    )


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample(-1.0, 0.5, *_SHAPES)],
    reference=lambda low, high, *xs: tuple(np.clip(x, low, high) for x in xs),
)
def clip_each(low: Operand, high: Operand, *xs: Operand) -> tuple[Operand, ...]:
    return tuple(clip(x, low, high) for x in xs)


@composite(
    dtypes=dtypes.FLOAT,
    samples=[Sample((3, 19)), Sample(()), Sample((0, 2))],
    reference=lambda x: np.vdot(x, x),
)
def squared_l2_norm(x: Operand) -> Operand:
    """For clipping gradients. It is float32 for half types, in which it would overflow."""
    x = convert(x, x.dtype.widened)
    return sum(x * x)
