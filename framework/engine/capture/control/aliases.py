"""Tensors that share memory in eager mode on some runs, while a recording keeps them apart.

The result of a branch *may alias* what the branch gave for it, and `x[i]` may alias `x` for an `i`
that only a run knows. After a write to one, the others are stale, and using them is an error.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.ops.core.spec import SCALARS

from ...graph.blocks import Block, BlockRecorder
from ...graph.nodes import Node, Var
from ...graph.recorder import Recorder
from ...graph.value import Value
from ...tensor.modes import current_mode
from ...tensor.operand import Operand
from ...tensor.pytree import leaves
from ...tensor.settings import setting

#: Among the values that a result may be in eager mode: a Python number, which is no tensor at all.
NUMBER = Var(SCALARS[bool])


#: With a tensor like its result, these give the same for a number as for a tensor of that number.
_ARITHMETIC = ops.add, ops.subtract, ops.multiply


class AliasAnalysis:
    """Hears what a recorder does, and knows which of its values may alias."""

    def __init__(self) -> None:
        self.may_alias: dict[Var, set[Var]] = {}
        self.stale: set[Var] = set()
        #: The results of ops. Others, such as arguments and parameters, are seen after the run.
        self.made: set[Var] = set()
        self.picked: set[Var] = set()
        #: For a result of a block: what it is in eager mode if that block has run, or has not.
        self.passes: dict[Var, list[tuple[Block, bool | None, set[Var]]]] = {}
        #: Results of blocks that have been used in a way that could tell a number from a tensor.
        self.told: set[Var] = set()
        #: Whether some result has a gradient on only some paths.
        self.has_mixed_flags = False

    def may_pass(self, values: Iterable[Var]) -> bool:
        return any(var in self.passes for var in values)

    def memory_in_run(self, var: Var, ran: Collection[Block]) -> set[Var]:
        """Return the values whose memory one may have in eager mode, in a run of these blocks."""
        found, pending = {var}, [var]
        while pending:
            for block, has_run, roots in self.passes.get(pending.pop(), ()):
                if has_run in (None, block in ran):
                    pending += roots - found
                    found |= roots
        return found

    def using(self, recorder: Recorder, var: Var) -> None:
        if self.stale and _root(recorder, var) in self.stale:
            raise refusal()

    def wrote(self, recorder: Recorder, var: Var) -> None:
        others = self.may_alias.get(_root(recorder, var), set())
        if not others <= self.made:
            raise refusal()
        self.stale |= others

    def flagging(self, var: Var) -> None:
        if var in self.may_alias and var not in self.picked:
            raise refusal()

    def recorded(self, recorder: Recorder, node: Node, operands: Sequence[Any]) -> None:
        op, result = node.call.op, node.outputs[0]
        self.made.update(node.outputs)
        if self.passes and "results" not in node.call.attrs:  # which a block's op hands on
            joined = [x for x in operands if x and _root(recorder, x) in self.passes]
            is_alike = op in _ARITHMETIC and all(x.spec is result.spec for x in operands)
            if not (is_alike and not joined[1:]):
                self.told.update(_root(recorder, x) for x in joined)
        is_pick = op is ops.gather and not any(x.spec.ndim for x in operands[1:])
        if op is ops.copy and (view := recorder._views.get(operands[0])):
            is_pick = view.call.op is ops.transpose and view.parent in self.picked  # `x[:, i]`
        if is_pick:
            self.picked.add(result)
            note(Value(result, recorder), memory(recorder, Value(operands[0], recorder)))


_ANALYSIS: ContextVar[AliasAnalysis | None] = ContextVar("alias_analysis", default=None)


def _recorder() -> Recorder:
    """Return the current mode, which is a recorder wherever there is an analysis."""
    return cast(Recorder, current_mode())


def is_watched() -> bool:
    return _ANALYSIS.get() is not None


def refusal() -> Exception:
    return invalid_argument(
        "a tensor is changed in place, and whether another shares its memory depends on a "
        "tensor's value; clone() one of them"
    )


def _root(recorder: Recorder, var: Var) -> Var:
    """Return the value that owns another's memory, in the outermost recorder that has it."""
    var = recorder.root_of(var)
    if not isinstance(recorder, BlockRecorder):
        return var
    outer = next((x for x, own in recorder.captured.items() if own is var), None)
    return var if outer is None else _root(recorder.outer, outer)


def roots_of(recorder: Recorder, tree: Any) -> set[Var]:
    """Return the values that own the memory of a tree's tensors."""
    tensors = [x for x in leaves(tree, Operand) if not x._spec.weak]
    return {_root(recorder, recorder.identify(x)) for x in tensors}


def memory(recorder: Recorder, tree: Any) -> set[Var]:
    """Return the values whose memory the tensors of a tree may have."""
    if (analysis := _ANALYSIS.get()) is None:
        return set()
    roots = roots_of(recorder, tree)
    return roots.union(*(analysis.may_alias.get(var, ()) for var in roots))


def tell(x: Any) -> None:
    """Note that Python asks something of a tensor which a number would answer otherwise."""
    if (analysis := _ANALYSIS.get()) and isinstance(x, Value):
        analysis.told.add(_root(x._recorder, x._var))


def may_be_one(a: Any, b: Any) -> bool:
    """Return whether eager mode would have one tensor for both, on some path."""
    analysis, recorder = _ANALYSIS.get(), _recorder()
    if not (analysis and analysis.passes and isinstance(a, Operand) and isinstance(b, Operand)):
        return False
    is_joined = analysis.may_pass(roots_of(recorder, [a, b]))
    return is_joined and not memory(recorder, a).isdisjoint(memory(recorder, b))


def note_passing(result: Value, block: Block, has_run: bool | None, roots: set[Var]) -> None:
    """Note that a result is one of some values if a block has run, has not, or either."""
    if (analysis := _ANALYSIS.get()) and not result._spec.weak:
        analysis.passes.setdefault(result._var, []).append((block, has_run, roots))


def note(result: object, others: Iterable[Var]) -> None:
    """Note that a new tensor may be any of these in eager mode."""
    if (analysis := _ANALYSIS.get()) and isinstance(result, Value) and not result._spec.weak:
        for other in set(others) - {result._var}:
            analysis.may_alias.setdefault(result._var, set()).add(other)
            analysis.may_alias.setdefault(other, set()).add(result._var)


def derived(result: Any, *sources: Any) -> Any:
    others = memory(_recorder(), sources)
    for x in leaves(result):
        note(x, others)
    return result


@contextmanager
def watched() -> Iterator[Callable[[Any], Any]]:
    """Track what may alias. Gives a function that checks a tree of results, and returns it."""
    recorder = _recorder()

    def checked(results: Any) -> Any:
        memory(recorder, [x for x in leaves(results) if getattr(x, "_recorder", None) is recorder])
        return results

    before, recorder.aliases = recorder.aliases, _ANALYSIS.get() or AliasAnalysis()
    try:
        with setting(_ANALYSIS, recorder.aliases):
            yield checked
    finally:
        recorder.aliases = before
