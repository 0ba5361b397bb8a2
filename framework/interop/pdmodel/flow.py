"""Finds a program's branches, the ops that matter, and what each branch and loop hands on.

A file has no op for `if`. It guards each way, and then chooses among their results:

    conditional_block(c) {a = f(x)}                      branch(c)
    conditional_block(logical_not(c)) {b = g(x)}   ->        {b = g(x), y = b}
    y = select_input([b, a], cast(c))                        {a = f(x), y = a}
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from paddle.interop.model_file.building import Refused

from .program import Op, Variable, all_ops, flat

GUARDS = ("conditional_block", "conditional_block_infer")
BRANCH = "select_input"


def _reads(ops: list[Op]) -> set[Variable]:
    return {x for op in all_ops(ops) for x in flat(op.inputs)}


def writes(ops: list[Op]) -> set[Variable]:
    return {x for op in all_ops(ops) for x in flat(op.outputs)}


class _Test(NamedTuple):
    """A variable's value after so many writes, or the opposite of that."""

    variable: Variable
    writes: int
    is_negated: bool


class _Joiner:
    """Joins the branches of one block. Other ops go ahead of an open branch, if they can."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.branch: Op | None = None
        self.reads: set[Variable] = set()
        self.writes: set[Variable] = set()
        self.counts: Counter[Variable] = Counter()
        self.tests: dict[Variable, _Test] = {}

    def _test(self, x: Variable) -> _Test:
        test = self.tests.get(x)
        is_current = test and test.writes == self.counts[test.variable]
        return test if test and is_current else _Test(x, self.counts[x], False)

    def close(self) -> None:
        self.ops += [self.branch] if self.branch else []
        self.branch, self.reads, self.writes = None, set(), set()

    def _extend(self, condition: Variable, ways: list[list[Op]]) -> None:
        x, _, is_negated = self._test(condition)
        if is_negated and len(ways) != 2:
            x, is_negated = condition, False
        branch = self.branch
        is_same = branch and branch.inputs["Mask"] == [x] and len(branch.blocks) == len(ways)
        if not (branch and is_same) or x in self.writes:
            self.close()
            branch = self.branch = Op(BRANCH, {"Mask": [x]}, {}, blocks=[[] for _ in ways])
        for block, way in zip(branch.blocks, ways[::-1] if is_negated else ways, strict=True):
            block += way
            self.reads |= _reads(way) | {x}
            self.writes |= writes(way)

    def add(self, op: Op) -> None:
        written, test = writes([op]), None
        if op.type in GUARDS:
            if not op.attrs.get("is_scalar_condition"):
                raise Refused(
                    "it has a branch on whether tensors are empty, which is not supported"
                )
            (condition,), (way,) = op.inputs["Cond"], op.blocks
            self._extend(condition, [[], way])
        elif op.type == BRANCH:
            (mask,), choices = op.inputs["Mask"], op.inputs["X"]
            self._extend(mask, [[Op("assign", {"X": [x]}, op.outputs)] for x in choices])
        else:
            if not (
                self.writes.isdisjoint(_reads([op]) | written) and self.reads.isdisjoint(written)
            ):
                self.close()
            self.ops.append(op)
            if op.type in ("logical_not", "cast") and _is_truth(x := op.inputs["X"][0]):
                test = self._test(x)
                test = test._replace(is_negated=test.is_negated != (op.type == "logical_not"))
        self.counts.update(written)
        for x in written:
            self.tests.pop(x, None)
        self.tests |= dict.fromkeys(written, test) if test else {}


def _is_truth(x: Variable) -> bool:
    return x.spec is not None and x.spec.dtype.kind == "b"


def joined(block: list[Op]) -> list[Op]:
    """Return a block in which each branch is one op, with a block for each value of its mask."""
    joiner = _Joiner()
    for op in block:
        op.blocks = list(map(joined, op.blocks))
        joiner.add(op)
    joiner.close()
    return joiner.ops


class Liveness:
    """Finds the ops that matter. dy2static carries many variables that nothing reads."""

    def __init__(self, block: list[Op]) -> None:
        #: For each op that matters, the variables that it writes and that are read later.
        self.results: dict[Op, set[Variable]] = {}
        self._writes = {op: writes([op]) for op in all_ops(block)}
        #: The ops that check something, give a fetch or write to a stored tensor.
        self._effects = {op for op in all_ops(block) if any(map(_has_effect, all_ops([op])))}
        self._entering(block, ())

    def _entering(self, block: list[Op], leaving: Iterable[Variable]) -> set[Variable]:
        """Return the variables whose values at the start of a block matter."""
        live = set(leaving)
        for op in reversed(block):
            if not (wanted := self._writes[op] & live) and op not in self._effects:
                continue
            results = self.results.setdefault(op, set())
            results |= wanted
            if op.type == "while":
                live |= self._carried(op, results)
            else:
                live -= results
                live.update(*(self._entering(way, results) for way in op.blocks))
            live.update(x for x in flat(op.inputs) if not x.is_stored)
        return live

    def _carried(self, loop: Op, results: set[Variable]) -> set[Variable]:
        """Add what one iteration leaves for the next, and return all that the loop reads."""
        (body,) = loop.blocks
        while True:
            entering = self._entering(body, [*results, *loop.inputs["Condition"]])
            if (carried := entering & self._writes[loop]) <= results:
                return entering | results
            results |= carried


def _has_effect(op: Op) -> bool:
    is_check = not (op.outputs or op.blocks)
    return is_check or op.type == "fetch" or any(x.is_stored for x in flat(op.outputs))
