"""Collects the nodes of an ONNX graph."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, ValueInfoProto, helper

from paddle import ops
from paddle.devices import DType, as_dtype, dtypes
from paddle.devices.dtypes import bool_, float32, int32, int64
from paddle.engine import Call
from paddle.interop.lowering.exporter import Exporter, Unsupported
from paddle.ops.core.sizes import Shape, Size, is_known, symbols

from .table import TRANSLATIONS

_PREDICATES = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_POSITIONS = {"Shape", "ArgMax", "ArgMin", "NonZero"}


def element_type(dtype: DType) -> int:
    if dtype.kind == "c":
        raise Unsupported("ONNX does not compute with complex numbers")
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


def _operator(kind: str, is_reflected: bool = False) -> Callable[[Wire, Any], Wire]:
    return lambda x, y: x.builder.innermost(kind, *((y, x) if is_reflected else (x, y)))


class Wire:
    """A value of the ONNX graph. Its operators add nodes."""

    def __init__(self, builder: Builder, name: str, dtype: DType) -> None:
        self.builder, self.name, self.dtype = builder, name, dtype

    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")

    def __neg__(self) -> Wire:
        return self.builder.innermost("Neg", self)

    def __invert__(self) -> Wire:
        return self.builder.innermost("Not", self)

    def info(self, shape: Iterable[Any]) -> ValueInfoProto:
        sizes = [n if isinstance(n, int | str) else None for n in shape]
        return helper.make_tensor_value_info(self.name, element_type(self.dtype), sizes)


def _computed_in(call: Call, dtype: DType) -> DType:
    """Runtimes have little arithmetic for bools, short integers and bfloat16."""
    op = call.op
    if op.view or op.name.startswith("logical") or op in (ops.cast, ops.copy) or op.takes_device:
        return dtype
    if dtype.kind in "biu" and dtype.itemsize < 4:
        return int32
    return float32 if dtype is dtypes.bfloat16 else dtype


class Builder(Exporter):
    format = "ONNX"

    def __init__(self, outer: Builder | None = None, taken: Iterable[str] = ()) -> None:
        super().__init__(outer)
        self.root: Builder = outer.root if outer else self
        self.nodes: list[NodeProto] = []
        #: The number of the first check that has failed, or 0. None stands for no checks.
        self.failure: Wire | None = None
        #: The root's: the numbers of checks, the initializers, the names in use, the open graphs.
        self.messages: dict[str, int] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self._numbers: dict[Any, Wire] = {}
        self._taken, self._serial, self._open = set(taken), itertools.count(), [self]
        if outer:
            self.root._open.append(self)

    @property
    def innermost(self) -> Builder:
        return self.root._open[-1]

    def wire(self, dtype: DType, hint: str = "value") -> Wire:
        root, name = self.root, hint
        while name in root._taken:
            name = f"{hint}_{next(root._serial)}"
        root._taken.add(name)
        return Wire(root, name, dtype)

    def constant(self, value: Any, dtype: DType | None = None, name: str = "constant") -> Wire:
        with np.errstate(all="ignore"):
            array = np.asarray(value).astype(dtype.numpy) if dtype else np.asarray(value)
        is_shared = array.size <= 8 and name == "constant"
        key = (array.dtype, array.shape, array.tobytes()) if is_shared else object()
        if key not in self.root._numbers:
            wire = self.root._numbers[key] = self.wire(as_dtype(array.dtype), name)
            element_type(wire.dtype)
            self.root.arrays[wire.name] = array
        return self.root._numbers[key]

    def several(
        self, kind: str, inputs: Sequence[Any], dtypes: Sequence[DType], **attrs: Any
    ) -> list[Wire]:
        for name, value in attrs.items():
            if symbols(tuple(value) if isinstance(value, list) else value):
                raise Unsupported(f"the {name!r} of ONNX's {kind} cannot be computed by a run")
        results = [self.wire(dtype, kind) for dtype in dtypes]
        names = ["" if x is None else x.name for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [x.name for x in results], **attrs))
        return results

    def __call__(self, kind: str, *inputs: Any, **attrs: Any) -> Wire:
        """Add a node with one result. Numbers take the dtype of the data, and lists are sizes."""
        data = inputs[kind == "Where" :]
        dtype = next((x.dtype for x in data if isinstance(x, Wire)), int64)
        wires = [
            self.sizes(x)
            if isinstance(x, list | tuple)
            else x
            if isinstance(x, Wire | None)
            else self.cast(x, dtype)
            for x in inputs
        ]
        dtype = bool_ if kind in _PREDICATES else int64 if kind in _POSITIONS else dtype
        return self.several(kind, wires, [dtype], **attrs)[0]

    def cast(self, x: Any, dtype: DType) -> Wire:
        if not isinstance(x, Wire | Size):
            return self.constant(x, dtype)
        x = self.size(x) if isinstance(x, Size) else x
        if x.dtype is dtype:
            return x
        return self.several("Cast", [x], [dtype], to=element_type(dtype))[0]

    def axis_size(self, wire: Wire, axis: int) -> Wire:
        return self("Gather", self("Shape", wire), axis)

    def translated(self, call: Call, operands: Sequence[Any], needed: Collection[int]) -> Any:
        """The translation of a composite gives its first result alone, and is for floats."""
        op, result = call.op, call.outputs[0].dtype
        if op.name not in TRANSLATIONS or (op.composition and (result.kind != "f" or any(needed))):
            return None
        handed: Any = [result] * len(operands) if op.composition else call.handed
        given: list[Any] = []
        for n, (x, spec) in enumerate(zip(operands, call.specs, strict=True)):
            dtype = spec and (handed[n] or spec.dtype)
            is_condition = op is ops.where and not n
            given.append(
                dtype and self.cast(x, bool_ if is_condition else _computed_in(call, dtype))
            )
        return TRANSLATIONS[op.name](self, call, *given, **call.attrs)

    def sizes(self, sizes: Sequence[Any]) -> Wire:
        """Sizes as a vector."""
        if not any(isinstance(n, Size | Wire) for n in sizes):
            return self.constant(sizes, int64)
        parts = [
            self("Unsqueeze", self.size(n), [0]) if isinstance(n, Size | Wire) else [n]
            for n in sizes
        ]
        return self("Concat", *parts, axis=0)

    def reshape(self, x: Wire, shape: Shape) -> Wire:
        if sum(not is_known(n) for n in shape) == 1 and 0 not in shape:
            shape = tuple(n if is_known(n) else -1 for n in shape)
        return self("Reshape", x, shape, allowzero=1)

    def full(self, value: Any, shape: Sequence[Any], dtype: DType) -> Wire:
        return self("Expand", self.cast(value, dtype), shape)

    def note_failure(self, number: Wire) -> None:
        earlier = self.failure
        self.failure = self("Where", earlier > 0, earlier, number) if earlier else number

    def report(self, graph: GraphProto) -> None:
        """Add this graph's failure to the results that it was closed with."""
        result = self("Identity", self.failure or self.size(0))
        graph.node.append(self.nodes[-1])
        graph.output.append(result.info(()))

    def close(self, inputs: Sequence[Any], outputs: Sequence[tuple[Wire, Shape]]) -> GraphProto:
        """The graph of a branch or a loop, from values with their shapes."""
        results = [self("Identity", x).info([None] * len(shape)) for x, shape in outputs]
        self.root._open.pop()
        given = [x.info([None] * len(shape)) for x, shape in inputs]
        return helper.make_graph(self.nodes, self.wire(bool_, "block").name, given, results)
