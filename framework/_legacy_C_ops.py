"""The one legacy op that model libraries still call: its attributes come as names and values."""

from typing import Any

from paddle import ops
from paddle.engine import Tensor
from paddle.ops.math.sorting import picked


def argsort(x: Tensor, *attributes: Any) -> tuple[Tensor, Tensor]:
    """The sorted elements and their positions: `argsort(x, "axis", 0, "descending", True)`."""
    options = dict(zip(attributes[::2], attributes[1::2], strict=True))
    positions = ops.argsort(x, **options)
    return picked(x, positions, options.get("axis", -1)), positions
