"""Norms of vectors and matrices, and distances."""

import math
from typing import Any

import numpy as np

from ...devices import dtypes, numpy_versions
from ...devices.errors import invalid_argument
from ..core.axes import as_axes, as_axis, reduced_shape
from ..core.promotion import promote_types, real_of
from ..core.samples import Sample
from ..core.sizes import broadcast_shapes, is_known, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.arithmetic import abs, sqrt
from ..math.conversion import convert, detach
from ..math.logic import isfinite, isinf, where
from ..math.measures import normalize_norm, vector_norm
from ..math.reduction import Axes, count, max, min, sum
from ..shape.movement import reshape, swap_last_axes, transpose
from .matmul import matmul
from .matrices import matrices, squares
from .solvers import inverse
from .spectra import svdvals

_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)
_FEW_POINTS = 25  # up to which the first mode takes no matrix product


def _norm_rule(x: Spec, *, p: Any, axis: Any, keepdim: bool) -> Spec:
    return Spec(reduced_shape(x.shape, axis, keepdim), real_of(x.dtype))


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=normalize_norm,
    rule=_norm_rule,
    amp="black",
    samples=[
        Sample((2, 3, 4), axis=(0, 2), keepdim=True),
        Sample((3, 4), p=-3, axis=1),
        Sample((), p=1),
        Sample((0, 3), axis=0),
    ],
    reference=numpy_versions.vector_norm,
)
def scaled_norm(x: Operand, *, p: float = 2, axis: Axes = None, keepdim: bool = False) -> Operand:
    """`vector_norm`, whose powers cannot overflow or underflow unless the result does."""
    size = abs(x) if x.dtype.kind == "c" else x
    if count(x, axis) == 0:
        return sum(size, axis, keepdim) + (0 if p >= 0 else math.inf)
    if p in (0, 1) or math.isinf(p):
        return vector_norm(size, p, axis, keepdim)
    if p == 2 and size.dtype is dtypes.float32:  # in one pass
        return convert(vector_norm(convert(size, dtypes.float64), p, axis, keepdim), size.dtype)
    scale = (max if p > 0 else min)(abs(detach(size)), axis, True)
    scale = where(isfinite(scale) & (scale > 0), scale, 1)
    norms = vector_norm(size / scale, p, axis, True) * scale
    return reshape(norms, reduced_shape(x.dims, axis, keepdim))


def _normalize_matrix(x: Spec, *, p: Any, axis: Any, keepdim: Any) -> dict[str, Any]:
    matrices(x)
    if p not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise invalid_argument(
            f"got p {p!r} for a matrix, expected 'fro', 'nuc', 1, -1, 2, -2, inf or -inf"
        )
    if len(as_axes(axis, x.ndim)) != 2:
        raise invalid_argument(f"got axis {axis}, expected two axes")
    return {"axis": tuple(as_axis(n, x.ndim) for n in axis), "keepdim": bool(keepdim)}


def _extreme(sizes: Operand, p: float) -> Operand:
    return ((max if p > 0 else min) if sizes.dims[-1] else sum)(sizes, -1)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=_normalize_matrix,
    rule=_norm_rule,
    amp="black",
    samples=[
        Sample((2, 3, 4), p=1, axis=(2, 0), keepdim=True),
        *(Sample((2, 3), p=p) for p in ("nuc", -2, -math.inf)),
    ],
    reference=lambda x, p, axis=(-2, -1), keepdim=False: np.linalg.norm(x, p, axis, keepdim),
)
def matrix_norm(x: Operand, *, p: Any = "fro", axis: Any = (-2, -1), keepdim: bool = False) -> Any:
    if p == "fro":
        return scaled_norm(x, 2, axis, keepdim)
    last = transpose(x, (*(n for n in range(x.ndim) if n not in axis), *axis))
    sizes = svdvals(last) if p in ("nuc", 2, -2) else sum(abs(last), -2 if p in (1, -1) else -1)
    norms = sum(sizes, -1) if p == "nuc" else _extreme(sizes, p)
    return reshape(norms, reduced_shape(x.dims, axis, keepdim))


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=matrices,
    rule=lambda x, *, p: Spec(x.shape[:-2], real_of(x.dtype)),
    samples=[Sample((2, 4, 2)), Sample((2, 2), p=-2), Sample((2, 2, 2), p="fro")],
    reference=lambda x, p=2: np.linalg.cond(x, p).real,
)
def condition_number(x: Operand, *, p: Any = 2) -> Operand:
    """Infinite for a singular matrix, except that p=-2 gives the reciprocal."""
    if p in (2, -2):
        values = svdvals(x)
        if not values.dims[-1]:
            return sum(values, -1)
        large, small = values[..., 0], values[..., -1]
        return where(large == 0, math.inf, large / small) if p == 2 else small / large
    squares(x._spec)
    inverted = inverse(x, strict=False)
    singular = sum(isinf(inverted), (-2, -1)) > 0
    inverted = where(singular[..., None, None], 0, inverted)
    return where(singular, math.inf, matrix_norm(x, p) * matrix_norm(inverted, p))


def _cdist_rule(x: Spec, y: Spec, *, p: Any, mode: str) -> Spec:
    if x.ndim < 2 or y.ndim < 2 or not may_equal(x.shape[-1], y.shape[-1]):
        raise invalid_argument(
            f"got shapes {list(x.shape)} and {list(y.shape)}, expected [..., P, M] and [..., R, M]"
        )
    if not p >= 0 or mode not in _MODES:
        raise invalid_argument(
            f"got p {p} and compute_mode {mode!r}, expected p >= 0 and one of {_MODES}"
        )
    batch = broadcast_shapes(x.shape[:-2], y.shape[:-2])
    return Spec((*batch, x.shape[-2], y.shape[-2]), promote_types(x.dtype, y.dtype))


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    rule=_cdist_rule,
    samples=[
        Sample((2, 3, 4), (5, 4), p=3),
        Sample((3, 2), (2, 4, 2), mode=_MODES[1]),
        Sample((2, 0), (3, 0)),
    ],
    reference=lambda x, y, p=2, mode=None: np.linalg.norm(
        x[..., None, :] - y[..., None, :, :], p, axis=-1
    ),
)
def cdist(x: Operand, y: Operand, *, p: float = 2, mode: str = _MODES[0]) -> Operand:
    result = _cdist_rule(x._spec, y._spec, p=p, mode=mode)
    is_large = any(not is_known(size) or size > _FEW_POINTS for size in result.shape[-2:])
    if p != 2 or mode == _MODES[2] or (mode == _MODES[0] and not is_large):
        return scaled_norm(x[..., None, :] - y[..., None, :, :], p, -1)
    # The three terms cancel for near points, which would leave no digits in single precision.
    x, y = convert(x, dtypes.float64), swap_last_axes(convert(y, dtypes.float64))
    squared = sum(x * x, -1, True) + sum(y * y, -2, True) + matmul(x * -2, y)
    return convert(where(squared <= 0, 0, sqrt(where(squared <= 0, 1, squared))), result.dtype)
