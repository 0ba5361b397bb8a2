"""The ops of detection models."""

import math
from typing import Any

import paddle
from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import may_equal
from paddle.vision import ops as vision

from .creation import constant
from .table import Function, define, runs


def _rank_among_equals(groups: Any) -> Any:
    """For sorted integers, how many equal ones come before each."""
    return ops.iota(groups.dims) - ops.searchsorted(groups, groups)


def _best_of_each(chosen: Any, scores: Any, groups: Any, limit: int) -> Any:
    """Order positions by group and then by falling score, and keep `limit` for each group."""
    chosen = chosen[ops.argsort(scores[chosen], descending=True)]
    chosen = chosen[ops.argsort(groups[chosen])]
    return chosen if limit < 0 else chosen[_rank_among_equals(groups[chosen]) < limit]


@runs("multiclass_nms3")
def _multiclass_nms(
    bboxes: Any,
    scores: Any,
    rois_num: Any,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float,
    normalized: bool,
    nms_eta: float,
    background_label: int,
) -> tuple[Any, ...]:
    """Rows of label, score and box, by image and label; their positions; and each image's count.

    Scores are [images, classes, boxes], or [regions, classes] with a box for each score.
    """
    is_by_region, classes = scores.ndim == 2, scores.dims[1]
    if is_by_region and rois_num is None:
        raise NotImplementedError("scores [M, C] are supported only with rois_num")
    every = ops.iota((classes,) if is_by_region else (classes, 1))
    at = paddle.nonzero(((scores > score_threshold) & (every != background_label)).flatten())[:, 0]
    if is_by_region:
        ends = paddle.cumsum(rois_num, dtype=at.dtype)
        batch, images = ends.dims[0], paddle.searchsorted(ends, at // classes, right=True)
        labels, positions = at % classes, at
    else:
        batch, count = scores.dims[0], scores.dims[2]
        images, labels = at // (classes * count), at // count % classes
        positions = images * count + at % count
    boxes, scores = bboxes.detach().flatten(0, 1)[positions], scores.detach().flatten()[at]
    groups = images * classes + labels
    kept = _best_of_each(ops.iota(at.dims), scores, groups, nms_top_k)
    options = {"threshold": nms_threshold, "offset": int(not normalized), "eta": nms_eta}
    kept = kept[ops.nms(boxes[kept], groups[kept], **options)]
    kept = _best_of_each(kept, scores, images, keep_top_k)
    kept = paddle.sort(kept) if is_by_region else kept
    kept = kept[ops.argsort(groups[kept])]
    columns = ops.convert(labels, scores.dtype)[:, None], scores[:, None], boxes
    counts = (images[kept] == ops.iota((batch, 1))).sum(1, dtypes.int32)
    return paddle.concat(columns, 1)[kept], positions[kept, None].astype("int32"), counts


@runs("matrix_nms")
def _matrix_nms(
    bboxes: Any,
    scores: Any,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
) -> tuple[Any, ...]:
    limits = score_threshold, post_threshold, nms_top_k, keep_top_k
    options = use_gaussian, gaussian_sigma, background_label, normalized
    rows, counts, index = vision.matrix_nms(bboxes, scores, *limits, *options, return_index=True)
    return rows, index, counts


@runs("yolo_box")
def _yolo_box(
    x: Any,
    img_size: Any,
    anchors: Any,
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool,
    scale_x_y: float,
    iou_aware: bool,
    iou_aware_factor: float,
) -> Any:
    given = x, img_size, list(anchors), class_num, conf_thresh, downsample_ratio, clip_bbox, None
    return tuple(vision.yolo_box(*given, scale_x_y, iou_aware, iou_aware_factor))


@runs("prior_box")
def _prior_box(
    x: Any,
    image: Any,
    min_sizes: Any,
    max_sizes: Any,
    aspect_ratios: Any,
    variances: Any,
    flip: bool,
    clip: bool,
    step_w: float,
    step_h: float,
    offset: float,
    min_max_aspect_ratios_order: bool,
) -> Any:
    sizes = min_sizes, max_sizes or None, aspect_ratios, variances
    options: Any = flip, clip, [step_w, step_h], offset, min_max_aspect_ratios_order
    return tuple(vision.prior_box(x, image, *sizes, *options))


@runs("deformable_conv")
def _deformable_convolution(
    x: Any,
    offset: Any,
    filter: Any,
    mask: Any,
    strides: Any,
    paddings: Any,
    dilations: Any,
    deformable_groups: int,
    groups: int,
) -> Any:
    options = strides, paddings, dilations, deformable_groups, groups
    return vision.deform_conv2d(x, offset, filter, None, *options, mask)


@runs("generate_proposals")
def _generate_proposals(im_shape: Any, **rest: Any) -> tuple[Any, ...]:
    return tuple(vision.generate_proposals(img_size=im_shape, **rest, return_rois_num=True))


@runs("distribute_fpn_proposals")
def _distribute(**arguments: Any) -> tuple[Any, ...]:
    levels, restore, counts = vision.distribute_fpn_proposals(**arguments)
    return levels, counts or [None] * len(levels), restore


@runs("box_coder")
def _box_coder(prior_box_var: Any, variance: Any, **rest: Any) -> Any:
    spread = list(variance) or None if prior_box_var is None else prior_box_var
    return vision.box_coder(prior_box_var=spread, **rest)


@runs("collect_fpn_proposals")
def _collect(
    multi_level_rois: Any, multi_level_scores: Any, multi_level_rois_num: Any, post_nms_topn: int
) -> tuple[Any, Any]:
    """Return the best regions of all levels and images, by image, and each image's count."""
    numbers = ops.iota(multi_level_rois_num[0].dims)
    images = paddle.concat([numbers.repeat_interleave(n) for n in multi_level_rois_num])
    scores = paddle.concat(multi_level_scores).flatten()
    kept = ops.argsort(scores, descending=True)[:post_nms_topn]
    kept = kept[ops.argsort(images[kept])]
    counts = (images[kept] == numbers[:, None]).sum(1, dtypes.int32)
    return paddle.concat(multi_level_rois)[kept], counts


@runs("anchor_generator")
def _anchors(
    x: Any, anchor_sizes: Any, aspect_ratios: Any, variances: Any, stride: Any, offset: float
) -> tuple[Any, Any]:
    """Return boxes of each ratio and size around each cell, as [height, width, anchors, 4]."""
    (across, down), reaches = stride, []
    for ratio in aspect_ratios:
        width = math.floor(math.sqrt(across * down / ratio) + 0.5)
        height = math.floor(width * ratio + 0.5)
        for size in anchor_sizes:
            right, below = (size / across * width - 1) / 2, (size / down * height - 1) / 2
            reaches.append([-right, -below, right, below])
    rows, columns = paddle.meshgrid(*(paddle.arange(n, dtype=x.dtype) for n in x.dims[2:]))
    centre = [columns * across + offset * (across - 1), rows * down + offset * (down - 1)]
    anchors = paddle.stack(centre * 2, -1)[:, :, None] + constant(reaches, (-1, 4), x.dtype)
    return anchors, paddle.zeros_like(anchors) + constant(variances, 4, x.dtype)


def _region_pool(function: Function) -> Function:
    def pool(
        x: Any, boxes: Any, boxes_num: Any, pooled_height: int, pooled_width: int, **options: Any
    ) -> Any:
        """With no counts, the boxes are those of a single image."""
        counts = paddle.full([1], boxes.dims[0], "int32") if boxes_num is None else boxes_num
        if boxes_num is None and not may_equal(x.dims[0], 1):
            raise invalid_argument(f"got {x.dims[0]} images, expected boxes_num with more than one")
        return function(x, boxes, counts, (pooled_height, pooled_width), **options)

    return pool


define(
    {
        **{x: _region_pool(getattr(vision, x)) for x in ("roi_align", "roi_pool", "psroi_pool")},
        "yolo_loss": vision.yolo_loss,
    }
)
