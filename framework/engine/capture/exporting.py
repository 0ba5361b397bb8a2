"""Records eager code for a file, which holds no Python and so has no way back to eager mode."""

import collections
import inspect
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddle.devices.errors import invalid_argument

from ..graph.nodes import Origin, is_ours
from ..tensor.operand import Operand
from ..tensor.pytree import leaves
from ..tensor.settings import setting
from .control.tensor_array import TensorArray
from .refusal import Unrecordable
from .rewriting import rewritten
from .rewriting.sequences import Indexed
from .rewriting.settings import EXPORTING
from .stores import content, differs, refill
from .trust import is_library
from .watcher import refusing_open_comparisons


@contextmanager
def _pointing_at_the_model() -> Iterator[None]:
    """Put the user's line into the message of whatever we refuse."""
    try:
        yield
    except Unrecordable as refusal:
        raise RuntimeError(
            f"(Unimplemented) the model cannot be recorded whole, at {refusal.origin}: "
            f"it {refusal.what}"
        ) from None
    except Exception as error:
        places = [(x.f_code.co_filename, n) for x, n in traceback.walk_tb(error.__traceback__)]
        users = [Origin(*place) for place in places if not is_ours(place[0])]
        is_refusal = is_ours(places[-1][0]) or type(error) in (TypeError, AttributeError)
        if users and is_refusal and error.args == (str(error),):
            error.args = (f"{error} (at {users[-1]})",)
        raise


def record(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Call a function under the current recorder, with its branches and loops as blocks."""
    with _pointing_at_the_model(), refusing_open_comparisons(), setting(EXPORTING, True):
        return rewritten(function)(*arguments)


def check_results(results: Any, function: Any) -> None:
    """Refuse the results of a function unless a file can have an output for each."""
    if any(isinstance(x, TensorArray | Indexed) for x in leaves(results)):
        code = getattr(inspect.unwrap(function), "__code__", None)
        where = f" (at {Origin(code.co_filename, code.co_firstlineno)})" if code else ""
        raise invalid_argument(
            "the model returns a list whose length depends on a tensor or on a free size, but has "
            f"to have a fixed number of outputs; stack or concat the items{where}"
        )


@contextmanager
def unchanged(model: object, part: type) -> Iterator[None]:
    """Put back what a model's parts of a class, its containers and the user's objects hold."""
    held: dict[int, tuple[Any, Any]] = {}
    pending: list[Any] = [model]
    while pending:
        thing = pending.pop()
        is_users = not (is_library(type(thing).__module__) or isinstance(thing, Operand))
        store = getattr(thing, "__dict__", thing) if isinstance(thing, part) or is_users else thing
        if isinstance(store, tuple):
            pending += store
        elif isinstance(store, dict | list | set | collections.deque) and id(store) not in held:
            held[id(store)] = store, content(store)
            pending += store.values() if isinstance(store, dict) else store
    try:
        yield
    finally:
        for store, before in held.values():
            if differs(before, content(store)):
                refill(store, before)
