"""Collects the nodes of an ONNX graph."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, ValueInfoProto, helper

from paddle.devices import DType, as_dtype
from paddle.devices.dtypes import bool_, int64
from paddle.ops.core.sizes import Shape, Size, Symbol, atom_of, is_known, symbols

from .sizes import evaluated

_PREDICATES = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_POSITIONS = {"Shape", "ArgMax", "ArgMin", "NonZero"}


class Unsupported(NotImplementedError):
    """Says what ONNX cannot express."""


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


class Builder:
    """One graph. That of a branch or a loop sees the values of those around it."""

    def __init__(self, outer: Builder | None = None, taken: Iterable[str] = ()) -> None:
        self.outer = outer
        self.root: Builder = outer.root if outer else self
        self.nodes: list[NodeProto] = []
        #: The value and the axis that each unknown size is read from, or the size itself.
        self.symbols: dict[Symbol, tuple[Wire, int] | Wire] = {}
        self._sizes: dict[Any, Wire] = {}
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
        """A value, a size or a number in a dtype."""
        if not isinstance(x, Wire | Size):
            return self.constant(x, dtype)
        x = self.size(x)
        if x.dtype is dtype:
            return x
        return self.several("Cast", [x], [dtype], to=element_type(dtype))[0]

    def note_shape(self, wire: Wire, shape: Shape) -> None:
        """A size that is a new symbol is what this value has on that axis."""
        for axis, size in enumerate(shape):
            if isinstance(symbol := atom_of(size), Symbol) and not self._source(symbol):
                self.symbols[symbol] = wire, axis

    def _source(self, symbol: Symbol) -> Any:
        return self.symbols.get(symbol) or (self.outer and self.outer._source(symbol))

    def _atom(self, atom: Any) -> Wire:
        if atom not in self._sizes:
            if not isinstance(atom, Symbol):
                given = [self.size(x) if isinstance(x, Size) else x for x in atom.arguments]
                self._sizes[atom] = evaluated(self, atom.function, *given)
            elif isinstance(source := self._source(atom), Wire):
                return source
            else:
                self._sizes[atom] = self("Gather", self("Shape", source[0]), source[1])
        return self._sizes[atom]

    def size(self, size: Any) -> Wire:
        """A size as a 0-D value."""
        if not isinstance(size, Size):
            return size if isinstance(size, Wire) else self.constant(size, int64)
        if size not in self._sizes:
            total: Any = None
            for monomial, coefficient in size.terms.items():
                factors = sorted(monomial, key=repr)  # so that an export repeats byte for byte
                atoms: Any = [self._atom(x) for x, power in factors for _ in range(power)]
                term, *rest = atoms or [1]
                for factor in [*rest, coefficient] if coefficient != 1 else rest:
                    term = term * factor
                total = term if total is None else total + term
            self._sizes[size] = total
        return self._sizes[size]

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
