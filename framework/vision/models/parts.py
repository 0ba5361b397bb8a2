"""What several families of models are made of."""

from collections.abc import Collection
from typing import Any

from paddle import ParamAttr, nn
from paddle.devices.errors import failed_check


def chain(**layers: nn.Layer) -> nn.Sequential:
    """Layers that run in turn, under the names that checkpoints know them by."""
    return nn.Sequential(*layers.items())


def uniform(fan_in: float) -> ParamAttr:
    return ParamAttr(initializer=nn.initializer.Uniform(-(fan_in**-0.5), fan_in**-0.5))


def dropout(p: float) -> nn.Dropout:
    """Dropout as first published, which scales at inference."""
    return nn.Dropout(p, mode="downscale_in_infer")


def divisible(channels: float, divisor: int = 8) -> int:
    """The nearest multiple that is not over a tenth smaller."""
    rounded = max(divisor, int(channels + divisor / 2) // divisor * divisor)
    return rounded + divisor * (rounded < 0.9 * channels)


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise failed_check(f"got {name}={value!r}, expected one of {list(choices)}")
