"""A Program: the recorder that users hold."""

from __future__ import annotations

import copy
import dataclasses
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from paddle.devices.errors import invalid_argument
from paddle.ops import Spec
from paddle.ops.core.sizes import Size, symbols
from paddle.ops.random.generator import Generator

from ..tensor.operand import Operand, Trainable
from ..tensor.pytree import leaves, mapped
from .blocks import Block, blocks_of
from .nodes import Graph, Node, Origin, Var, makers_of, prune, user_line
from .recorder import Recorder, resolve
from .text import one_line
from .value import Value


class Program(Recorder):
    """Ops that have been recorded, for an Executor to run."""

    why_unreadable = (
        "in static mode ops are only recorded. Put the value in the fetch_list of Executor.run, or "
        "call paddle.disable_static() to compute at once"
    )

    #: If not 0, its random numbers follow from this alone, whatever `paddle.seed` says.
    random_seed = 0
    _keys_drawn = 0
    # `paddle.static` adds these, which need a scope.
    state_dict: ClassVar[Any]
    set_state_dict: ClassVar[Any]

    def __init__(self) -> None:
        super().__init__()
        self.feeds: dict[str, Value] = {}
        #: The inputs that outlive a run: persistable Values, and eager Tensors that were used.
        self.state: dict[Var, Any] = {}
        #: What executors have made of this Program.
        self.compiled: dict[Any, Any] = {}
        self._captured: dict[Any, Var] = {}
        # The nodes and the written values as they were before the first gradient or update.
        self._forward: tuple[int, dict[Var, Var], dict[Var, Any]] | None = None

    @staticmethod
    def of(graph: Graph) -> Program:
        """Return a graph as a Program, with feeds x0, x1, ... and results out0, out1, ..."""
        program = Program()
        program.nodes = list(graph.nodes)
        program.makers = makers_of(graph.nodes)
        program.known = {*graph.inputs, *program.makers}
        for n, var in enumerate(graph.inputs):
            program.feeds[f"x{n}"] = Value(var, program)
            program.feeds[f"x{n}"].name = f"x{n}"
        program.named |= {f"out{n}": var for n, var in enumerate(graph.outputs)}
        return program

    def add_feed(self, name: str, shape: list[int | None], dtype: Any) -> Value:
        sizes = [
            Size.unknown(f"{name}.{n}") if size is None else size for n, size in enumerate(shape)
        ]
        spec = Spec(sizes, dtype)
        if name in self.feeds:
            known = self.feeds[name]
            if known.dtype is not spec.dtype or known.shape != [
                -1 if n is None else n for n in shape
            ]:
                raise invalid_argument(f"data: {name!r} is already declared, as {known!r}")
            return known
        value = self.feeds[name] = self.new_input(spec)
        value.name = name
        return value

    def adopt(self, x: Operand) -> Var:
        if not isinstance(x, Value):
            if x not in self._captured:
                self._captured[x] = self.new_input(x._spec.on(None), x.stop_gradient)._var
            var = self._captured[x]
        elif x.persistable:  # Values of one name are one variable of the scope
            var = self.named.setdefault(x.name, x._var)
            if var.spec is not x._spec:
                raise invalid_argument(
                    f"the name {x.name!r} stands for both {var.spec} and {x._spec}"
                )
        else:
            raise invalid_argument(
                f"{x!r} belongs to another Program; use it under the program_guard that made it"
            )
        self.known.add(var)
        self.state.setdefault(var, x)
        return var

    def become(self, target: Operand, make: Callable[[Any], Any]) -> None:
        if (name := vars(target).get("_name")) and self.feeds.get(name) is target:
            self.feeds[name] = copy.copy(self.feeds[name])  # the feed stays as declared
        super().become(target, make)
        if name and name not in self.feeds:
            self.named[name] = target._var

    def create_var(
        self, name: str | None = None, shape: Sequence[int | None] = (), dtype: Any = "float32"
    ) -> Value:
        """Return a value with no elements yet, for `py_func` to give them to."""
        sizes = [Size.unknown("size") if size in (None, -1) else size for size in shape]
        value = self.new_input(Spec(sizes, dtype))
        value.name = name or value.name
        return value

    def global_seed(self, seed: int = 0) -> None:
        """Give the Program a random stream of its own, or with 0 the process's."""
        self.random_seed, self._keys_drawn = seed, 0

    def next_key(self) -> int:
        """Return the next random key that follows from `random_seed`."""
        generator = Generator(0)
        generator.set_state((self.random_seed, self._keys_drawn))
        self._keys_drawn += 1
        return generator.next_key()

    def initialize(self, variable: Value, value: Value) -> None:
        """Set a persistable value without reading it, as a startup Program does."""
        self.latest[self.identify(variable)] = self.current(self.identify(value))

    def origin(self) -> Origin:
        return user_line(sys._getframe(1))

    def begin_training(self) -> None:
        """Mark where the parameters' gradients begin: `clone(for_test=True)` stops there."""
        self._forward = self._forward or (len(self.nodes), dict(self.latest), dict(self._views))

    def all_parameters(self) -> list[Any]:
        """Return the parameters. As in Paddle, the last to be made comes first."""
        return [x for x in reversed(self.state.values()) if isinstance(x, Trainable)]

    def list_vars(self) -> list[Any]:
        """Return the feeds and the persistable values."""
        return [*self.feeds.values(), *self.state.values()]

    def var(self, name: str) -> Value:
        """Return the value of that name."""
        if name not in self.named:
            raise invalid_argument(
                f"the Program has no value named {name!r}, only {list(self.named)}"
            )
        var = self.named[name]
        return self.state[var] if var in self.state else self.feeds.get(name, Value(var, self))

    def global_block(self) -> Program:
        """A Program is its own outermost block."""
        return self

    current_block = global_block

    @property
    def program(self) -> Program:
        return self

    @property
    def blocks(self) -> list[Program]:
        """The Program, and then each branch and loop body as a Program to read."""
        inner = (block for node in self.nodes for block in blocks_of(node.call))
        return [self, *(each for block in inner for each in Program.of(block.graph).blocks)]

    @property
    def num_blocks(self) -> int:
        """How many `blocks` there are."""
        return len(self.blocks)

    def block(self, index: int) -> Program:
        """Return one of `blocks`."""
        return self.blocks[index]

    def num_ops(self) -> int:
        """Return how many ops all the blocks hold."""
        return sum(len(block.nodes) for block in self.blocks)

    def has_var(self, name: str) -> bool:
        """Return whether `var` finds a value of that name."""
        return name in self.named

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """Return the ops as text, one on each line."""
        return str(self)

    def forward_writes(self) -> dict[Var, Var]:
        """Return what the values that are written to hold before any gradient or update."""
        return self._forward[1] if self._forward else self.latest

    @property
    def ops(self) -> list[Node]:
        """The ops of the outermost block, in order."""
        return list(self.nodes)

    def clone(self, for_test: bool = False) -> Program:
        """Return a copy that shares this Program's values so far, which either can fetch.

        With `for_test`, it has no gradients or updates, and ops such as dropout stop training.
        """
        twin = object.__new__(type(self))
        for name, value in self.__getstate__().items():
            setattr(twin, name, copy.copy(value) if isinstance(value, dict | list | set) else value)
        twin.mode = twin
        if for_test:
            if self._forward:
                count, latest, views = self._forward
                twin.nodes, twin.latest, twin._views = self.nodes[:count], dict(latest), dict(views)
                twin.known -= {var for node in self.nodes[count:] for var in node.outputs}
            twin.nodes, twin._forward = [_for_test(node) for node in twin.nodes], None
            twin.makers = makers_of(twin.nodes)
        return twin

    def needed_feeds(self, outputs: Sequence[Var]) -> dict[str, Value]:
        """Return the feeds whose values or sizes are among the outputs, or are read by an op."""
        read = {*outputs, *(var for node in self.nodes for var in node.inputs)}
        sizes = symbols(tuple(var.constant for var in outputs))
        sizes.update(*map(Node.symbols, self.nodes))
        return {k: x for k, x in self.feeds.items() if x._var in read or sizes & symbols(x.dims)}

    def _prune(self, targets: Any) -> Program:
        """Keep only the ops, feeds and persistable values that the targets need, in place."""
        return self._prune_with_input((), targets)

    def _prune_with_input(self, feeded_vars: Any, targets: Any) -> Program:
        """Prune for the targets, and make feeds of some values, in place."""
        fed, outputs = (
            [self.current(self.identify(x)) for x in leaves(values, Operand)]
            for values in (feeded_vars, targets)
        )
        given = set(fed)
        nodes = [x for x in self.nodes if not x.outputs or not given.issuperset(x.outputs)]
        self.nodes, used = prune(nodes, outputs, effects=False)
        self.makers, self._forward = makers_of(self.nodes), None
        self.known &= {*used, *self.makers}
        self.feeds = self.needed_feeds(outputs)
        for x, var in zip(leaves(feeded_vars, Value), fed, strict=True):
            if var in used and var not in self.makers:
                self.feeds[x.name] = fed_value = Value(var, self)
                fed_value.name = x.name
        self.state = {var: x for var, x in self.state.items() if var in used}
        self.latest = {var: new for var, new in self.latest.items() if new in used}
        self.compiled.clear()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "compiled": {}}

    def __str__(self) -> str:
        names = {var: f"%{name}" for name, var in self.named.items()}

        def show(var: Var | None) -> str:
            if var is None or var.constant is not None:
                return repr(var and var.constant)
            return names.setdefault(var, f"%{len(names)}")

        lines = [f"{show(x._var)}: {x._spec} = data()" for x in self.feeds.values()]
        for var, x in self.state.items():
            kind = "parameter" if isinstance(x, Trainable) else "variable"
            lines.append(f"{show(var)}: {var.spec} = {kind}()")
        for call, inputs, outputs, *_ in self.nodes:
            arguments = [*map(show, inputs), *(f"{k}={v!r}" for k, v in call.attrs.items())]
            results = ", ".join(f"{show(var)}: {var.spec}" for var in outputs)
            lines.append(f"{results} = {call.op.name}({', '.join(arguments)})")
        lines += [
            f"{show(var)} <- {show(self.latest[var])}" for var in self.state if var in self.latest
        ]
        return "\n    ".join(["Program {", *map(one_line, lines)]) + "\n}"

    __repr__ = __str__


def _block_for_test(block: Block) -> Block:
    nodes = list(map(_for_test, block.graph.nodes))
    return Block(block.graph._replace(nodes=nodes), block.sizes)


def _for_test(node: Node) -> Node:
    call = node.call
    if blocks_of(call):  # not resolved again, which would make new unknown sizes
        attrs = mapped(_block_for_test, call.attrs, Block)
        return node._replace(call=dataclasses.replace(call, attrs=attrs, derived={}))
    if not call.attrs.get("training"):
        return node
    return node._replace(call=resolve(call.op, call.specs, call.attrs | {"training": False}))
