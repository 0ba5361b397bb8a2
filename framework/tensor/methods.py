"""The one place where tensors of both modes get their methods."""

from collections.abc import Callable
from typing import Any

from paddle.engine.eager.tensor import Tensor
from paddle.engine.graph.operand import Operand

from . import (
    attribute,
    creation,
    indexing,
    inplace,
    linalg,
    logic,
    manipulation,
    math,
    members,
    random,
    reduction,
    search,
    stat,
    to_string,
    unary,
)

_NOT_METHODS = {"broadcast_shape", "concat", "finfo", "iinfo", "shape", "stack"}
_SOURCES = {
    **{
        module: [name for name in module.__all__ if name not in _NOT_METHODS]
        for module in (
            *(attribute, indexing, inplace, linalg, logic, manipulation),
            *(math, reduction, search, stat, unary),
        )
    },
    creation: ["clone", "diag", "tril", "triu"],
    random: ["normal_", "uniform_"],
    members: [
        *("astype", "contiguous", "copy_", "cpu", "cuda", "dim", "element_size", "gradient"),
        *("ndimension", "pin_memory", "set_value", "to"),
    ],
}

#: The module that each method is a function of. `tools/make_stubs.py` shows them to editors.
METHODS = {name: module for module, names in _SOURCES.items() for name in names}
PROPERTIES: dict[str, Callable[[Tensor], Any]] = {
    "T": members.reversed_axes,
    "mT": members.transposed_matrices,
}

for _name, _module in METHODS.items():
    setattr(Operand, _name, getattr(_module, _name))
for _name, _getter in PROPERTIES.items():
    setattr(Operand, _name, property(_getter))
Tensor.__repr__ = to_string.tensor_to_string  # type: ignore[assignment]
