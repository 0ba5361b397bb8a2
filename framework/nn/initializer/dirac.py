from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape
from paddle.ops.shape.indexing import coordinates

from .initializer import Initializer


class Dirac(Initializer):
    """The kernel with which each group of a convolution passes its input channels on unchanged."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if groups < 1:
            raise invalid_argument(f"Dirac: got groups {groups}, expected at least 1")
        self._groups = groups

    def values(self, shape: Shape, dtype: DType) -> Any:
        if not 3 <= len(shape) <= 5 or shape[0] % self._groups:
            raise invalid_argument(
                f"Dirac: got shape {list(shape)}, expected 3 to 5 axes, of which the first "
                f"divides into {self._groups} groups"
            )
        outputs, inputs, *window = coordinates(shape)
        is_one = outputs % (shape[0] // self._groups or 1) == inputs
        for position in window:
            is_one = is_one & (position == position.dims[0] // 2)
        return ops.cast(is_one, dtype)
