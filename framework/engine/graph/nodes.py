"""A recorded computation: a flat list of calls on values that never change."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import paddle.devices
import paddle.ops
from paddle.devices import DType
from paddle.devices.symbolic import FAMILY, is_symbolic, mapped
from paddle.ops import Op, Spec
from paddle.ops.core.sizes import Symbol, symbols


class Var:
    """One value. If `constant` is set, that number is every one of its elements."""

    __slots__ = ("constant", "spec", "stop_gradient")

    def __init__(self, spec: Spec, constant: Any = None, stop_gradient: bool = True) -> None:
        self.spec, self.constant, self.stop_gradient = spec, constant, stop_gradient


@dataclass(eq=False)
class Call:
    """An op that has been checked for these operand specs. Equal calls share one of these."""

    op: Op
    specs: tuple[Spec | None, ...]
    attrs: dict[str, Any]
    outputs: tuple[Spec, ...]
    returns_tuple: bool
    default_float: DType
    #: For a kernel: the dtype that it gets each operand in.
    handed: Sequence[DType | None] = ()
    #: For a kernel: whether its result's shape depends on the data.
    is_dynamic: bool = False
    #: For a composition: what it consists of. None if it has to be run afresh at every call, or
    #: if it stays whole and `expansion_of` has not been asked yet.
    expansion: Graph | None = None
    #: For a composition that has a rule: it waits for its unknown sizes, and has no expansion yet.
    is_deferred: bool = False
    #: What has been worked out from this call, such as its gradient.
    derived: dict[Any, Any] = field(default_factory=dict)

    @property
    def is_stateful(self) -> bool:
        stateful = self.op.stateful
        return stateful(**self.attrs) if callable(stateful) else stateful

    @property
    def is_repeatable(self) -> bool:
        """For a composition: whether it is traced once, instead of being run at every call."""
        return bool(self.expansion) or self.is_deferred or self.op.stays_whole

    @property
    def can_rematerialize(self) -> bool:
        """Whether it may run again for a gradient: it draws nothing and decides no size."""
        if self.is_stateful or self.is_dynamic or self.op is paddle.ops.custom_gradient:
            return False
        return not self.expansion or all(x.call.can_rematerialize for x in self.expansion.nodes)

    @property
    def is_symbolic(self) -> bool:
        """Whether it belongs to a plan for several sizes, and has some of those that vary."""
        if not FAMILY.get():
            return False
        return is_symbolic([self.attrs, *(x.shape for x in (*self.specs, *self.outputs) if x)])

    def like(self, specs: Sequence[Any], attrs: dict[str, Any], outputs: Sequence[Any]) -> Call:
        """Return the same op on other sizes, unchecked and with no expansion."""
        results, handed = (tuple(outputs), self.returns_tuple), self.handed
        flags: Any = self.is_dynamic, None, self.is_deferred
        return Call(self.op, tuple(specs), attrs, *results, self.default_float, handed, *flags)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "derived": {}}


def resized_spec(spec: Any, function: Callable[[Any], Any]) -> Any:
    return spec.like(mapped(function, spec.shape)) if spec and spec.shape else spec


def resized(call: Call, function: Callable[[Any], Any]) -> Call:
    """Return a call with a function of each `SymInt` in its place, and with no expansion."""
    specs, outputs = ([resized_spec(x, function) for x in xs] for xs in (call.specs, call.outputs))
    return call.like(specs, mapped(function, call.attrs), outputs)


class Origin(NamedTuple):
    """The user's line that made a node."""

    file: str
    line: int

    def __str__(self) -> str:
        return f'File "{self.file}", line {self.line}'


_PACKAGE = tuple(
    str(Path(file).parents[depth] / "_")[:-1]
    for file, depth in ((__file__, 2), (paddle.ops.__file__, 0), (paddle.devices.__file__, 0))
)


@functools.lru_cache(maxsize=1024)
def is_ours(file: str) -> bool:
    return file.startswith((*_PACKAGE, "<op entry>")) or file == contextlib.__file__


def user_line(frame: FrameType) -> Origin:
    """Return the innermost line of a stack that is not the framework's."""
    while frame.f_back and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


class Node(NamedTuple):
    call: Call
    inputs: tuple[Var | None, ...]
    outputs: tuple[Var, ...]
    #: Whether gradients flow through this node.
    tracked: bool = False
    origin: Origin | None = None

    def symbols(self) -> set[Symbol]:
        """Return the unknown sizes that it takes as attributes or as numbers."""
        return symbols((*self.call.attrs.values(), *(var.constant for var in self.inputs if var)))

    def name(self) -> str:
        """Return the op's name in the form that Paddle's Programs give it."""
        return f"pd_op.{self.call.op.name}"

    def explain(self, error: BaseException) -> None:
        if self.origin:
            error.add_note(f"The op was recorded at {self.origin}")


class Graph(NamedTuple):
    inputs: Sequence[Var]
    nodes: Sequence[Node]
    outputs: Sequence[Var]


def interpret(
    graph: Graph,
    operands: Sequence[Any],
    apply: Callable[[Node, list[Any]], Iterable[Any]],
    constant: Callable[[Var], Any],
) -> list[Any]:
    """Walk a graph with something in the place of each value, and return that for its outputs.

    `apply` gets a node with what stands for its inputs, and gives what stands for its results.
    """
    values: dict[Var | None, Any] = {None: None, **dict(zip(graph.inputs, operands, strict=True))}

    def read(var: Var | None) -> Any:
        return values[var] if var is None or var.constant is None else constant(var)

    for node in graph.nodes:
        values.update(zip(node.outputs, apply(node, list(map(read, node.inputs))), strict=False))
    return list(map(read, graph.outputs))


def makers_of(nodes: Iterable[Node]) -> dict[Var, Node]:
    """Return the node that gives each value."""
    return {var: node for node in nodes for var in node.outputs}


def prune(
    nodes: Sequence[Node], outputs: Sequence[Var], effects: bool = True
) -> tuple[list[Node], set[Var | None]]:
    """Return the nodes that the outputs need or that have state, and the values that they use."""
    used: set[Var | None] = set(outputs)
    # A node may be needed only for a size that its data decides.
    has_dynamic = any(node.call.is_dynamic for node in nodes)
    sizes = symbols(tuple(var.constant for var in outputs))
    kept = []
    for node in reversed(nodes):
        call = node.call
        gives_size = call.is_dynamic and sizes & symbols(tuple(x.spec.shape for x in node.outputs))
        if (effects and call.is_stateful) or gives_size or not used.isdisjoint(node.outputs):
            kept.append(node)
            used.update(node.inputs)
            sizes |= node.symbols() if has_dynamic else set()
    return kept[::-1], used
