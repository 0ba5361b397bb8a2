"""Dropout on a residual branch."""

from paddle.engine import Tensor
from paddle.nn import Layer

from ..functional import fused_dropout_add


class FusedDropoutAdd(Layer):
    """Computes dropout(x) + y."""

    def __init__(self, p: float = 0.5, mode: str = "upscale_in_train", name: str | None = None):
        super().__init__()
        self.p, self.mode, self.name = p, mode, name

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return fused_dropout_add(x, y, self.p, self.training, self.mode)

    def extra_repr(self) -> str:
        return f"p={self.p}, mode={self.mode}"
