"""Elementwise kernels that formats lack, written in those that they have."""

from paddle import ops
from paddle.ops.core.table import Operand

from .table import composes


@composes(ops.erfc)
def _erfc(x: Operand) -> Operand:
    return 1 - ops.erf(x)


@composes(ops.hypot)
def _hypot(x: Operand, y: Operand) -> Operand:
    sizes = ops.abs(x), ops.abs(y)
    large, small = ops.maximum(*sizes), ops.minimum(*sizes)
    ratio = ops.where(large == small, 1, small / large)
    return large * ops.sqrt(1 + ratio * ratio)
