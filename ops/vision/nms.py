"""Choosing among boxes that overlap. How many are kept depends on the data, so the host decides."""

from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import on_host
from ..core.samples import Input, Sample
from ..core.sizes import Size, may_match
from ..core.spec import Spec
from ..core.table import primitive
from ..shape.indexing import INDEX

_BLOCK = 64


def _overlaps(a: np.ndarray, b: np.ndarray, offset: int = 0) -> np.ndarray:
    """Each of `a`'s intersection over union with each of `b`. An offset of 1 counts end pixels."""
    a, b, sides = np.ascontiguousarray(a.T)[:, :, None], np.ascontiguousarray(b.T), []
    for low, high in (0, 2), (1, 3):
        side = np.minimum(a[high], b[high])
        side -= np.maximum(a[low], b[low])
        if offset:
            side += side >= 0
        side *= side > 0
        sides.append(side)
    common = np.multiply(sides[0], sides[1], out=sides[0])
    first, second = ((x[2] - x[0] + offset) * (x[3] - x[1] + offset) for x in (a, b))
    union = np.add(first, second, out=sides[1])
    union -= common
    with np.errstate(invalid="ignore"):  # empty boxes give 0 / 0, and overlap nothing
        common /= union
    return np.fmax(common, np.zeros_like(second), out=common)


def _greedy(boxes: np.ndarray, threshold: float, limit: int, offset: int, eta: float) -> np.ndarray:
    kept, count = np.empty(len(boxes), np.intp), 0
    for start in range(0, len(boxes), _BLOCK):
        block = boxes[start : start + _BLOCK]
        worst = _overlaps(block, boxes[kept[:count]], offset).max(1, initial=0)
        (open_,) = np.nonzero(worst <= threshold)
        block, worst = block[open_], worst[open_]
        for n, overlaps in enumerate(_overlaps(block, block, offset)):
            if count == limit:
                return kept[:count]
            if worst[n] <= worst.dtype.type(threshold):  # NumPy 1 would widen the overlap
                kept[count], count = start + open_[n], count + 1
                np.maximum(worst, overlaps, out=worst)
                threshold *= eta if eta < 1 and threshold > 0.5 else 1
    return kept[:count]


def _iou(a: Any, b: Any, offset: int = 0) -> float:
    """For references."""
    sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    common = np.prod(sides + offset) if min(sides) >= 0 else 0
    union = np.prod(a[2:] - a[:2] + offset) + np.prod(b[2:] - b[:2] + offset) - common
    return common and common / union


def _nms_reference(boxes: Any, groups: Any, threshold: float, limit: int = -1) -> np.ndarray:
    kept: list[int] = []
    for n, box in enumerate(boxes):
        rivals = [boxes[k] for k in kept if groups[k] == groups[n]]
        if groups[n] >= 0 and len(rivals) != limit:
            kept += [n] * all(_iou(box, rival) <= threshold for rival in rivals)
    return np.array(kept)


def _nms_rule(boxes: Spec, groups: Spec, **_: Any) -> Spec:
    if groups.ndim != 1 or not may_match(boxes.shape, (groups.shape[0], 4)):
        raise invalid_argument(
            f"got shapes {list(boxes.shape)} and {list(groups.shape)}, expected [N, 4] and [N]"
        )
    return Spec((Size.unknown("kept"),), dtypes.int64)


@primitive(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"groups": INDEX},
    rule=_nms_rule,
    samples=[
        Sample((count, 4), Input((count,), -1, 1, "int64"), threshold=0.01, limit=limit)
        for count, limit in ((140, -1), (9, 2), (0, -1))
    ],
    reference=_nms_reference,
)
def nms(
    xp: Any,
    boxes: Array,
    groups: Array,
    *,
    threshold: float,
    limit: int = -1,
    offset: int = 0,
    eta: float = 1.0,
) -> Array:
    """The positions of the boxes that no earlier kept box of their group overlaps too much.

    A group keeps at most `limit`, and a negative group none. Each box that is kept multiplies a
    threshold above 0.5 by `eta`.
    """

    def survivors(boxes: np.ndarray, groups: np.ndarray) -> np.ndarray:
        is_kept, order = np.zeros(len(boxes), bool), np.argsort(groups, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if members.size and groups[members[0]] >= 0:
                is_kept[members[_greedy(boxes[members], threshold, limit, offset, eta)]] = True
        return np.flatnonzero(is_kept)

    return on_host(xp, survivors, boxes, groups)


def _decay_reference(
    boxes: Any, scores: Any, least: float, limit: int = -1, sigma: Any = None
) -> np.ndarray:
    out = np.full(scores.shape, -np.inf)
    for n, c in np.ndindex(scores.shape[:2]):
        order = [m for m in np.argsort(-scores[n, c], kind="stable") if scores[n, c, m] > least]
        order = order[:limit] if limit >= 0 else order
        rows = [[_iou(boxes[n, a], boxes[n, b]) for b in order[:i]] for i, a in enumerate(order)]
        for m, row in zip(order, rows, strict=True):
            pairs = [(iou, max([0, *rows[j]])) for j, iou in enumerate(row)]
            decays = [
                np.exp((b * b - a * a) * sigma) if sigma else (1 - a) / (1 - b) for a, b in pairs
            ]
            out[n, c, m] = scores[n, c, m] * min([1, *decays])
    return out


def _decay_rule(boxes: Spec, scores: Spec, **_: Any) -> Spec:
    if scores.ndim != 3 or not may_match(boxes.shape, (*scores.shape[::2], 4)):
        raise invalid_argument(
            f"got shapes {list(boxes.shape)} and {list(scores.shape)}, expected [N, M, 4] and "
            "[N, C, M]"
        )
    return scores


@primitive(
    dtypes=dtypes.FLOAT,
    rule=_decay_rule,
    gradient=False,
    samples=[
        Sample((2, 30, 4), (2, 2, 30), least=-1.0),
        Sample((1, 30, 4), (1, 1, 30), least=0.0, limit=9, sigma=2.0),
        Sample((1, 0, 4), (1, 2, 0), least=0.0),
    ],
    reference=_decay_reference,
)
def decayed_scores(
    xp: Any,
    boxes: Array,
    scores: Array,
    *,
    least: float,
    limit: int = -1,
    sigma: float | None = None,
    offset: int = 0,
) -> Array:
    """Matrix NMS (Wang et al., 2020) of each class's `limit` best scores above `least`.

    The others become -inf. The decay is Gaussian if there is a `sigma`, and otherwise linear.
    """

    def decayed(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        out = np.full_like(scores, -np.inf)
        for n, c in np.argwhere((scores > least).any(2)):
            best = np.flatnonzero(scores[n, c] > least)
            best = best[np.argsort(-scores[n, c, best], kind="stable")][
                : None if limit < 0 else limit
            ]
            ious = np.triu(_overlaps(boxes[n, best], boxes[n, best], offset), 1)
            suffered = ious.max(0, initial=0)[:, None]
            with np.errstate(all="ignore"):  # a duplicate, which is 0 / 0, decays no other box
                linear = sigma is None
                decay = (
                    (1 - ious) / (1 - suffered)
                    if linear
                    else np.exp((suffered**2 - ious**2) * sigma)
                )
            out[n, c, best] = scores[n, c, best] * np.fmin.reduce(decay, 0, initial=1)
        return out

    return on_host(xp, decayed, boxes, scores)
