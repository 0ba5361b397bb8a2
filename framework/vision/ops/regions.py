"""Pooling over boxes (x1, y1, x2, y2), of which `boxes_num` gives each image's share in turn."""

from paddle import Tensor, nn, ops
from paddle.devices import dtypes
from paddle.devices.errors import failed_check
from paddle.nn.functional.windows import per_axis
from paddle.ops.core.sizes import may_match
from paddle.tensor.arguments import Ints, flat, with_size
from paddle.tensor.conventions import public


def owners(boxes: Tensor, counts: Tensor) -> Tensor:
    """The image that each box belongs to."""
    if counts.dtype.kind not in "iu" or boxes.ndim != 2:
        raise failed_check(
            f"got boxes of shape {boxes.shape} and {counts.dtype.label} counts of them, expected "
            "[R, 4] and integers"
        )
    counts = ops.convert(flat(counts), dtypes.int64)
    total = ops.sum(counts)
    message = "got counts that add up to {}, expected the number of boxes, and none negative"
    is_valid = (total == boxes.dims[0]) & (ops.sum(counts < 0) == 0)
    counts = ops.validated(counts, is_valid, total, op="boxes_num", message=message)
    return ops.searchsorted(ops.cumsum(counts), ops.iota(boxes.dims[:1]), right=True)


def _regions(x: Tensor, boxes: Tensor, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    if x.ndim != 4 or not may_match(counts.dims, x.dims[:1]):
        raise failed_check(
            f"got shapes {x.shape} and {counts.shape}, expected NCHW images and a count of boxes "
            "for each"
        )
    return x, boxes, owners(boxes, with_size(counts, 0, x.dims[0]))


@public
def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """The mean of interpolated points in each bin of each box."""
    return ops.roi_align(
        *_regions(x, boxes, boxes_num),
        size=per_axis(output_size, 2, "output_size"),
        scale=spatial_scale,
        ratio=sampling_ratio,
        aligned=bool(aligned),
    )


@public
def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Ints,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """The largest value in each bin of each box."""
    size = per_axis(output_size, 2, "output_size")
    return ops.roi_pool(*_regions(x, boxes, boxes_num), size=size, scale=spatial_scale)


@public
def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Ints,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """The mean in each bin of each box, where every bin reads channels of its own."""
    size = per_axis(output_size, 2, "output_size")
    return ops.psroi_pool(*_regions(x, boxes, boxes_num), size=size, scale=spatial_scale)


class _RegionLayer(nn.Layer):
    def __init__(self, output_size: Ints, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size, self._spatial_scale = output_size, spatial_scale

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class RoIAlign(_RegionLayer):
    """`roi_align` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, -1, aligned)


class RoIPool(_RegionLayer):
    """`roi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


class PSRoIPool(_RegionLayer):
    """`psroi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return psroi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)
