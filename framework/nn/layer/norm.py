"""Normalisation layers."""

import math
from collections.abc import Sequence
from typing import Any

from paddle.devices import DTypeLike, PlaceLike
from paddle.engine.eager.tensor import Tensor
from paddle.ops.promotion import default_float

from .. import functional as F
from ..initializer import Constant
from .batch_norm import BatchNorm, BatchNorm1D, BatchNorm2D, BatchNorm3D, SyncBatchNorm
from .batch_norm import _BatchNormBase as _BatchNormBase
from .layers import Layer

__all__ = ["BatchNorm", "BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "LayerNorm", "SyncBatchNorm"]


class LayerNorm(Layer):
    """`functional.layer_norm`, with a flat weight and bias that start at 1 and 0."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or default_float())
        shape = normalized_shape if isinstance(normalized_shape, Sequence) else [normalized_shape]
        self._normalized_shape, self._epsilon = list(map(int, shape)), epsilon
        flat = [math.prod(shape)]
        weight_attr = weight_attr if elementwise_affine else False
        bias_attr = bias_attr if elementwise_affine and bias else False
        self.weight = self.create_parameter(flat, weight_attr, dtype, False, Constant(1.0), device)
        self.bias = self.create_parameter(flat, bias_attr, dtype, is_bias=True, device=device)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"
