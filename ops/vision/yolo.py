"""The boxes and the loss of YOLOv3 (Redmon and Farhadi, 2018)."""

import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Input, Sample
from ..core.sizes import may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.arithmetic import floor, maximum, minimum, power
from ..math.conversion import convert, detach
from ..math.logic import where
from ..math.reduction import argmax, sum
from ..math.transcendental import exp, log, log1p, sigmoid
from ..shape.creation import full, iota
from ..shape.indexing import INDEX, checked, gather, positions, scatter
from ..shape.movement import concat, reshape, stack, transpose

Numbers = tuple[Any, ...]


def _check_head(x: Spec, anchors: Numbers, used: int, fields: int) -> None:
    if len(anchors) % 2 or not used:
        raise invalid_argument(f"got anchors {list(anchors)}, expected some widths and heights")
    if x.ndim != 4 or not may_match(x.shape[1:2], (used * fields,)):
        raise invalid_argument(
            f"got shape {list(x.shape)}, expected [N, {used * fields}, H, W]: {fields} channels "
            f"for each of {used} anchors"
        )


def _table(x: Operand, values: Any, dtype: Any = None) -> Operand:
    return convert(x._tensor(np.array(values)), dtype or x.dtype)


def _predicted(x: Operand, anchors: Numbers, stride: int, spread: float) -> list[Operand]:
    """Centres and sizes, as shares of the image, from [N, A, fields, H, W]."""
    centres, sizes = [], []
    for n, cells in enumerate((x.dims[4], x.dims[3])):
        within = sigmoid(x[:, :, n]) * spread - (spread - 1) / 2
        centres.append((iota((cells, *(1,) * n)) + within) / cells)
        sizes.append(
            exp(x[:, :, n + 2]) * _table(x, anchors[n::2])[:, None, None] / (cells * stride)
        )
    return centres + sizes


def _box_of(cell: Any, a: int, i: int, j: int, anchors: Any, stride: int, grid: Any) -> Any:
    """For references: a centre and a size."""
    size = np.exp(cell[2:4]) * anchors[2 * a : 2 * a + 2] / stride
    return (1 / (1 + np.exp(-cell[:2])) + (j, i)) / grid, size / grid


def _check_box(
    x: Spec, sizes: Spec, *, anchors: Numbers, classes: int, iou_factor: Any, **_: Any
) -> None:
    _check_head(x, anchors, len(anchors) // 2, classes + 5 + (iou_factor is not None))
    if not may_match(sizes.shape, (x.shape[0], 2)):
        raise invalid_argument(f"got img_size of shape {list(sizes.shape)}, expected [N, 2]")


def _box_reference(
    x: Any, sizes: Any, anchors: Any, classes: int, threshold: float, stride: int
) -> Any:
    x = x.reshape(len(x), len(anchors) // 2, classes + 5, *x.shape[2:]).transpose(0, 1, 3, 4, 2)
    out = np.zeros((*x.shape[:4], 4 + classes))
    for n, a, i, j in np.ndindex(x.shape[:4]):
        chances, limits = 1 / (1 + np.exp(-x[n, a, i, j, 4:])), sizes[n, ::-1]
        centre, size = _box_of(x[n, a, i, j], a, i, j, anchors, stride, x.shape[3:1:-1])
        low, high = (centre - size / 2) * limits, (centre + size / 2) * limits
        if chances[0] >= threshold:
            out[n, a, i, j] = *low.clip(0), *high.clip(None, limits - 1), *chances[0] * chances[1:]
    out = out.reshape(len(x), math.prod(x.shape[1:4]), 4 + classes)
    return out[..., :4], out[..., 4:]


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"sizes": dtypes.REAL},
    widens=True,
    normalize=_check_box,
    samples=[
        Sample(
            *((batch, 14, 2, 3), Input((batch, 2), 5, 9, "int32")),
            **{"anchors": (3, 4, 6, 2), "classes": 2, "threshold": 0.3, "stride": 4},
        )
        for batch in (2, 0)
    ],
    reference=_box_reference,
)
def yolo_box(
    x: Operand,
    sizes: Operand,
    *,
    anchors: Numbers,
    classes: int,
    threshold: float,
    stride: int,
    clip: bool = True,
    spread: float = 1.0,
    iou_factor: float | None = None,
) -> tuple[Operand, Operand]:
    (batch, _, height, width), count = x.dims, len(anchors) // 2
    head = x if iou_factor is None else x[:, count:]
    head = reshape(head, (batch, count, classes + 5, height, width))
    confidence = sigmoid(head[:, :, 4])
    if iou_factor is not None:
        confidence = power(confidence, 1 - iou_factor) * power(sigmoid(x[:, :count]), iou_factor)
    box, lows, highs = _predicted(head, anchors, stride, spread), [], []
    for n in 0, 1:
        limit = convert(sizes[:, 1 - n, None, None, None], x.dtype)
        low, high = (box[n] - box[n + 2] / 2) * limit, (box[n] + box[n + 2] / 2) * limit
        lows.append(maximum(low, 0) if clip else low)
        highs.append(minimum(high, limit - 1) if clip else high)
    is_faint, boxes = confidence < threshold, count * height * width
    corners = stack(*(where(is_faint, 0, edge) for edge in lows + highs), axis=4)
    scores = where(is_faint, 0, confidence)[:, :, None] * sigmoid(head[:, :, 5:])
    scores = transpose(scores, (0, 1, 3, 4, 2))
    return reshape(corners, (batch, boxes, 4)), reshape(scores, (batch, boxes, classes))


def _check_loss(
    x: Spec,
    boxes: Spec,
    labels: Spec,
    scores: Spec | None,
    *,
    anchors: Numbers,
    mask: Numbers,
    classes: int,
    **_: Any,
) -> None:
    _check_head(x, anchors, len(mask), classes + 5)
    if not all(0 <= n < len(anchors) // 2 for n in mask):
        raise invalid_argument(f"got anchor_mask {list(mask)} for {len(anchors) // 2} anchors")
    shape = (x.shape[0], *labels.shape[1:2])
    given = [boxes.shape, labels.shape, (labels if scores is None else scores).shape]
    if labels.ndim != 2 or not all(map(may_match, given, [(*shape, 4), shape, shape])):
        raise invalid_argument(
            f"got boxes, labels and scores of shapes {[list(each) for each in given]}, expected "
            "[N, B, 4], [N, B] and [N, B]"
        )


def _surprise(logit: Operand, target: Operand) -> Operand:
    """The cross entropy of a sigmoid."""
    size = where(logit < 0, -logit, logit)
    return where(logit < 0, 0, logit) - logit * target + log1p(exp(-size))


def _iou(a: list[Operand], b: list[Operand]) -> Operand:
    common = 1
    for n in 0, 1:
        reach = (a[n + 2] + b[n + 2]) / 2 - abs(a[n] - b[n])
        common = common * maximum(minimum(reach, minimum(a[n + 2], b[n + 2])), 0)
    return common / (a[2] * a[3] + b[2] * b[3] - common)


def _loss_reference(
    x: Any, boxes: Any, labels: Any, anchors: Any, mask: Any, classes: int, **attrs: Any
) -> np.ndarray:
    def iou(centre: Any, size: Any, box: Any) -> float:
        high = np.minimum(centre + size / 2, box[:2] + box[2:] / 2)
        common = (high - np.maximum(centre - size / 2, box[:2] - box[2:] / 2)).clip(0).prod()
        return common / (size.prod() + box[2:].prod() - common)

    def surprise(logits: Any, targets: Any) -> float:
        return np.sum(np.logaddexp(0, logits) - logits * targets)

    x = x.reshape(len(x), len(mask), classes + 5, *x.shape[2:]).transpose(0, 1, 3, 4, 2)
    out, grid, stride = np.zeros(len(x)), np.array(x.shape[3:1:-1]), attrs["stride"]
    priors = np.reshape(anchors, (-1, 2)) / (grid * stride)
    for n, a, i, j in np.ndindex(x.shape[:4]):
        cell, is_object = x[n, a, i, j], False
        truths = [pair for pair in zip(boxes[n], labels[n], strict=True) if pair[0][2:].all()]
        for box, label in truths:
            best = np.argmax([iou(box[:2], prior, box) for prior in priors])
            if best == mask[a] and (box[:2] * grid // 1 == (j, i)).all():
                misfit = np.abs(cell[2:4] - np.log(box[2:] / priors[best])).sum()
                out[n] += (surprise(cell[:2], box[:2] * grid % 1) + misfit) * (2 - box[2:].prod())
                out[n] += surprise(cell[5:], np.eye(classes)[label])
                is_object = True
        centre, size = _box_of(cell, mask[a], i, j, anchors, stride, grid)
        if is_object or all(iou(centre, size, box) <= attrs["threshold"] for box, _ in truths):
            out[n] += surprise(cell[4], is_object)
    return out


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"boxes": dtypes.FLOAT, "labels": INDEX, "scores": dtypes.FLOAT},
    widens=True,
    normalize=_check_loss,
    samples=[
        Sample(
            (1, 14, 2, 3),
            np.array([[[0.3, 0.6, 0.3, 0.5], [0.8, 0.2, 0.6, 0.2], [0, 0, 0, 0]]])[:, :count],
            positions((1, count), 2, 0),
            **{"anchors": (3, 4, 1, 1, 6, 2), "mask": (2, 0), "classes": 2},
            **{"threshold": 0.1, "stride": 4},
        )
        for count in (3, 0)
    ],
    reference=_loss_reference,
)
def yolo_loss(
    x: Operand,
    boxes: Operand,
    labels: Operand,
    scores: Operand = None,
    *,
    anchors: Numbers,
    mask: Numbers,
    classes: int,
    threshold: float,
    stride: int,
    smoothing: float = 0.0,
    spread: float = 1.0,
) -> Operand:
    (batch, _, height, width), count = x.dims, len(mask)
    x, boxes = (
        reshape(x, (batch, count, classes + 5, height, width)),
        convert(detach(boxes), x.dtype),
    )
    is_real = (boxes[..., 2] >= 1e-6) & (boxes[..., 3] >= 1e-6)  # the rest is padding
    truth = [where(is_real, boxes[..., n], 0.5) for n in range(4)]
    weight = 1 if scores is None else convert(detach(scores), x.dtype)

    # A true box belongs to the cell of its centre, and to the anchor that is most like it.
    priors = [
        _table(x, anchors[n::2]) / (cells * stride) for n, cells in enumerate((width, height))
    ]
    best = argmax(_iou([0, 0, truth[2][..., None], truth[3][..., None]], [0, 0, *priors]), axis=2)
    slots = [mask.index(n) if n in mask else count for n in range(len(anchors) // 2)]
    slot = where(is_real, gather(_table(x, slots, dtypes.int64), best), count)
    scaled = [truth[0] * width, truth[1] * height]
    column, row = (
        convert(maximum(minimum(floor(at), cells - 1), 0), dtypes.int64)
        for at, cells in zip(scaled, (width, height), strict=True)
    )
    sample, anchor = iota((batch, 1)), minimum(slot, count - 1)
    cell = gather(
        x,
        *(at[..., None] for at in (sample, anchor)),
        iota((classes + 5,)),
        row[..., None],
        column[..., None],
    )
    misfit = _surprise(cell[..., 0], scaled[0] - column) + _surprise(cell[..., 1], scaled[1] - row)
    for n in 2, 3:
        misfit = misfit + abs(cell[..., n] - log(truth[n] / gather(priors[n - 2], best)))
    labels = checked(where(is_real, labels, 0), size=classes, what="label")
    target = smoothing + convert(labels[..., None] == iota((classes,)), x.dtype) * (
        1 - 2 * smoothing
    )
    each = misfit * (2 - truth[2] * truth[3]) + sum(_surprise(cell[..., 5:], target), axis=2)

    # Every other cell is background, unless its own box is close to a true one.
    used = tuple(side for n in mask for side in anchors[2 * n : 2 * n + 2])
    guess = [part[..., None] for part in _predicted(detach(x), used, stride, spread)]
    overlap = _iou(guess, [part[:, None, None, None] for part in truth])
    is_close = sum((overlap > threshold) & is_real[:, None, None, None], axis=4) > 0
    spare = full(0, (batch, 1, height, width), x.dtype)  # takes the boxes of other layers' anchors
    state = concat(-convert(is_close, x.dtype), spare, axis=1)
    state = scatter(state, weight * convert(is_real, x.dtype), sample, slot, row, column)[:, :count]
    background = where(state > -0.5, _surprise(x[:, :, 4], 0), 0)
    objectness = where(state > 1e-5, _surprise(x[:, :, 4], 1) * state, background)
    return sum(where(slot < count, each * weight, 0), axis=1) + sum(objectness, axis=(1, 2, 3))
