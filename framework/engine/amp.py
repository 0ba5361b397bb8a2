"""Automatic mixed precision: one step in front of both modes, which casts an op's operands."""

from dataclasses import dataclass
from typing import Any

from paddle import ops
from paddle.devices import DType, dtypes
from paddle.ops import Op

from .graph.operand import Operand

_CASTABLE = (dtypes.float16, dtypes.bfloat16, dtypes.float32)


@dataclass(frozen=True)
class Policy:
    dtype: DType
    level: str
    #: Names of ops, new or legacy, that override their entries' classes.
    white: frozenset[str] = frozenset()
    black: frozenset[str] = frozenset()
    #: Whether an op on neither list follows its widest operand, at level O2.
    promote: bool = True

    def dtype_for(self, op: Op) -> DType | None:
        """What to cast an op's floats to. None leaves them to ordinary promotion."""
        names = (op.name, *op.legacy_names)
        if not self.black.isdisjoint(names):
            return dtypes.float32
        if not self.white.isdisjoint(names) or op.amp == "white":
            return self.dtype
        if op.view or op.creates or op in (ops.copy, ops.full_like, ops.scalar_like):
            return None
        if self.level == "OD" or op.amp == "always_black" or (op.amp and self.level == "O1"):
            return dtypes.float32
        return self.dtype if self.level == "O2" and not self.promote else None

    def cast(self, op: Op, operands: tuple[Any, ...]) -> Any:
        dtype = self.dtype_for(op)
        return [
            ops.convert(x, dtype)
            if dtype and isinstance(x, Operand) and x.dtype in _CASTABLE and not op.own_dtypes(n)
            else x
            for n, x in enumerate(operands)
        ]
