"""Walks a graph for another format: translates each op, or else what it consists of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar

from paddle import ops
from paddle.devices import DType
from paddle.devices.dtypes import int64
from paddle.engine import (
    Block,
    Call,
    Graph,
    Node,
    Tracer,
    as_tuple,
    compose,
    interpret,
    prune,
    setting,
    widened,
)
from paddle.ops import Spec
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.sizes import Shape, Size, Symbol, atom_of, symbols

from .sizes import evaluated
from .table import COMPOSITIONS


class Unsupported(NotImplementedError):
    """Says what a format cannot express."""


def traced(
    function: Callable[..., Any], specs: Sequence[Spec | None], results: Sequence[Spec] = ()
) -> Graph:
    """Record a function of tensors. Its results get the dtypes of `results`, if those are given."""
    inputs, returned = (tracer := Tracer()).run(function, specs)
    outputs = as_tuple(returned)
    with setting(CURRENT, tracer):
        converted = [ops.convert(x, spec.dtype) for x, spec in zip(outputs, results, strict=False)]
        return tracer.graph(inputs, converted or outputs)


def _expansion(call: Call) -> Graph:
    """A composite that waits for its sizes is traced now, and fails if it needs their values."""

    def composition(*operands: Any) -> Any:
        if call.op in COMPOSITIONS:
            given = map(widened, operands) if call.op.widens else operands
            return COMPOSITIONS[call.op](*given, **call.attrs)
        return compose(call.op, operands, call.attrs)

    return call.expansion or traced(composition, call.specs, call.outputs)


def _named(node: Node, error: Exception) -> Exception:
    """Any other error than a refusal comes from code that needs the value of an unknown size."""
    call = node.call
    is_refusal = isinstance(error, Unsupported)
    if not (is_refusal or node.symbols() or symbols(tuple(x.shape for x in call.specs if x))):
        return error
    cause = getattr(error, "cause", None) or (
        str(error) if is_refusal else f"it needs fixed sizes ({error})"
    )
    named: Any = Unsupported(f"the op {call.op.name!r} cannot be exported: {cause}")
    named.cause = cause
    if node.origin:
        node.explain(named)
    return named


class Exporter(ABC):
    """Builds one graph of a format. That of a branch or a loop sees the values of those around it.

    The format's values are *wires*, which have a `dtype`, `+` and `*`. Numbers and sizes stay as
    they are until `cast` makes wires of them.
    """

    format: ClassVar[str]

    def __init__(self, outer: Any = None) -> None:
        self.outer = outer
        #: The wire and the axis that each unknown size is read from, or a wire that holds the size.
        self.symbols: dict[Symbol, Any] = {}
        self._sizes: dict[Any, Any] = {}

    @abstractmethod
    def cast(self, x: Any, dtype: DType) -> Any:
        """Return a wire, a size or a number as a wire of a dtype."""

    @abstractmethod
    def axis_size(self, wire: Any, axis: int) -> Any:
        """Return the size of an axis as a 0-D wire."""

    @abstractmethod
    def translated(self, call: Call, operands: Sequence[Any], needed: Collection[int]) -> Any:
        """Return at least the needed results of a call, or None to have it taken apart."""

    def note_shape(self, wire: Any, shape: Shape) -> None:
        """Take a size that is a new symbol to be what this wire has on that axis."""
        for axis, size in enumerate(shape):
            if isinstance(symbol := atom_of(size), Symbol) and not self._source(symbol):
                self.symbols[symbol] = wire, axis

    def _source(self, symbol: Symbol) -> Any:
        return self.symbols.get(symbol) or (self.outer and self.outer._source(symbol))

    def _atom(self, atom: Any) -> Any:
        if atom not in self._sizes:
            if not isinstance(atom, Symbol):
                self._sizes[atom] = self.formula(atom.function, *atom.arguments)
            elif isinstance(source := self._source(atom), tuple):
                self._sizes[atom] = self.axis_size(*source)
            else:
                return source
        return self._sizes[atom]

    def size(self, size: Any) -> Any:
        """Return a size as a 0-D wire."""
        if not isinstance(size, Size):
            return self.cast(size, int64)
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

    def formula(self, function: Callable[..., int], *arguments: Any) -> Any:
        """Return what a Python function gives for sizes, as a 0-D wire."""
        unknown = {n: self.size(x) for n, x in enumerate(arguments) if isinstance(x, Size)}

        def record(*tensors: Any) -> Any:
            given = dict(enumerate(arguments)) | dict(zip(unknown, tensors, strict=True))
            return evaluated(function, *given.values())

        graph = traced(record, [Spec((), int64)] * len(unknown))
        return self.cast(self.inline(graph, list(unknown.values()))[0], int64)

    def apply(self, call: Call, operands: Sequence[Any], needed: Collection[int]) -> list[Any]:
        """Return the results of a call. Those that are not needed may be None, or missing."""
        op = call.op
        results = self.translated(call, operands, needed) if op.is_built_in else None
        if results is not None:
            pairs = zip(as_tuple(results), call.outputs, strict=False)
            return [x if x is None else self.cast(x, spec.dtype) for x, spec in pairs]
        if op.kernel and op not in COMPOSITIONS:
            raise Unsupported(f"{self.format} has nothing for {op.name!r}")
        graph = _expansion(call)
        wanted = graph._replace(outputs=[graph.outputs[n] for n in sorted(needed)])
        found = self.inline(wanted, [x for x in operands if x is not None])
        by_position = dict(zip(sorted(needed), found, strict=True))
        return list(map(by_position.get, range(len(graph.outputs))))

    def inline(self, graph: Graph, operands: Sequence[Any]) -> list[Any]:
        """Add a graph's nodes, and return its results."""
        nodes, used = prune(graph.nodes, graph.outputs)

        def translate(node: Node, inputs: list[Any]) -> list[Any]:
            is_dynamic = node.call.is_dynamic
            needed = [n for n, var in enumerate(node.outputs) if var in used or is_dynamic]
            try:
                results = self.apply(node.call, inputs, needed)
            except (Unsupported, TypeError, ValueError) as error:
                raise _named(node, error) from None
            for var, x in zip(node.outputs, results, strict=False) if is_dynamic else ():
                self.note_shape(x, var.spec.shape)
            return results

        return interpret(graph._replace(nodes=nodes), operands, translate, lambda var: var.constant)

    def run_block(self, block: Block, operands: Sequence[Any], sizes: Sequence[Any]) -> list[Any]:
        """Add the nodes of a branch or of a loop's body. `sizes` are wires of the outer graph."""
        self.symbols.update(zip(block.sizes, sizes, strict=True))
        for var, x in zip(block.graph.inputs, operands, strict=True):
            self.note_shape(x, var.spec.shape)
        pairs = zip(self.inline(block.graph, operands), block.graph.outputs, strict=True)
        return [self.cast(x, var.spec.dtype) for x, var in pairs]
