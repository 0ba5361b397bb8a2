"""Activation functions as layers."""

from collections.abc import Callable
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.tensor.conventions import public

from .. import functional as F
from ..functional.activation import SELU_ALPHA, SELU_SCALE
from ..initializer import Constant
from .layers import Layer
from .members import synonym

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SELU",
    "SiLU",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class _Activation(Layer):
    """Applies the `function` of its class, with the options that it was made with."""

    _function: Callable[..., Tensor]
    _option_names: tuple[str, ...] = ()

    def __init_subclass__(cls, function: Callable[..., Tensor] | None = None) -> None:
        super().__init_subclass__()
        if function:
            cls._function = staticmethod(function)

    def __init__(self, name: str | None = None) -> None:
        super().__init__()

    def _keep(self, **options: Any) -> None:
        """Each becomes an attribute, such as `_axis`, which programs read and set."""
        self._option_names = tuple(f"_{name}" for name in options)
        vars(self).update(zip(self._option_names, options.values(), strict=True))

    def _options(self) -> dict[str, Any]:
        return {name[1:]: getattr(self, name) for name in self._option_names}

    def forward(self, x: Tensor) -> Tensor:
        return self._function(x, **self._options()) if self._option_names else self._function(x)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self._options().items())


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
        self._keep(negative_slope=negative_slope)


class ELU(_Activation, function=F.elu):
    """Applies `functional.elu`."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__()
        self._keep(alpha=alpha)


class CELU(_Activation, function=F.celu):
    """Applies `functional.celu`."""

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__()
        self._keep(alpha=alpha)


class SELU(_Activation, function=F.selu):
    """Applies `functional.selu`."""

    def __init__(
        self, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA, name: str | None = None
    ) -> None:
        super().__init__()
        self._keep(scale=scale, alpha=alpha)


class GELU(_Activation, function=F.gelu):
    """Applies `functional.gelu`."""

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__()
        self._keep(approximate=approximate)


class Silu(_Activation, function=F.silu):
    """Applies `functional.silu`."""

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__()
        self._keep(inplace=inplace)


class Softplus(_Activation, function=F.softplus):
    """Applies `functional.softplus`."""

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__()
        self._keep(beta=beta, threshold=threshold)


class Hardtanh(_Activation, function=F.hardtanh):
    """Applies `functional.hardtanh`."""

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__()
        self._keep(min=min, max=max)


class Softmax(_Activation, function=F.softmax):
    """Applies `functional.softmax`."""

    @public
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._keep(axis=axis)


class LogSoftmax(_Activation, function=F.log_softmax):
    """Applies `functional.log_softmax`."""

    @public
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._keep(axis=axis)


class GLU(_Activation, function=F.glu):
    """Applies `functional.glu`."""

    dim = synonym("_axis")

    @public
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._keep(axis=axis)


class Tanhshrink(_Activation, function=F.tanhshrink):
    """Applies `functional.tanhshrink`."""


class Hardshrink(_Activation, function=F.hardshrink):
    """Applies `functional.hardshrink`."""

    lambd = synonym("_threshold")

    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self._keep(threshold=threshold)


class Softshrink(_Activation, function=F.softshrink):
    """Applies `functional.softshrink`."""

    lambd = synonym("_threshold")

    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self._keep(threshold=threshold)


class ThresholdedReLU(_Activation, function=F.thresholded_relu):
    """Applies `functional.thresholded_relu`."""

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__()
        self._keep(threshold=threshold, value=value)


class Maxout(_Activation, function=F.maxout):
    """Applies `functional.maxout`."""

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__()
        self._keep(groups=groups, axis=axis)


class RReLU(_Activation, function=F.rrelu):
    """Applies `functional.rrelu`."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__()
        self._keep(lower=lower, upper=upper)

    def forward(self, x: Tensor) -> Tensor:
        return F.rrelu(x, **self._options(), training=self.training)


class Softmax2D(_Activation):
    """`functional.softmax` over the channels of an image, or of a batch of them."""

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in (3, 4):
            raise invalid_argument(f"Softmax2D: got shape {x.shape}, expected 3 or 4 axes")
        return F.softmax(x, -3)


class PReLU(_Activation):
    """`functional.prelu`, with slopes that are trained and start at `init`."""

    _data_format: str

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._keep(num_parameters=num_parameters, data_format=data_format, init=init)
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self._data_format)


SiLU = Silu
