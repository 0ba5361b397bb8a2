"""Layers between images and the columns that their windows make."""

from paddle.engine import Tensor
from paddle.tensor.arguments import Ints
from paddle.tensor.conventions import public_with

from .. import functional as F
from ..functional.folding import ALIASES
from .layers import Layer
from .members import synonym


class _Folding(Layer):
    kernel_sizes: Ints
    dilations: Ints
    paddings: Ints
    strides: Ints

    def extra_repr(self) -> str:
        return (
            f"kernel_size={self.kernel_sizes}, dilation={self.dilations}, "
            f"padding={self.paddings}, stride={self.strides}"
        )


class Unfold(_Folding):
    """`functional.unfold`."""

    @public_with(None, **ALIASES)
    def __init__(
        self,
        kernel_sizes: Ints,
        dilations: Ints = 1,
        paddings: Ints = 0,
        strides: Ints = 1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.kernel_sizes, self.dilations, self.paddings = kernel_sizes, dilations, paddings
        self.strides, self.name = strides, name

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)


class Fold(_Folding):
    """`functional.fold`."""

    output_size = synonym("output_sizes")
    kernel_size = synonym("kernel_sizes")
    stride = synonym("strides")
    padding = synonym("paddings")
    dilation = synonym("dilations")

    @public_with(None, **ALIASES)
    def __init__(
        self,
        output_sizes: Ints,
        kernel_sizes: Ints,
        dilations: Ints = 1,
        paddings: Ints = 0,
        strides: Ints = 1,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.output_sizes, self.kernel_sizes, self.dilations = output_sizes, kernel_sizes, dilations
        self.paddings, self.strides, self.name = paddings, strides, name

    def forward(self, input: Tensor) -> Tensor:
        window = self.output_sizes, self.kernel_sizes, self.strides
        return F.fold(input, *window, self.paddings, self.dilations)
