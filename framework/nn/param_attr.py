"""How a parameter is to be made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from paddle.devices.errors import invalid_type


@dataclass(eq=False)
class ParamAttr:
    """A parameter's name, initializer and treatment by optimizers.

    `learning_rate` scales the optimizer's rate, and `regularizer` replaces its weight decay.
    """

    name: str | None = None
    initializer: Any = None
    learning_rate: float = 1.0
    regularizer: Any = None
    trainable: bool = True
    do_model_average: bool = True
    need_clip: bool = True

    @staticmethod
    def _to_attr(attr: Any) -> ParamAttr:
        """A name, an initializer or a regularizer stands for a ParamAttr with just that."""
        if isinstance(attr, ParamAttr):
            return attr
        if attr is None or attr is True:
            return ParamAttr()
        if isinstance(attr, str):
            return ParamAttr(name=attr)
        if hasattr(attr, "coefficients"):
            return ParamAttr(regularizer=attr)
        if callable(attr):
            return ParamAttr(initializer=attr)
        raise invalid_type(
            f"create_parameter: got the attr {attr!r}, expected a ParamAttr, a name, an "
            "initializer or a regularizer"
        )


class WeightNormParamAttr(ParamAttr):
    """A weight that is trained as a length and a direction, as by `nn.utils.weight_norm`."""

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
        need_clip: bool = True,
    ) -> None:
        super().__init__(
            name, initializer, learning_rate, regularizer, trainable, do_model_average, need_clip
        )
        self.dim = dim
