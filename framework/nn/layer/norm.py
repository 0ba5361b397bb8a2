"""Normalisation layers."""

import math
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import DTypeLike, PlaceLike
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.nn.param_attr import ParamAttr
from paddle.ops.core.axes import as_axis
from paddle.ops.core.promotion import default_float
from paddle.tensor.conventions import public

from .. import functional as F
from ..functional.data_format import is_channels_last, require_rank
from ..initializer import Constant, Normal
from .batch_norm import BatchNorm, BatchNorm1D, BatchNorm2D, BatchNorm3D, SyncBatchNorm
from .batch_norm import _BatchNormBase as _BatchNormBase
from .layers import Layer

__all__ = [
    "BatchNorm",
    "BatchNorm1D",
    "BatchNorm2D",
    "BatchNorm3D",
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "LocalResponseNorm",
    "SpectralNorm",
    "SyncBatchNorm",
]


class LayerNorm(Layer):
    """`functional.layer_norm`, with a flat weight and bias that start at 1 and 0."""

    @public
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
        self._weight_attr, self._bias_attr = weight_attr, bias_attr
        self.weight = self.create_parameter(flat, weight_attr, dtype, False, Constant(1.0), device)
        self.bias = self.create_parameter(flat, bias_attr, dtype, is_bias=True, device=device)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={self._normalized_shape}, epsilon={self._epsilon}"


class GroupNorm(Layer):
    """`functional.group_norm`, with a weight and a bias that start at 1 and 0."""

    @public
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or default_float())
        is_channels_last(data_format)
        self._num_groups, self._num_channels = num_groups, num_channels
        self._epsilon, self._data_format = epsilon, data_format
        self._weight_attr = weight_attr if affine else False
        self._bias_attr = bias_attr if affine else False
        shape, ones = [num_channels], Constant(1.0)
        self.weight = self.create_parameter(shape, self._weight_attr, dtype, False, ones, device)
        self.bias = self.create_parameter(shape, self._bias_attr, dtype, True, device=device)

    def forward(self, input: Tensor) -> Tensor:
        options = self._epsilon, self.weight, self.bias, self._data_format
        return F.group_norm(input, self._num_groups, *options)

    def extra_repr(self) -> str:
        return (
            f"num_groups={self._num_groups}, num_channels={self._num_channels}, "
            f"epsilon={self._epsilon}"
        )


class _InstanceNormBase(Layer):
    """The weight is named `scale`, as in Paddle's checkpoints. There are no running moments."""

    _ranks: tuple[int, ...] = (2, 3, 4, 5)

    @public
    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=default_float())
        self._num_features, self._epsilon, self._momentum = num_features, epsilon, momentum
        self._weight_attr, self._bias_attr, self._data_format = weight_attr, bias_attr, data_format
        self.scale = self.create_parameter([num_features], weight_attr, None, False, Constant(1.0))
        self.bias = self.create_parameter([num_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        require_rank(self, input, self._ranks)
        return F.instance_norm(
            input,
            weight=self.scale,
            bias=self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class InstanceNorm1D(_InstanceNormBase):
    """`functional.instance_norm` for sequences."""

    _ranks = (2, 3)

    @public
    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class InstanceNorm2D(_InstanceNormBase):
    """`functional.instance_norm` for images."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """`functional.instance_norm` for volumes."""

    _ranks = (5,)

    @public
    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class LocalResponseNorm(Layer):
    """`functional.local_response_norm`."""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k
        self.data_format, self.name = data_format, name

    def forward(self, input: Tensor) -> Tensor:
        options = self.size, self.alpha, self.beta, self.k, self.data_format
        return F.local_response_norm(input, *options)

    def extra_repr(self) -> str:
        return f"size={self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}"


class SpectralNorm(Layer):
    """Divides a weight by its largest singular value, as a matrix whose rows lie along `dim`.

    Each call estimates that by `power_iters` steps from the fixed `weight_u` and `weight_v`.
    """

    @public
    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._weight_shape = shape = list(weight_shape)
        if min(shape, default=0) < 1 or power_iters < 0:
            raise invalid_argument(
                f"got weight_shape {shape} and power_iters {power_iters}, expected positive ones"
            )
        self._dim, self._power_iters, self._eps = as_axis(dim, len(shape)), power_iters, eps
        self.weight_u, self.weight_v = (
            self.create_parameter([size], ParamAttr(initializer=Normal(), trainable=False), dtype)
            for size in (shape[dim], math.prod(shape) // shape[dim])
        )

    def forward(self, x: Tensor) -> Tensor:
        u, v, dim = self.weight_u, self.weight_v, self._dim
        matrix = ops.transpose(x, (dim, *range(dim), *range(dim + 1, x.ndim)))
        matrix = ops.reshape(matrix, (matrix.dims[0], *v.dims))
        direction = ops.singular_direction(matrix, u, v, self._power_iters, self._eps)
        return x / ops.sum(matrix * direction)
