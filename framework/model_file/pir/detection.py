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


def _best_of_each(at: Any, scores: Any, width: Any, limit: int) -> Any:
    """Flat positions by group of `width`, and then by falling score, with `limit` for a group."""
    at = at[ops.argsort(scores[at], descending=True)]
    at = at[ops.argsort(at // width)]
    return at if limit < 0 else at[_rank_among_equals(at // width) < limit]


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
    """Rows of label, score and box, by image and label; their positions; and each image's count."""
    if rois_num is not None or scores.ndim != 3:
        raise NotImplementedError("it is supported for scores [N, C, M], without rois_num")
    batch, classes, count = scores.dims
    is_candidate = (scores > score_threshold) & (ops.iota((classes, 1)) != background_label)
    boxes, scores = boxes.detach().flatten(0, 1), scores.detach().flatten()

    def box_of(at: Any) -> Any:
        return at // (classes * count) * count + at % count

    at = _best_of_each(paddle.nonzero(is_candidate.flatten())[:, 0], scores, count, nms_top_k)
    options = {"threshold": nms_threshold, "offset": int(not normalized), "eta": nms_eta}
    at = at[ops.nms(boxes[box_of(at)], at // count, **options)]
    at = _best_of_each(at, scores, classes * count, keep_top_k)
    at = at[ops.argsort(at // count)]
    labels = ops.convert(at // count % classes, scores.dtype)
    rows = paddle.concat([labels[:, None], scores[at, None], boxes[box_of(at)]], 1)
    counts = (at // (classes * count) == ops.iota((batch, 1))).sum(1, dtypes.int32)
    return rows, box_of(at)[:, None], counts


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
