from typing import Any

from paddle import ops
from paddle.devices import DType, dtypes
from paddle.devices.errors import invalid_argument
from paddle.ops.core.sizes import Shape

from .initializer import Initializer


class Bilinear(Initializer):
    """The kernel with which a transposed convolution upsamples bilinearly, for every channel."""

    def values(self, shape: Shape, dtype: DType) -> Any:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise invalid_argument(
                f"Bilinear: got shape {list(shape)}, expected [in, out, size, size]"
            )
        size = shape[3]
        offsets = ops.cast(ops.iota((size,)), dtypes.float64) - (size - 1) / 2
        tent = 1 - abs(offsets) / ((size + 1) // 2)
        return ops.expand(tent[:, None] * tent, shape)
