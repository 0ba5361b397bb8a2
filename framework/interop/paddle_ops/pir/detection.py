"""The ops of detection models."""

import importlib
from typing import Any

import paddle
from paddle import ops
from paddle.devices import dtypes

from .table import define


def _vision() -> Any:
    return importlib.import_module("paddle.vision.ops")


def _rank_among_equals(groups: Any) -> Any:
    """For sorted integers, how many equal ones come before each."""
    return ops.iota(groups.dims) - ops.searchsorted(groups, groups)


def _best_of_each(chosen: Any, scores: Any, groups: Any, limit: int) -> Any:
    """Order positions by group and then by falling score, and keep `limit` for each group."""
    chosen = chosen[ops.argsort(scores[chosen], descending=True)]
    chosen = chosen[ops.argsort(groups[chosen])]
    return chosen if limit < 0 else chosen[_rank_among_equals(groups[chosen]) < limit]


def _multiclass_nms(
    boxes: Any,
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
    boxes, scores = boxes.detach().flatten(0, 1)[positions], scores.detach().flatten()[at]
    groups = images * classes + labels
    kept = _best_of_each(ops.iota(at.dims), scores, groups, nms_top_k)
    options = {"threshold": nms_threshold, "offset": int(not normalized), "eta": nms_eta}
    kept = kept[ops.nms(boxes[kept], groups[kept], **options)]
    kept = _best_of_each(kept, scores, images, keep_top_k)
    kept = paddle.sort(kept) if is_by_region else kept
    kept = kept[ops.argsort(groups[kept])]
    columns = ops.convert(labels, scores.dtype)[:, None], scores[:, None], boxes
    counts = (images[kept] == ops.iota((batch, 1))).sum(1, dtypes.int32)
    return paddle.concat(columns, 1)[kept], positions[kept, None], counts


def _matrix_nms(
    boxes: Any,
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
    rows, counts, index = _vision().matrix_nms(boxes, scores, *limits, *options, return_index=True)
    return rows, index, counts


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
    return _vision().yolo_box(*given, scale_x_y, iou_aware, iou_aware_factor)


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
    options = flip, clip, [step_w, step_h], offset, min_max_aspect_ratios_order
    return _vision().prior_box(x, image, *sizes, *options)


def _deformable_convolution(
    x: Any,
    offset: Any,
    weight: Any,
    mask: Any,
    strides: Any,
    paddings: Any,
    dilations: Any,
    deformable_groups: int,
    groups: int,
) -> Any:
    options = strides, paddings, dilations, deformable_groups, groups
    return _vision().deform_conv2d(x, offset, weight, None, *options, mask)


def _roi_align(
    x: Any,
    boxes: Any,
    counts: Any,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Any:
    size = pooled_height, pooled_width
    return _vision().roi_align(x, boxes, counts, size, spatial_scale, sampling_ratio, aligned)


def _generate_proposals(
    scores: Any,
    deltas: Any,
    img_size: Any,
    anchors: Any,
    variances: Any,
    pre_nms_top_n: int,
    post_nms_top_n: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool,
) -> Any:
    given = scores, deltas, img_size, anchors, variances, pre_nms_top_n, post_nms_top_n
    return _vision().generate_proposals(*given, nms_thresh, min_size, eta, pixel_offset, True)


def _distribute(
    rois: Any,
    counts: Any,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> tuple[Any, ...]:
    options = min_level, max_level, refer_level, refer_scale, pixel_offset
    levels, restore, counts = _vision().distribute_fpn_proposals(rois, *options, counts)
    return levels, counts or [None] * len(levels), restore


define(
    {
        "nms": lambda boxes, threshold: _vision().nms(boxes, threshold),
        "multiclass_nms3": _multiclass_nms,
        "matrix_nms": _matrix_nms,
        "yolo_box": _yolo_box,
        "prior_box": _prior_box,
        "box_coder": lambda priors, spread, boxes, code_type, box_normalized, axis, variance: (
            _vision().box_coder(
                priors, list(variance) or spread, boxes, code_type, box_normalized, axis
            )
        ),
        "deformable_conv": _deformable_convolution,
        "roi_align": _roi_align,
        "roi_pool": lambda x, boxes, counts, pooled_height, pooled_width, spatial_scale: (
            _vision().roi_pool(x, boxes, counts, (pooled_height, pooled_width), spatial_scale)
        ),
        "generate_proposals": _generate_proposals,
        "distribute_fpn_proposals": _distribute,
    }
)
