"""Seeing every eager op and its gradient. It costs nothing while nobody watches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle.ops import Op

from ..tensor.pytree import as_tuple
from .dispatcher import EAGER
from .tape import OpStep

#: Gets the op, "" or "_grad", the operands and the results. It must call no op itself.
Watcher = Callable[[Op, str, Sequence[Any], Sequence[Any]], None]

_watchers: dict[str, Watcher] = {}


def _tell(op: Op, suffix: str, operands: Sequence[Any], results: Sequence[Any]) -> None:
    for watcher in list(_watchers.values()):
        watcher(op, suffix, operands, results)


class _WatchedStep(OpStep):
    __slots__ = ()

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        pulled = list(super().pull(grads, needed))
        _tell(self.prepared.op, "_grad", grads, [grad for _, grad in pulled])
        return pulled


def _watched_apply(apply: Callable[..., Any], op: Op, operands: Any, attrs: dict[str, Any]) -> Any:
    results = apply(op, operands, attrs)
    for x in as_tuple(results):
        if x._edge and type(x._edge[0]) is OpStep:
            x._edge[0].__class__ = _WatchedStep
    _tell(op, "", operands, as_tuple(results))
    return results


def is_watched() -> bool:
    """Return whether a debugging tool wants to see every eager op, such as the check for NaN."""
    return bool(_watchers)


def watch(role: str, watcher: Watcher | None) -> Watcher | None:
    """Set or remove the watcher that has a role, for the whole process. Gives the one before."""
    previous = _watchers.pop(role, None)
    if watcher is not None:
        _watchers[role] = watcher
    EAGER.observe("watchers", _watched_apply if _watchers else None)
    return previous
