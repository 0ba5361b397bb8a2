"""Tensors that share memory in eager mode on some runs, while a recording keeps them apart.

Such *rivals* are the result of a branch and what a way gave for it, or `x` and `x[i]` for an `i`
that only a run knows. After a write to one, the others are spoiled, and using them is an error.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument

from .graph.nodes import Node, Var
from .graph.operand import Operand, current_mode
from .graph.state import setting
from .graph.structure import leaves
from .graph.value import Value


class _Doubts:
    """A recorder's `observer`."""

    def __init__(self) -> None:
        self.rivals: dict[Var, set[Var]] = {}
        self.spoiled: set[Var] = set()
        #: The results of ops. Others, such as arguments and parameters, are seen after the run.
        self.made: set[Var] = set()
        self.picked: set[Var] = set()

    def using(self, recorder: Any, var: Var) -> None:
        if self.spoiled and _root(recorder, var) in self.spoiled:
            raise refusal()

    def wrote(self, recorder: Any, var: Var) -> None:
        rivals = self.rivals.get(_root(recorder, var), set())
        if not rivals <= self.made:
            raise refusal()
        self.spoiled |= rivals

    def flagging(self, var: Var) -> None:
        if var in self.rivals and var not in self.picked:
            raise refusal()

    def recorded(self, recorder: Any, node: Node, operands: Sequence[Any]) -> None:
        op, result = node.call.op, node.outputs[0]
        self.made.update(node.outputs)
        is_pick = op is ops.gather and not any(x.spec.ndim for x in operands[1:])
        if op is ops.copy and (view := recorder._views.get(operands[0])):
            is_pick = view.call.op is ops.transpose and view.parent in self.picked  # `x[:, i]`
        if is_pick:
            self.picked.add(result)
            note(Value(result, recorder), memory(recorder, Value(operands[0], recorder)))


_DOUBTS: ContextVar[_Doubts | None] = ContextVar("doubts", default=None)


def is_watched() -> bool:
    return _DOUBTS.get() is not None


def refusal() -> Exception:
    return invalid_argument(
        "a tensor is changed in place, and whether another shares its memory depends on a "
        "tensor's value; clone() one of them"
    )


def _root(recorder: Any, var: Var) -> Var:
    var = recorder._views[var].root if var in recorder._views else var
    outer = next((x for x, own in getattr(recorder, "captured", {}).items() if own is var), None)
    return var if outer is None else _root(recorder.outer, outer)


def memory(recorder: Any, nest: Any) -> set[Var]:
    """The values whose memory the tensors of a nest may have."""
    if (doubts := _DOUBTS.get()) is None:
        return set()
    tensors = [x for x in leaves(nest) if isinstance(x, Operand) and not x._spec.weak]
    roots = {_root(recorder, recorder.identify(x)) for x in tensors}
    return roots.union(*(doubts.rivals.get(var, ()) for var in roots))


def note(result: Any, others: Iterable[Var]) -> None:
    """A new tensor may be any of these in eager mode."""
    if (doubts := _DOUBTS.get()) and isinstance(result, Value) and not result._spec.weak:
        for other in set(others) - {result._var}:
            doubts.rivals.setdefault(result._var, set()).add(other)
            doubts.rivals.setdefault(other, set()).add(result._var)


def derived(result: Any, *sources: Any) -> Any:
    others = memory(current_mode(), sources)
    for x in leaves(result):
        note(x, others)
    return result


@contextmanager
def watched(recorder: Any) -> Iterator[Callable[[Any], Any]]:
    """Watch for rivals. Gives a function that checks a nest of results, and returns it."""

    def checked(results: Any) -> Any:
        memory(recorder, [x for x in leaves(results) if getattr(x, "_recorder", None) is recorder])
        return results

    before, recorder.observer = recorder.observer, _DOUBTS.get() or _Doubts()
    try:
        with setting(_DOUBTS, recorder.observer):
            yield checked
    finally:
        recorder.observer = before
