"""Automatic mixed precision: an interpreter above either mode, which casts an op's operands."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import ops
from paddle.devices import DType
from paddle.devices.dtypes import bfloat16, float16, float32
from paddle.ops import Op, Spec
from paddle.ops.core.interpreter import CURRENT, Interpreter
from paddle.ops.core.signature import data_positions
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import CACHES

from ..graph.nodes import Call
from ..graph.recorder import compose, resolve
from ..tensor.modes import Mode
from ..tensor.operand import accept

_CASTABLE = frozenset({float16, bfloat16, float32})


@dataclass(frozen=True, eq=False)
class Policy:
    """Decisions are cached for each Policy object, so reuse one rather than making its equal."""

    dtype: DType
    level: str
    #: Gives the names that an op goes by.
    names_of: Callable[[Op], Sequence[str]]
    #: Names of ops that override their entries' classes.
    white: frozenset[str] = frozenset()
    black: frozenset[str] = frozenset()
    #: Whether an op on neither list follows its widest operand, at level O2.
    promote: bool = True

    def list_of(self, op: Op) -> str | None:
        """Return the list that an op is on at this level: "white", "black" or neither."""
        names = self.names_of(op)
        if not self.black.isdisjoint(names):
            return "black"
        if not self.white.isdisjoint(names) or op.amp == "white":
            return "white"
        black_levels = {"black": ("O1",), "always_black": ("O1", "O2")}.get(op.amp or "", ())
        return "black" if self.level in black_levels else None

    def dtype_for(self, op: Op, given: set[DType]) -> DType | None:
        """Return what to cast an op's floats to, given their dtypes. None leaves them alone."""
        if listed := self.list_of(op):
            return self.dtype if listed == "white" else float32
        if op.view or op.creates or op.amp == "neutral":
            return None
        if self.looks_inside(op):  # it has to run whole, and half precision may not do for a part
            return float32
        if self.level == "OD":
            return float32
        if self.level == "O2" and not self.promote:
            return self.dtype
        if op.composition and op.widens:  # a norm follows its input, not its float32 weights
            return None
        return next(iter(given)) if len(given) == 1 else float32

    def looks_inside(self, op: Op) -> bool:
        """Return whether an op is a user's composition that says nothing of its precision."""
        is_unclassed = not (op.is_built_in or op.amp or op.widens or self.list_of(op))
        return is_unclassed and op.composition is not None

    def casts_in(self, call: Call) -> bool:
        """Return whether a call, or any op inside an unclassed composition, would be cast."""
        if not self.looks_inside(call.op):
            return call.op is not ops.cast and bool(casts(self, call.op, *call.specs))
        return not call.expansion or any(self.casts_in(node.call) for node in call.expansion.nodes)

    def cast(self, op: Op, operands: tuple[Any, ...]) -> Sequence[Any]:
        changes = casts(self, op, *[getattr(x, "_spec", None) for x in operands])
        if not changes:
            return operands
        converted = list(operands)
        for position, dtype in changes:
            converted[position] = ops.cast(operands[position], dtype)
        return converted


@functools.lru_cache(maxsize=8192)
def casts(policy: Policy, op: Op, *specs: Spec) -> list[tuple[int, DType]]:
    """Return each operand to cast, and its new dtype."""
    floats = {
        position: specs[position].dtype
        for position in data_positions(op, specs)
        if specs[position].dtype.is_inexact and not specs[position].weak
    }
    given = set(floats.values())
    if not given <= _CASTABLE:  # double precision and complex numbers were asked for on purpose
        return []
    target = policy.dtype_for(op, given)
    if target and op.dtypes and target not in op.dtypes:
        target = float32 if float32 in op.dtypes else None
    return [(n, target) for n, dtype in floats.items() if target and dtype is not target]


CACHES.append(casts.cache_clear)


class AutoCast(Interpreter):
    """Casts the operands of each call, and hands it to the interpreter below."""

    def __init__(self, policy: Policy, below: Interpreter) -> None:
        super().__init__()
        self.policy, self.below = policy, below

    @property
    def mode(self) -> Mode:
        return self.below.mode

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        policy, is_cast = self.policy, True
        if policy.looks_inside(op):
            accepted, frozen = accept(op, operands, attrs)
            specs = (getattr(x, "_spec", None) or SCALARS.get(type(x)) for x in accepted)
            call = resolve(op, tuple(spec and spec.on(None) for spec in specs), frozen)
            is_cast = policy.casts_in(call)
            if is_cast and op.gradient is None and not call.is_deferred:
                return compose(op, accepted, call.attrs)  # as the plain function would run
        token = CURRENT.set(self.below)
        try:
            return op(*policy.cast(op, operands) if is_cast else operands, **attrs)
        finally:
            CURRENT.reset(token)
