"""Picking among boxes, regions and labels, as detectors and decoders do."""

import math
from typing import Any

from paddle import ops
from paddle.devices.dtypes import float32, int32, int64
from paddle.engine import Call, Operand
from paddle.ops import Spec
from paddle.ops.core.sizes import Size

from .builder import Builder, Wire, result, translates


def _harmless(g: Builder, boxes: Wire, offset: int) -> Wire:
    """Turn boxes with no area inside out, which keeps Paddle from finding that they overlap."""

    def turned(x: Operand) -> Operand:
        sides = x[..., 2:] - x[..., :2]
        is_empty = ops.any(sides < 0 if offset else sides <= 0, x.ndim - 1, True)
        return ops.where(is_empty, ops.where(ops.iota((4,)) < 2, math.inf, -math.inf), x)

    return g.record(turned, boxes)


def _by_group(boxes: Operand, groups: Operand) -> tuple[Operand, ...]:
    """Return the order that sorts boxes by group, those boxes, their scores and each group's count.

    The scores fall, and are 0 in a negative group. One more box is added, so that there is one.
    """
    groups = ops.concat(groups, ops.full(-1, (1,), int64))
    boxes = ops.concat(boxes, ops.full(0, (1, 4), float32))
    order, count = ops.argsort(groups), groups.dims[0]
    groups = ops.gather(groups, order)
    scores = ops.where(groups < 0, 0, ops.cast(count - ops.iota((count,)), float32))
    counts = ops.unique(groups, consecutive=True, details=True)[3]
    return order, ops.gather(boxes, order)[:, None], scores[:, None], ops.cast(counts, int32)


@translates("nms")
def _nms(g: Builder, call: Call, boxes: Wire, groups: Wire, **attrs: Any) -> Wire:
    """Each group is an image of Paddle's op, with one class."""
    g.note_inexact()
    boxes = _harmless(g, g.cast(boxes, float32), attrs["offset"])
    order, *operands = g.record(_by_group, boxes, g.cast(groups, int64))
    count = result(call).shape[0]
    types = Spec((count, 6), float32), Spec((count, 1), int32), operands[2].spec
    limits = 0.5, -1, attrs["limit"], attrs["threshold"], not attrs["offset"], attrs["eta"], -1
    _, kept, _ = g.several("multiclass_nms3", types, *operands, *limits)
    kept = g("reshape", Spec([count], int32), kept, [-1])
    g.note_shape(kept, (count,))
    return g.record(lambda order, kept: ops.sort(ops.gather(order, kept)), order, kept)


def _by_image(boxes: Operand, image: Operand, images: Any) -> tuple[Operand, ...]:
    """Return boxes in the order of their images, each image's count, and the way back."""
    order = ops.argsort(image)
    counts = ops.sum(ops.cast(image == ops.iota((images, 1)), int64), 1)
    return ops.gather(boxes, order), ops.cast(counts, int32), ops.argsort(order)


@translates("roi_align roi_pool")
def _regions(
    g: Builder,
    call: Call,
    x: Wire,
    boxes: Wire,
    image: Wire,
    *,
    size: Any,
    scale: float,
    **how: Any,
) -> Wire:
    g.note_inexact()
    boxes, counts, back = g.record(lambda y, n: _by_image(y, n, x.shape[0]), boxes, image)
    types = [spec := result(call, x), spec.like(dtype=int64)][: 1 if how else 2]
    options = (how["ratio"], how["aligned"]) if how else ()
    y, *_ = g.several(call.op.name, types, x, boxes, counts, *size, scale, *options)
    return g.record(ops.gather, y, back)


@translates("gather_tree")
def _gather_tree(g: Builder, call: Call, ids: Wire, parents: Wire) -> Wire:
    return g("gather_tree", ids.spec, ids, g.cast(parents, ids.dtype))


def _decayed(scores: Operand, rows: Operand, index: Operand) -> Operand:
    """Put the scores of Paddle's rows back in their places."""
    index, count = ops.cast(index[:, 0], int64), scores.dims[2]
    places = index // count, ops.cast(rows[:, 0], int64), index % count
    return ops.scatter(ops.full(-math.inf, scores.dims, scores.dtype), rows[:, 1], *places)


@translates("decayed_scores")
def _matrix_nms(
    g: Builder, call: Call, boxes: Wire, scores: Wire, *, sigma: Any, **how: Any
) -> Wire:
    g.note_inexact()
    boxes, count = _harmless(g, boxes, how["offset"]), Size.unknown("kept")
    types = scores.like((count, 6)), Spec((count, 1), int32), Spec(scores.shape[:1], int32)
    limits = how["least"], how["limit"], -1, -math.inf
    options = sigma is not None, sigma or 0.0, -1, not how["offset"]
    rows, index, _ = g.several("matrix_nms", types, boxes, scores, *limits, *options)
    g.note_shape(rows, (count,))
    return g.record(_decayed, scores, rows, index)
