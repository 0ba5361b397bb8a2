"""PyTorch's way to initialise: each function fills a tensor in place, and returns it."""

from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import Shape

from . import initializer
from .initializer import calculate_gain

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


class _Eye(initializer.Initializer):
    def values(self, shape: Shape, dtype: DType) -> Any:
        if len(shape) != 2:
            raise invalid_argument(f"eye_: got shape {list(shape)}, expected two axes")
        return ops.cast(ops.iota((shape[0], 1)) == ops.iota((shape[1],)), dtype)


def _filled(tensor: Tensor, fill: initializer.Initializer) -> Tensor:
    fill(tensor)
    return tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with one value."""
    return _filled(tensor, initializer.Constant(val))


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return constant_(tensor, 0.0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return constant_(tensor, 1.0)


def eye_(tensor: Tensor) -> Tensor:
    """Fill with ones on the diagonal, and zeros elsewhere."""
    return _filled(tensor, _Eye())


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Fill as `initializer.Dirac` does."""
    return _filled(tensor, initializer.Dirac(groups))


def orthogonal_(tensor: Tensor, gain: float = 1) -> Tensor:
    """Fill as `initializer.Orthogonal` does."""
    return _filled(tensor, initializer.Orthogonal(gain))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    """Fill uniformly from `a` to `b`."""
    return _filled(tensor, initializer.Uniform(a, b))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    """Fill with normally distributed values."""
    return _filled(tensor, initializer.Normal(mean, std))


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """Fill with normally distributed values from `a` to `b`."""
    return _filled(tensor, initializer.TruncatedNormal(mean, std, a, b))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    """Fill as `initializer.XavierUniform` does."""
    return _filled(tensor, initializer.XavierUniform(fan_in, fan_out, gain))


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    """Fill as `initializer.XavierNormal` does."""
    return _filled(tensor, initializer.XavierNormal(fan_in, fan_out, gain))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Fill as `initializer.KaimingUniform` does, for the negative slope `a`."""
    return _filled(tensor, initializer.KaimingUniform(None, a, nonlinearity, mode))


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Fill as `initializer.KaimingNormal` does, for the negative slope `a`."""
    return _filled(tensor, initializer.KaimingNormal(None, a, nonlinearity, mode))
