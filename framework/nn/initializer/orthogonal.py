import math
from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape

from .initializer import Initializer
from .normal import Normal


class Orthogonal(Initializer):
    """A random matrix with orthonormal rows or columns, times `gain`. Later axes count as one."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def values(self, shape: Shape, dtype: DType) -> Any:
        if len(shape) < 2:
            raise invalid_argument(f"Orthogonal: got shape {list(shape)}, expected 2 axes or more")
        rows, columns = shape[0], math.prod(shape[1:])
        q, r = ops.qr(Normal().values((max(rows, columns), min(rows, columns)), dtype.widened))
        q = ops.where(ops.diag(r) < 0, -q, q) * self._gain  # so that all are equally likely
        return ops.reshape(q if rows >= columns else ops.transpose(q, (1, 0)), shape)
