"""Making boxes, and coding them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import Tensor, ops
from paddle.devices.errors import failed_check
from paddle.ops.core.sizes import may_match
from paddle.tensor.arguments import ints, of_dtype
from paddle.tensor.conventions import public

Floats = float | Sequence[float]


def _floats(values: Floats | None) -> list[float]:
    return [] if values is None else np.ravel(values).astype(float).tolist()


def _prior_sizes(
    smallest: list[float], largest: list[float], ratios: list[float], largest_second: bool
) -> list[tuple[float, float]]:
    if largest and (len(largest) != len(smallest) or np.less_equal(largest, smallest).any()):
        raise failed_check(f"got max_sizes {largest}, expected one above each of {smallest}")
    if min([*smallest, *ratios]) <= 0:
        raise failed_check(f"got sizes {smallest} and ratios {ratios}, expected all positive")
    sizes = []
    for n, side in enumerate(smallest):
        shapes = [(side * math.sqrt(ratio), side / math.sqrt(ratio)) for ratio in ratios]
        if largest:
            square = math.sqrt(side * largest[n])
            shapes.insert(1 if largest_second else len(shapes), (square, square))
        sizes += shapes
    return sizes


@public
def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Floats,
    max_sizes: Floats | None = None,
    aspect_ratios: Floats = [1.0],  # noqa: B006
    variance: Floats = [0.1, 0.1, 0.2, 0.2],  # noqa: B006
    flip: bool = False,
    clip: bool = False,
    steps: Floats = [0.0, 0.0],  # noqa: B006
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """SSD's default boxes [H, W, P, 4], as shares of the image, and their variances."""
    steps, variance, ratios = _floats(steps), _floats(variance), [1.0]
    if (input.ndim, image.ndim, len(steps), len(variance)) != (4, 4, 2, 4):
        raise failed_check(
            f"got shapes {input.shape} and {image.shape}, steps {steps} and variance {variance}, "
            "expected two NCHW tensors, two steps and four variances"
        )
    for ratio in _floats(aspect_ratios):
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip and ratio else [ratio]
    sizes = _prior_sizes(
        _floats(min_sizes), _floats(max_sizes), ratios, min_max_aspect_ratios_order
    )
    shape, lows, highs = (*input.dims[2:], len(sizes)), [], []
    for n, halves in enumerate(np.reshape(sizes, (-1, 2)).T / 2):
        cells, pixels = input.dims[3 - n], ops.convert(image.dims[3 - n], input.dtype)
        step = steps[n] if all(steps) else pixels / cells
        centre = (ops.convert(ops.iota((cells, *(1,) * (n + 1))), input.dtype) + offset) * step
        lows.append((centre - of_dtype(input, halves)) / pixels)
        highs.append((centre + of_dtype(input, halves)) / pixels)
    boxes = ops.stack(*(ops.broadcast_to(edge, shape) for edge in lows + highs), axis=3)
    variances = ops.copy(ops.broadcast_to(of_dtype(input, np.array(variance)), boxes.dims))
    return boxes.clip(0, 1) if clip else boxes, variances


@public
def box_coder(
    prior_box: Tensor,
    prior_box_var: Any,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Encode boxes [N, 4] against priors [M, 4], or decode codes that share them along `axis`."""
    ranks = {"encode_center_size": 2, "decode_center_size": 3}
    if code_type not in ranks or axis not in (0, 1):
        raise failed_check(
            f"got code_type {code_type!r} and axis {axis}, expected {list(ranks)}, and 0 or 1"
        )
    variance = [1.0] * 4 if prior_box_var is None else prior_box_var
    variance = of_dtype(
        target_box, np.array(variance) if isinstance(variance, Sequence) else variance
    )
    priors, is_encoding = prior_box.dims, ranks[code_type] == 2
    if not (
        target_box.ndim == ranks[code_type]
        and may_match(target_box.dims[-1:] + priors[1:], (4, 4))
        and (is_encoding or may_match((target_box.dims[1 - axis], 4), priors))
        and (may_match(variance.dims, (4,)) or may_match(variance.dims, priors))
    ):
        raise failed_check(
            f"got priors {prior_box.shape}, variances {variance.shape} and targets "
            f"{target_box.shape}, expected [M, 4], [M, 4] or [4], and [N, 4] to encode or, to "
            "decode, [N, M, 4] with axis 0 or [M, N, 4] with axis 1"
        )
    offset = int(not box_normalized)
    if is_encoding:
        return ops.encode_boxes(prior_box, target_box[:, None], offset=offset) / variance
    if axis:
        prior_box, variance = prior_box[:, None], variance[..., None, :]
    return ops.decode_boxes(prior_box, target_box * variance, offset=offset)


@public
def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """A YOLOv3 head's boxes [N, M, 4] and class scores. Those of low confidence are zero."""
    return ops.yolo_box(
        x,
        img_size,
        anchors=_floats(anchors),
        classes=class_num,
        threshold=conf_thresh,
        stride=downsample_ratio,
        clip=clip_bbox,
        spread=scale_x_y,
        iou_factor=iou_aware_factor if iou_aware else None,
    )


@public
def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """Each image's YOLOv3 loss. A true box is a centre and a size from 0 to 1, or all zeros."""
    return ops.yolo_loss(
        *(x, gt_box, gt_label, gt_score),
        anchors=_floats(anchors),
        mask=ints(anchor_mask),
        classes=class_num,
        threshold=ignore_thresh,
        stride=downsample_ratio,
        smoothing=1 / max(class_num, 40) if use_label_smooth else 0.0,
        spread=scale_x_y,
    )
