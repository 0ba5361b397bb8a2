"""Activation functions as layers."""

from collections.abc import Callable
from typing import Any

from paddle.engine.eager.tensor import Tensor

from .. import functional as F
from ..functional.activation import SELU_ALPHA, SELU_SCALE
from .layers import Layer

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "ReLU",
    "ReLU6",
    "SELU",
    "SiLU",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softplus",
    "Softsign",
    "Swish",
    "Tanh",
]


class _Activation(Layer):
    """Applies the `function` of its class, with the options that it was made with."""

    _function: Callable[..., Tensor]

    def __init_subclass__(cls, function: Callable[..., Tensor] | None = None) -> None:
        super().__init_subclass__()
        if function:
            cls._function = staticmethod(function)

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._options: dict[str, Any] = {}

    def forward(self, x: Tensor) -> Tensor:
        return self._function(x, **self._options)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._options.items())


class ReLU(_Activation, function=F.relu):
    """Applies `functional.relu`."""


class ReLU6(_Activation, function=F.relu6):
    """Applies `functional.relu6`."""


class Sigmoid(_Activation, function=F.sigmoid):
    """Applies `functional.sigmoid`."""


class Tanh(_Activation, function=F.tanh):
    """Applies `functional.tanh`."""


class Swish(_Activation, function=F.swish):
    """Applies `functional.swish`."""


class Mish(_Activation, function=F.mish):
    """Applies `functional.mish`."""


class Softsign(_Activation, function=F.softsign):
    """Applies `functional.softsign`."""


class LogSigmoid(_Activation, function=F.log_sigmoid):
    """Applies `functional.log_sigmoid`."""


class Hardsigmoid(_Activation, function=F.hardsigmoid):
    """Applies `functional.hardsigmoid`."""


class Hardswish(_Activation, function=F.hardswish):
    """Applies `functional.hardswish`."""


class LeakyReLU(_Activation, function=F.leaky_relu):
    """Applies `functional.leaky_relu`."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__()
        self._options = {"negative_slope": negative_slope}


class ELU(_Activation, function=F.elu):
    """Applies `functional.elu`."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__()
        self._options = {"alpha": alpha}


class CELU(_Activation, function=F.celu):
    """Applies `functional.celu`."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__()
        self._options = {"alpha": alpha}


class SELU(_Activation, function=F.selu):
    """Applies `functional.selu`."""

    def __init__(
        self, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA, name: str | None = None
    ) -> None:
        super().__init__()
        self._options = {"scale": scale, "alpha": alpha}


class GELU(_Activation, function=F.gelu):
    """Applies `functional.gelu`."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__()
        self._options = {"approximate": approximate}


class Silu(_Activation, function=F.silu):
    """Applies `functional.silu`."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__()
        self._options = {"inplace": inplace}


class Softplus(_Activation, function=F.softplus):
    """Applies `functional.softplus`."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__()
        self._options = {"beta": beta, "threshold": threshold}


class Hardtanh(_Activation, function=F.hardtanh):
    """Applies `functional.hardtanh`."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__()
        self._options = {"min": min, "max": max}


class Softmax(_Activation, function=F.softmax):
    """Applies `functional.softmax`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._options = {"axis": axis}


class LogSoftmax(_Activation, function=F.log_softmax):
    """Applies `functional.log_softmax`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._options = {"axis": axis}


class GLU(_Activation, function=F.glu):
    """Applies `functional.glu`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._options = {"axis": axis}


SiLU = Silu
