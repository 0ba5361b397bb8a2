"""From a file to a Program. Each variable stands for the value that it was last given."""

import contextlib
import functools
import math
from collections import ChainMap
from collections.abc import Collection
from typing import Any

import numpy as np

from paddle import ops
from paddle.engine import GRAD_ENABLED, Value, control, setting, write_in_place
from paddle.interop.model_file.building import Builder, Model, Refused, record_loop, with_free_sizes
from paddle.interop.paddle_ops.calls import literal
from paddle.interop.traced import Traced
from paddle.ops import Spec

from . import calls, flow
from .program import Op, Program, Variable, all_ops, flat

_STRUCTURAL = ("feed", "fetch", "assign", "while", flow.BRANCH)
#: What dy2static puts in a variable that is not bound yet.
_UNBOUND = 1.77113e27


class _OtherSpecs(Exception):
    """The first way of a branch has to be recorded again, now that a later one is known."""


def _is_single(x: Any) -> bool:
    return isinstance(x, Value) and x._spec.size == 1


def _or_unset(x: Any) -> Any:
    number = literal(x)
    is_unbound = isinstance(number, float) and math.isclose(number, _UNBOUND, rel_tol=1e-6)
    return control.UNSET if is_unbound else x


def _gives_way(x: Value, y: Value) -> bool:
    """Return whether one way's result can take the dtype and the number of axes of another's."""
    if not _is_single(x):
        return False
    if x.dtype is y.dtype:
        return not _is_single(y) or x.ndim < y.ndim
    if (number := literal(x)) is x or np.asarray(number).astype(y.dtype.numpy) != number:
        return False
    return literal(y) is y or number == 0


def _like(x: Any, spec: Spec) -> Any:
    return ops.reshape(ops.convert(x, spec.dtype), (1,) * spec.ndim)


def _by_column(block: list[Op], op_type: str) -> list[Op]:
    return sorted((op for op in block if op.type == op_type), key=lambda op: op.attrs["col"])


class _Reader:
    def __init__(self, source: Program, liveness: flow.Liveness, builder: Builder) -> None:
        self.source, self.results, self.builder = source, liveness.results, builder
        self.values: ChainMap[Variable, Any] = ChainMap()
        #: The stored tensors that ops have as outputs. Their users get copies.
        self.written = {x for x in flow.writes(source.ops) if x.is_stored}
        #: The specs that single elements take as the results of branches.
        self.specs: dict[tuple[Op, int, Variable], Spec] = {}
        #: What each fetch found in its variable.
        self.fetched: dict[Op, Any] = {}

    def read(self) -> Traced:
        for name, x in sorted(self.source.stored.items()):
            assert x.spec
            is_parameter = x.spec.dtype.is_inexact and x not in self.written
            self.builder.tensor(name, x.spec, is_parameter, False)
        return self.builder.build(self._record_program)

    def _record_program(self) -> None:
        for op in _by_column(self.source.ops, "feed"):
            (x,) = op.outputs["Out"]
            if x.spec is None:
                raise Refused(f"its input {x.name!r} is not a dense tensor")
            self.values[x] = self.builder.feed(x.name, x.spec, x.spec.shape)
        self._record_block(self.source.ops)
        names: set[str] = set()
        for op in _by_column(self.source.ops, "fetch"):
            name = op.inputs["X"][0].name
            if not isinstance(self.fetched[op], Value):
                raise Refused(f"its output {name!r} is not a dense tensor")
            names.add(name := f"{name}_{op.attrs['col']}" if name in names else name)
            self.builder.fetch(name, self.fetched[op])

    def _peek(self, x: Variable) -> Any:
        if x.is_stored:
            return self.builder.tensors[x.name]
        return self.values.get(x, control.UNSET)

    def _read(self, x: Variable, updated: Collection[Variable] = ()) -> Any:
        """Return a value that no later write changes, unless the op itself updates it."""
        if (value := self._peek(x)) is control.UNSET:
            raise Refused(f"it reads {x.name!r} before it has a value")
        return ops.copy(value) if x in self.written and x not in updated else value

    def _write(self, x: Variable, value: Any) -> None:
        if x.is_stored:
            if value is not self._peek(x):
                with setting(GRAD_ENABLED, False):
                    write_in_place(self._peek(x), value)
        else:
            self.values[x] = value

    def _record_block(self, block: list[Op]) -> None:
        for op in block:
            if op not in self.results or op.type == "feed":
                continue
            if op.type == "fetch":
                self.fetched[op] = self._read(op.inputs["X"][0])
                continue
            for x, value in self._outputs(op).items():
                self._write(x, value)

    def _outputs(self, op: Op) -> dict[Variable, Any]:
        if op.type == "assign":
            (x,), (y,) = flat(op.inputs), flat(op.outputs)
            return {y: self._read(x) if x.is_stored else self._peek(x)}
        if op.type == "while":
            return self._loop(op)
        if op.type == flow.BRANCH:
            return self._branch(op)
        updated = flat(op.outputs)
        inputs = {slot: [self._read(x, updated) for x in xs] for slot, xs in op.inputs.items()}
        try:
            outputs = calls.record(op, inputs, self.source.version, self.results[op])
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            raise Refused(f"its op {op.type} cannot be recorded: {error}") from error
        self.builder.ranks += [getattr(value, "ndim", None) for value in outputs.values()]
        return outputs

    def _run(
        self, block: list[Op], given: dict[Variable, Any], wanted: list[Variable]
    ) -> list[Any]:
        outer, self.values = self.values, self.values.new_child(dict(given))
        try:
            self._record_block(block)
            return [self._peek(x) for x in wanted]
        finally:
            self.values = outer

    def _handed_on(self, op: Op) -> list[Variable]:
        return sorted(self.results[op], key=lambda x: x.name)

    def _branch(self, op: Op) -> dict[Variable, Any]:
        variables, mask = self._handed_on(op), self._read(op.inputs["Mask"][0])
        seen: dict[Variable, tuple[int, Value]] = {}

        def way(n: int) -> list[Any]:
            results, is_stale = [], False
            for x, y in zip(variables, self._run(op.blocks[n], {}, variables), strict=True):
                if isinstance(y := _or_unset(y), Value):
                    if (spec := self.specs.get((op, n, x))) and _is_single(y):
                        y = _like(y, spec)
                    first, other = seen.setdefault(x, (n, y))
                    if (y.ndim, y.dtype) != (other.ndim, other.dtype):
                        if _gives_way(y, other):
                            y = _like(y, other._spec)
                        elif _gives_way(other, y) and (op, first, x) not in self.specs:
                            self.specs[op, first, x], is_stale = y._spec, True
                results.append(y)
            if is_stale:
                raise _OtherSpecs
            return results

        ways = [functools.partial(way, n) for n in range(len(op.blocks))]
        while True:
            with contextlib.suppress(_OtherSpecs):
                return dict(
                    zip(variables, control.select(ops.reshape(mask, ()), ways), strict=True)
                )
            seen.clear()

    def _loop(self, op: Op) -> dict[Variable, Any]:
        (condition,), (body,), variables = op.inputs["Condition"], op.blocks, self._handed_on(op)
        starts = dict(enumerate(map(self._peek, variables)))

        def iteration(entering: dict[int, Any]) -> tuple[Any, dict[int, Any]]:
            given = dict(zip(variables, entering.values(), strict=True))
            again, *leaving = self._run(body, given, [condition, *variables])
            return again, dict(enumerate(leaving))

        singles = {n for n, x in starts.items() if _is_single(x)}
        ends = record_loop(self._read(condition), iteration, starts, singles)
        return dict(zip(variables, ends.values(), strict=True))


def read_pdmodel(text: bytes) -> Model:
    source = Program(text)
    types = {
        op.type: op for op in all_ops(source.ops) if op.type not in (*_STRUCTURAL, *flow.GUARDS)
    }
    if unknown := [
        x for x, op in types.items() if op.blocks or not calls.schema_of(op, source.version)
    ]:
        raise Refused(f"it has ops that are not supported: {', '.join(sorted(unknown))}")
    if not _by_column(source.ops, "fetch"):
        raise Refused("it has no outputs; export the model with jit.save or save_inference_model")
    source.ops = flow.joined(source.ops)
    liveness = flow.Liveness(source.ops)
    return with_free_sizes(lambda builder: _Reader(source, liveness, builder).read())
