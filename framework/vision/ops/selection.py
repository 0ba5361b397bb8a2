"""Choosing among boxes (x1, y1, x2, y2)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle import Tensor, ops
from paddle.devices import dtypes
from paddle.devices.errors import failed_check
from paddle.ops.core.sizes import may_match
from paddle.tensor.arguments import flat, single
from paddle.tensor.conventions import public

from .regions import owners

_MOST_GROWTH = math.log(1000 / 16)


def _where(condition: Tensor) -> Tensor:
    """The flat positions at which it holds."""
    return paddle.nonzero(flat(condition))[:, 0]


def _best(scores: Tensor, limit: int) -> Tensor:
    """The positions of the highest scores along the last axis, or of all if `limit` is negative."""
    return ops.argsort(scores, descending=True)[..., : None if limit < 0 else limit]


def _counts(images: Tensor, batch: Any) -> Tensor:
    ones = ops.full(1, images.dims, dtypes.int32)
    return ops.scatter(ops.full(0, (batch,), dtypes.int32), ones, images, accumulate=True)


@public
def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The positions of the boxes that no better box of their category overlaps, best first."""
    shapes = [x.dims for x in (scores, category_idxs) if x is not None]
    if boxes.ndim != 2 or not all(may_match(shape, boxes.dims[:1]) for shape in shapes):
        raise failed_check(
            f"got shapes {[boxes.shape, *map(list, shapes)]}, expected boxes [N, 4], and scores "
            "and categories [N]"
        )
    groups = ops.full(0, boxes.dims[:1], dtypes.int64)
    if category_idxs is not None:
        groups = paddle.unique(category_idxs, return_inverse=True)[1]
        if categories is not None:
            listed = boxes._tensor(
                np.array(categories) if isinstance(categories, Sequence) else categories
            )
            groups = ops.where(ops.isin(category_idxs, listed), groups, -1)
    limit = -1 if top_k is None else single(top_k)
    order = ops.iota(boxes.dims[:1]) if scores is None else _best(scores, -1)
    kept = ops.nms(boxes.detach()[order], groups[order], threshold=iou_threshold, limit=limit)
    return order[kept if top_k is None else kept[:limit]]


@public
def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Rows of label, decayed score and box; each image's count of them; and their positions."""
    if scores.ndim != 3:
        raise failed_check(f"got scores of shape {scores.shape}, expected [N, C, M]")
    batch, classes, count = scores.dims
    decayed = ops.decayed_scores(
        bboxes,
        ops.where(ops.iota((classes, 1)) == background_label, -math.inf, scores),
        least=score_threshold,
        limit=nms_top_k,
        sigma=gaussian_sigma if use_gaussian else None,
        offset=int(not normalized),
    )
    at = _where(decayed > post_threshold)
    at = at[_best(flat(decayed)[at], -1)]
    at = at[ops.argsort(at // (classes * count))]
    if keep_top_k >= 0:
        images = at // (classes * count)
        at = at[ops.iota(at.dims) - ops.searchsorted(images, images) < keep_top_k]
    images, labels = at // (classes * count), at // count % classes
    index = images * count + at % count
    rows = labels[:, None], flat(decayed)[at, None], bboxes.detach().flatten(0, 1)[index]
    out = paddle.concat([part.astype(bboxes.dtype) for part in rows], 1)
    counts = _counts(images, batch) if return_rois_num else None
    return out, counts, index[:, None].astype("int32") if return_index else None


@public
def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """A region proposal network's boxes [R, 4], their scores [R, 1] and each image's count.

    An image that has no box left gets one of zeros.
    """
    if scores.ndim != 4:
        raise failed_check(f"got scores of shape {scores.shape}, expected [N, A, H, W]")
    (batch, kinds, height, width), offset = scores.dims, int(pixel_offset)
    if not may_match(bbox_deltas.dims + img_size.dims, (batch, 4 * kinds, height, width, batch, 2)):
        raise failed_check(
            f"got shapes {scores.shape}, {bbox_deltas.shape} and {img_size.shape}, expected "
            "[N, A, H, W], [N, 4A, H, W] and [N, 2]"
        )
    count, image = kinds * height * width, ops.iota((batch, 1))
    scores = ops.reshape(scores.detach().transpose([0, 2, 3, 1]), (batch, count))
    deltas = ops.reshape(bbox_deltas.transpose([0, 2, 3, 1]), (batch, count, 4))
    best = _best(scores, int(pre_nms_top_n) or -1)
    anchors, variances = (ops.reshape(x, (count, 4))[best] for x in (anchors, variances))
    codes = deltas[image, best] * variances
    boxes = ops.decode_boxes(anchors, codes, offset=offset, most=_MOST_GROWTH).detach()
    limits = img_size.detach().astype(boxes.dtype)[:, None, [1, 0, 1, 0]] - offset
    boxes = ops.maximum(ops.minimum(boxes, limits), 0)
    is_large = (boxes[..., 2:] - boxes[..., :2] + offset >= max(min_size, 1)).all(-1)

    # After each image's boxes comes one of zeros, which stands in if none of them is large enough.
    is_large = paddle.concat([is_large, ~is_large.any(1, keepdim=True)], 1)
    boxes = paddle.concat([boxes, ops.full(0, (batch, 1, 4), boxes.dtype)], 1).flatten(0, 1)
    scores = flat(paddle.concat([scores[image, best], ops.full(0, (batch, 1), scores.dtype)], 1))
    images = flat(ops.where(is_large, image, -1))
    if nms_thresh > 0:
        limit = int(post_nms_top_n) or -1
        kept = ops.nms(boxes, images, threshold=nms_thresh, limit=limit, offset=offset, eta=eta)
    else:
        kept = _where(is_large)
    return (
        boxes[kept],
        scores[kept, None],
        _counts(images[kept], batch) if return_rois_num else None,
    )


@public
def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    """Each pyramid level's boxes, the positions that undo their joining, and counts by image."""
    if not may_match(fpn_rois.dims[1:], (4,)) or min_level > max_level or refer_scale <= 0:
        raise failed_check(
            f"got shape {fpn_rois.shape}, levels {min_level} to {max_level} and refer_scale "
            f"{refer_scale}, expected [R, 4], levels in order and a positive scale"
        )
    boxes = ops.convert(fpn_rois.detach(), fpn_rois.dtype.widened)
    sides = boxes[:, 2:] - boxes[:, :2]
    area = ops.where((sides >= 0).all(1), (sides + int(pixel_offset)).prod(1), 0)
    level = (ops.log2(area.sqrt() / refer_scale + 1e-6) + refer_level).floor()
    level = level.clip(min_level, max_level)
    members = [_where(level == n) for n in range(min_level, max_level + 1)]
    restore = ops.argsort(ops.argsort(level))[:, None].astype("int32")
    counts = None
    if rois_num is not None:
        images = owners(boxes, rois_num)
        counts = [_counts(images[each], rois_num.dims[0]) for each in members]
    return [fpn_rois[each] for each in members], restore, counts
