"""Lengths and distances of vectors, and the losses that shape an embedding with them."""

import itertools
import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ...devices.numpy_versions import vecdot
from ..control.guards import require_axes, require_shape
from ..core.samples import Input, Sample
from ..core.table import Operand, composite
from ..linalg.matmul import matmul
from ..linalg.norms import cdist
from ..math.arithmetic import floor, minimum, sqrt, square
from ..math.conversion import convert
from ..math.logic import where
from ..math.measures import vector_norm
from ..math.reduction import mean, sum
from ..nn.activation import relu
from ..nn.softmax import softmax_reference
from ..shape.creation import iota
from ..shape.indexing import gather
from ..shape.movement import reshape
from .basic import cross_entropy, loss, reduce_loss

_DISTANCE: dict[str, Any] = {"dtypes": dtypes.FLOAT, "widens": True, "amp": "black"}


def _distance_reference(
    x: Any, y: Any, p: float = 2, epsilon: float = 1e-6, keepdim: bool = False
) -> np.ndarray:
    return np.linalg.norm(x - y + epsilon, p, -1, keepdim)


@composite(
    samples=[
        Sample((3, 19), (3, 19)),
        Sample((4,), (3, 4), p=math.inf, epsilon=0.1, keepdim=True),
        Sample((0, 2), (0, 2), p=1),
    ],
    reference=_distance_reference,
    **_DISTANCE,
)
def pairwise_distance(
    x: Operand, y: Operand, *, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False
) -> Operand:
    return vector_norm(x - y + epsilon, p, -1, keepdim)


@composite(
    samples=[Sample((27, 3)), Sample((3, 4), p=3), Sample((1, 2)), Sample((0, 2))],
    reference=lambda x, p=2: np.array(
        [np.linalg.norm(a - b, p) for a, b in itertools.combinations(x, 2)]
    ),
    **_DISTANCE,
)
def pdist(x: Operand, *, p: float = 2.0) -> Operand:
    """The upper triangle of the distances between rows, row by row."""
    require_axes(x, 2)
    rows = x.dims[0]
    # A product in double precision is exact enough for narrower types alone.
    is_double = x.dtype is dtypes.float64
    distances = cdist(x, x, p, "donot_use_mm_for_euclid_dist") if is_double else cdist(x, x, p)
    count = rows * (rows - 1) // 2
    pair = iota((count,))
    # From the end, the triangle's rows have 1, 2, 3, ... pairs.
    from_end = floor((sqrt(convert(8 * (count - pair) - 7, dtypes.float64)) - 1) / 2)
    row = rows - 2 - convert(from_end, dtypes.int64)
    return gather(reshape(distances, (rows * rows,)), pair + (row + 1) * (row + 2) // 2)


def _hinge_reference(near: Any, far: Any, swapped: Any = np.inf, margin: float = 1) -> np.ndarray:
    return np.maximum(near - np.minimum(far, swapped) + margin, 0)


@loss(
    _hinge_reference,
    Sample((19,), (19,), (19,), margin=0.5, reduction="none"),
    Sample((), ()),
    Sample((0,), (0,), reduction="sum"),
    operand_dtypes={},
)
def triplet_hinge(
    near: Operand,
    far: Operand,
    swapped: Operand = None,
    *,
    margin: float = 1.0,
    reduction: str = "mean",
) -> Operand:
    """By how much the distance `near` fails to be a margin below `far`, and below `swapped`."""
    if margin < 0:
        raise invalid_argument(f"got margin {margin}, expected at least 0")
    far = far if swapped is None else minimum(far, swapped)
    return reduce_loss(relu(near - far + margin), reduction)


def _cosine_reference(x: Any, y: Any, label: Any, margin: float = 0) -> np.ndarray:
    cosine = vecdot(x, y) / np.sqrt(vecdot(x, x) * vecdot(y, y))
    return (label == 1) * (1 - cosine) + (label == -1) * np.maximum(cosine - margin, 0)


@loss(
    _cosine_reference,
    Sample((9, 4), (9, 4), Input((9,), -1, 1, "int64"), margin=-0.3, reduction="none"),
    Sample((4,), (4,), Input((1,), 1, 1, "int64")),
    Sample((0, 2), (0, 2), Input((0,), dtype="int64"), reduction="sum"),
)
def cosine_embedding_loss(
    x: Operand, y: Operand, label: Operand, *, margin: float = 0.0, reduction: str = "mean"
) -> Operand:
    """A vector of zeros has a cosine of 0 with any other."""
    require_axes(x, 1, 2)
    require_shape(y, x.dims, "a second input")
    if label.ndim > 1:
        raise invalid_argument(f"got labels of shape {list(label.dims)}, expected one axis")
    lengths = vector_norm(x, 2, -1) * vector_norm(y, 2, -1)
    cosine = sum(x * y, -1) / where(lengths == 0, 1, lengths)
    losses = where(label == 1, 1 - cosine, where(label == -1, relu(cosine - margin), 0))
    return reduce_loss(losses, reduction)


def _npair_reference(anchor: Any, positive: Any, label: Any, l2_reg: float) -> np.ndarray:
    logs = np.log(softmax_reference(anchor @ positive.T))
    losses = [-row[label == own].mean() for row, own in zip(logs, label, strict=True)]
    return np.mean(losses) + l2_reg * (anchor**2 + positive**2).sum() / len(anchor) / 4


@composite(
    operand_dtypes={"label": dtypes.REAL},
    samples=[Sample((5, 3), (5, 3), Input((5,), 0, 2, "int64"), l2_reg=0.1)],
    reference=_npair_reference,
    **_DISTANCE,
)
def npair_loss(anchor: Operand, positive: Operand, label: Operand, *, l2_reg: float) -> Operand:
    require_axes(anchor, 2)
    require_shape(positive, anchor.dims, "positives")
    count = anchor.dims[0]
    alike = convert(reshape(label, (count, 1)) == reshape(label, (count,)), anchor.dtype)
    similarity = matmul(anchor, positive, transpose_y=True)
    penalty = mean(sum(square(anchor) + square(positive), 1)) * (l2_reg / 4)
    return cross_entropy(similarity, alike / sum(alike, 1, True)) + penalty
