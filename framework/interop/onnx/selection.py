"""Picking among boxes, regions and labels, as detectors and decoders do."""

from typing import Any

from paddle.devices.dtypes import float32, int64
from paddle.engine import Call
from paddle.interop.lowering.exporter import Unsupported

from .builder import Builder, Wire
from .table import translates


@translates("nms")
def _nms(g: Builder, call: Call, boxes: Wire, groups: Wire, **attrs: Any) -> Wire:
    """Each group is a class, in which its boxes have falling scores and the others have none."""
    if attrs["offset"] or (attrs["eta"] < 1 and attrs["threshold"] > 0.5):
        raise Unsupported("ONNX's suppression has no pixel offset and no adaptive threshold")
    count, groups = g.size(call.specs[0].shape[0]), g.cast(groups, int64)  # type: ignore[union-attr]
    boxes = g.cast(boxes, float32)
    boxes = g("Max", boxes, g("Gather", boxes, [0, 1, 0, 1], axis=1))  # an inverted box is empty
    last = g("ReduceMax", g("Concat", groups, [0], axis=0), keepdims=0)
    is_member = g("Equal", g("Unsqueeze", g("Range", 0, last + 1, 1), [1]), groups)
    scores = g("Where", is_member, g.cast(g("Range", count, 0, -1), float32), 0)
    limits = (
        g.sizes([count if attrs["limit"] < 0 else attrs["limit"]]),
        g.constant([attrs["threshold"]], float32),
        g.constant([0.5], float32),
    )
    batch = [g("Unsqueeze", x, [0]) for x in (boxes, scores)]
    (chosen,) = g.several("NonMaxSuppression", [*batch, *limits], [int64])
    kept = g("Gather", chosen, g.size(2), axis=1)
    marks = g("ScatterElements", g.full(0, [count], int64), kept, kept * 0 + 1)
    return g("Squeeze", g("NonZero", marks), [0])


@translates("roi_align")
def _roi_align(g: Builder, call: Call, *operands: Wire, size: Any, **attrs: Any) -> Wire:
    x, boxes, image = operands
    return g(
        "RoiAlign",
        *(x, boxes, g.cast(image, int64)),
        coordinate_transformation_mode="half_pixel" if attrs["aligned"] else "output_half_pixel",
        output_height=size[0],
        output_width=size[1],
        sampling_ratio=max(attrs["ratio"], 0),
        spatial_scale=float(attrs["scale"]),
    )
