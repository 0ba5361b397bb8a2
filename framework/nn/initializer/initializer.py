"""What initializers share."""

import math
from typing import Any

from paddle.devices import DType
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, variables
from paddle.ops.core.sizes import Shape

_GAINS = {
    **dict.fromkeys(["linear", "sigmoid"], 1.0),
    **{
        name.format(rank): 1.0
        for name in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d")
        for rank in (1, 2, 3)
    },
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}

GLOBAL: dict[str, Any] = {"weight": None, "bias": None}


class Initializer:
    """Gives a parameter its first values. A subclass defines `values`."""

    def __call__(self, param: Any, block: Any = None) -> None:
        """Set an existing parameter: at once, or in static mode when the startup Program runs."""
        self.forward(param, block)

    def forward(self, param: Any, block: Any = None) -> None:
        if not isinstance(param, Operand):
            raise invalid_type(
                f"{type(self).__name__}: got a {type(param).__name__}, expected a parameter"
            )
        variables.initialize(param, lambda: self.values(param.dims, param.dtype))

    def values(self, shape: Shape, dtype: DType) -> Any:
        """A new tensor of that shape, made with ops."""
        raise NotImplementedError


def fans(shape: Shape) -> tuple[float, float]:
    """A weight's inputs and outputs per unit. It is [in, out], or [out, in, *window]."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that keeps variance steady through an activation. `param` is a leaky slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise invalid_argument(
            f"calculate_gain: got {nonlinearity!r}, expected one of {[*_GAINS, 'leaky_relu']}"
        )
    return _GAINS[nonlinearity]


def set_global_initializer(weight_init: Any, bias_init: Any = None) -> None:
    """Replace each layer's own default for new weights and biases. None brings that back."""
    for initializer in weight_init, bias_init:
        if not isinstance(initializer, Initializer | None):
            raise invalid_type(
                f"set_global_initializer: got a {type(initializer).__name__}, expected an "
                "Initializer or None"
            )
    GLOBAL.update(weight=weight_init, bias=bias_init)
