"""Warping and rearranging images."""

from paddle import ops
from paddle.engine import Tensor
from paddle.tensor.arguments import Ints, ints
from paddle.tensor.conventions import public, public_with

from .data_format import is_channels_last

__all__ = ["affine_grid", "channel_shuffle", "grid_sample", "pixel_shuffle", "pixel_unshuffle"]


@public_with(size="out_shape")
def affine_grid(
    theta: Tensor, out_shape: Ints, align_corners: bool = True, name: str | None = None
) -> Tensor:
    """The grid for `grid_sample` that applies matrices of shape [N, 2, 3] or [N, 3, 4]."""
    return ops.affine_grid(theta, ints(out_shape), bool(align_corners))


@public
def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """Read images or volumes at the points (x, y) or (x, y, z) that end the grid's shape.

    -1 and 1 are the centres of the outermost pixels or, without `align_corners`, their outer edges.
    Beyond them lie "zeros", the "border" or a "reflection".
    """
    return ops.grid_sample(x, grid, mode, padding_mode, bool(align_corners))


@public
def pixel_shuffle(
    x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Spread each run of `upscale_factor` squared channels over a square of pixels."""
    return ops.pixel_shuffle(x, upscale_factor, is_channels_last(data_format, 4))


@public
def pixel_unshuffle(
    x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Gather each square of pixels into channels, which undoes `pixel_shuffle`."""
    return ops.pixel_unshuffle(x, downscale_factor, is_channels_last(data_format, 4))


@public
def channel_shuffle(
    x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Split the channels into groups, and take one from each group in turn."""
    return ops.channel_shuffle(x, groups, is_channels_last(data_format, 4))
