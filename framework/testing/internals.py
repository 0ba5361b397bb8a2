"""Internals of Paddle's that test files reach for. Programs do not get them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import paddle
from paddle import base, pir_utils, static
from paddle.amp.debugging import OperatorStats
from paddle.devices import PlaceLike
from paddle.engine import Variable
from paddle.interop.paddle_ops.calls import c_op, flat_arguments, old_op
from paddle.interop.paddle_ops.functions import public_function
from paddle.interop.paddle_ops.schema import names_of
from paddle.ops import TABLE
from paddle.static.amp import debugging

from .helpers import op
from .op_case import bind, functions_for


def _kernel(name: str) -> Callable[..., Any]:
    """Return an op of the schema, or else the public function of its name."""
    bare = name.removeprefix("final_state_")
    function = c_op(bare) or public_function(bare)
    if function is None:
        raise AttributeError(f"module 'paddle._C_ops' has no attribute {name!r}")
    return function


def _legacy_op(op_type: str) -> Callable[..., Any]:
    """Return an op of the schema, or else what an OpTest would take for it."""
    if function := old_op(op_type):
        return function
    if not functions_for(op_type):
        raise AttributeError(f"module 'paddle._legacy_C_ops' has no attribute {op_type!r}")

    def call(*args: Any) -> Any:
        inputs, attrs = flat_arguments(args)
        return bind(None, op_type, list(inputs), attrs)[0](inputs)

    return call


def _module(getter: Callable[[str], Any]) -> ModuleType:
    module = ModuleType("ops")
    vars(module)["__getattr__"] = getter
    return module


class DenseTensor(Variable):
    """An array to feed. It keeps the lengths of its sequences, which no op here reads."""

    def __init__(self) -> None:
        super().__init__("tensor")
        self._lengths: list[list[int]] = []

    def set_recursive_sequence_lengths(self, lengths: Sequence[Sequence[int]]) -> None:
        self._lengths = list(map(list, lengths))

    def recursive_sequence_lengths(self) -> list[list[int]]:
        return self._lengths


def create_lod_tensor(
    data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: PlaceLike
) -> DenseTensor:
    tensor = DenseTensor()
    tensor.set(data, place)
    tensor.set_recursive_sequence_lengths(recursive_seq_lens)
    return tensor


def get_low_precision_op_list() -> Mapping[str, str]:
    """The op counts that were shown last, as "float16,bfloat16,float32,other".

    Each op is listed under its legacy names too.
    """
    rows: dict[str, list[int]] = {}
    for (name, label), count in OperatorStats.latest.items():
        for alias in names_of(TABLE[name]) if name in TABLE else [name]:
            row = rows.setdefault(alias, [0] * 4)
            row[("float16", "bfloat16", "float32", "other").index(label)] += count
    return {name: ",".join(map(str, row)) for name, row in rows.items()}


def _get_op_stats_list(program: static.Program) -> list[Mapping[str, str]]:
    debugging.collect_operator_stats(program)
    return [get_low_precision_op_list()]


def offer_internals() -> None:
    """Add them to Paddle's modules, for the rest of the process."""
    modules = {
        paddle: {
            "_C_ops": _module(_kernel),
            "_pir_ops": _module(_kernel),
            "_legacy_C_ops": _module(_legacy_op),
        },
        base: {"op": op, "layers": ModuleType("layers")},  # as in Paddle 3, with no functions left
    }
    for parent, children in modules.items():
        vars(parent).update(children)
        sys.modules.update({f"{parent.__name__}.{name}": x for name, x in children.items()})
    vars(base).update(create_lod_tensor=create_lod_tensor, DenseTensor=DenseTensor)
    vars(base.core).update(
        DenseTensor=DenseTensor,
        LoDTensor=DenseTensor,
        get_low_precision_op_list=get_low_precision_op_list,
        supports_bfloat16=paddle.amp.is_bfloat16_supported,
    )
    vars(debugging).update(_get_op_stats_list=_get_op_stats_list)
    vars(pir_utils).update(test_with_pir_api=lambda test: test)  # every Program is one
