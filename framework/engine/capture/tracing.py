"""Runs a function once under the watcher and the recorder, and takes back all that it did."""

import contextvars
import inspect
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from paddle.devices import Place, current_place
from paddle.ops.core.sizes import ASSUMPTIONS

from .. import mode
from ..eager.tensor import Tensor
from ..graph.nodes import Origin, is_ours
from ..graph.value import Value
from ..tensor.pytree import leaves
from .control import aliases
from .effects import Recipes
from .entry import Entry
from .free_sizes import FreeSizes
from .guard import Guard
from .kinds import changed_since, is_constant
from .recorder import Capture
from .refusal import NeedsPath, Unrecordable, is_interruption
from .state import State
from .watcher import Watcher

#: The function, its positional arguments and its keyword arguments.
Arguments = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class Refusal(NamedTuple):
    """Why a function cannot be compiled in the states that a guard admits."""

    guard: Guard
    what: str
    origin: Origin | None


def explain(failure: BaseException) -> tuple[str, Origin | None]:
    """Return what could not be recorded, and the user's line that does it."""
    if isinstance(failure, Unrecordable):
        return f"it {failure.what}", failure.origin
    frames = [x for x in traceback.extract_tb(failure.__traceback__) if not is_ours(x.filename)]
    return str(failure), Origin(frames[-1].filename, frames[-1].lineno or 0) if frames else None


def definition_of(function: Any) -> tuple[Origin | None, list[str]]:
    """Return where a function is written, and the names of its positional parameters."""
    plain = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(plain):
        return None, []
    code = plain.__code__
    names = code.co_varnames[inspect.ismethod(function) : code.co_argcount]
    return Origin(code.co_filename, code.co_firstlineno), list(names)


def _place(arguments: Arguments) -> Place:
    return next((x.place for x in leaves(arguments[1:], Tensor)), None) or current_place()


def _check(capture: Capture) -> None:
    """Refuse what only the whole of a trace shows."""
    state = capture.state
    if refusal := capture.watcher.refusal or capture.watcher.doubt:
        raise refusal
    if state.asks_for_flags and capture.aliases.has_mixed_flags:
        raise NeedsPath("asks whether a tensor has a gradient, which depends on a branch")
    if state.asks_for_flags and not all(map(capture.keeps_flag, capture.inputs.values())):
        raise Unrecordable("uses stop_gradient, and gives a tensor a history by writing to it")
    if found := capture.deferred & state.all_names:
        raise Unrecordable(f"reads the {min(found)} of a schedule that it also steps")
    recorded = set(dir(Value))  # `hasattr` would also find what the class has as an object.
    for name, member in vars(Tensor).items():
        is_used = name in state.all_names or name.startswith("__")
        if is_used and callable(member) and name in recorded and not is_constant(member):
            raise Unrecordable(f"may use Tensor.{name}, which has been replaced")
    for x in capture.inputs if state.assumes_dense else ():
        state.require(x, f"{{}}.is_contiguous() is {x.is_contiguous()}")
        if not x.is_contiguous():
            raise Unrecordable("asks how a tensor lies in memory, and is given a strided one")


def _record(capture: Capture, run: Callable[..., Any], arguments: Arguments) -> tuple[Entry, Any]:
    function, args, kwargs = arguments
    sizes = capture.state.sizes
    ASSUMPTIONS.set(sizes.assumptions if sizes.frees else None)
    capture.keeps_symbols = sizes.frees
    with mode.using(capture), aliases.watched() as checked:
        floats = {id(x): capture.free_float(x) for x in capture.state.floats}
        args = tuple([floats.get(id(x), x) for x in args])
        kwargs = {name: floats.get(id(x), x) for name, x in kwargs.items()}
        settings = contextvars.copy_context()
        with capture.watcher.watching():
            try:
                returned = run(*args, **kwargs)
            finally:
                capture.watcher.close_generators()
        if name := changed_since(settings):
            raise Unrecordable(f"leaves the setting {name} changed")
        if capture.keeps_symbols and run is function:  # which would not pass for an `int`
            raise Unrecordable("has a size that depends on a tensor's values")
        _check(capture)
        capture.leave_stream()
        recipes = Recipes(capture, checked)
        return Entry(capture, recipes, returned), recipes.things


def trace(
    arguments: Arguments,
    run: Callable[..., Any],
    follows_path: bool,
    most_items: int,
    sizes: FreeSizes,
) -> tuple[Entry | Refusal, BaseException | None]:
    """Trace `run`, which does what the function does. Gives the failure too, if there is one."""
    (function, args, kwargs), state = arguments, State(most_items, sizes)
    watcher, capture, failure = Watcher(state), None, None
    state.origin, names = definition_of(function)
    try:
        state.follow(state.guard.constant(Tensor), Tensor, "Tensor")
        given = state.follow_arguments(function, args, kwargs, names)
        capture = Capture(state, watcher, _place(arguments), follows_path)
        entry, things = contextvars.copy_context().run(_record, capture, run, given)
    except BaseException as error:
        if is_interruption(error):
            raise
        failure = watcher.refusal or error
    finally:
        state.undo()
        if isinstance(capture, Capture):  # a cache of ops may still lead to it
            capture.close()
    if isinstance(failure, Unrecordable):  # which outlives a `finally` that a hook has cut short
        failure.__traceback__ = failure.__context__ = None
    if failure:
        return Refusal(state.finish([]), *explain(failure)), failure
    entry.guard = state.finish(things)
    return entry, None
