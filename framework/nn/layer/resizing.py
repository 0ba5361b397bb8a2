"""Layers that resize."""

from paddle.engine import Tensor
from paddle.tensor.arguments import Ints

from .. import functional as F
from ..functional.resizing import Scales
from .layers import Layer


class Upsample(Layer):
    """`functional.interpolate`."""

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: Scales | None = None,
        mode: str = "nearest",
        align_corners: bool = False,
        align_mode: int = 0,
        data_format: str | None = None,
        recompute_scale_factor: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor, self.mode = size, scale_factor, mode.lower()
        self.align_corners, self.align_mode, self.name = align_corners, align_mode, name
        self.data_format, self.recompute_scale_factor = data_format, recompute_scale_factor

    def forward(self, x: Tensor) -> Tensor:
        how = self.mode, self.align_corners, self.align_mode, self.data_format
        return F.interpolate(x, self.size, self.scale_factor, *how, self.recompute_scale_factor)

    def extra_repr(self) -> str:
        target = f"scale_factor={self.scale_factor}" if self.size is None else f"size={self.size}"
        return (
            f"{target}, mode={self.mode}, align_corners={self.align_corners}, "
            f"align_mode={self.align_mode}, data_format={self.data_format}"
        )


class UpsamplingNearest2D(Upsample):
    """Resizes images by repeating or skipping pixels."""

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, "nearest", data_format=data_format, name=name)


class UpsamplingBilinear2D(Upsample):
    """Resizes images bilinearly, with their corner pixels aligned."""

    def __init__(
        self,
        size: Ints | None = None,
        scale_factor: Scales | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, "bilinear", True, data_format=data_format, name=name)


UpsamplingNearest2d = UpsamplingNearest2D
UpsamplingBilinear2d = UpsamplingBilinear2D
