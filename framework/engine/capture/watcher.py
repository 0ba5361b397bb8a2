"""Follows the Python code that runs during a trace, through the interpreter's tracing hook.

It hears of each line before the line runs, and has the state meet all that the line names. So
what the line reads is guarded, what it changes can be taken back, and a line that could act on the
world or ask about it ends the trace without having run.
"""

import collections
import functools
import gc
import importlib.util
import inspect
import logging
import sys
import warnings
import weakref
from builtins import id  # not the spy that takes its place, which is slow
from contextlib import AbstractContextManager
from types import CodeType, FrameType, GeneratorType
from typing import Any

from paddle import ops
from paddle.devices.numpy_versions import module_name
from paddle.ops.core.sizes import Size

from ..graph.nodes import Origin
from ..graph.value import Value
from . import journal, spies
from .bytecode import Uses, is_returning, uses_by_line
from .control.tensor_array import TensorArray
from .core_calls import check_call, is_for_user
from .refusal import NeedsPath, Revocable, Unrecordable, is_interruption, signal_handlers
from .state import State
from .trust import REFLECTIVE, Author, author_at, author_of

#: The variable through which rewritten code reaches its helpers. Other new names start with it.
RUNTIME = "_jit"

_FLAGS = frozenset({"stop_gradient", "requires_grad", "requires_grad_", "is_leaf", "detach_"})
_STRUCTURAL = frozenset({"__class__", "__dict__", "__code__", "__bases__"})


_NOTHING = Uses()
_IMITATORS = Value, Size, TensorArray
_MEMMAP = module_name("numpy._core.memmap")
#: Nobody replaces these to change what a library does.
_QUIET = spies.SPIES.keys() - {"print"}
#: Through these, `copy` and `pickle` take all of an object's attributes.
_WHOLESALE = "__dict__", "__reduce_ex__", "__reduce__", "__getstate__", "__deepcopy__", "__copy__"
_TRUSTED = Author.CORE, Author.PURE
_CACHING = functools.cached_property.__get__.__code__  # which takes a lock in Python 3.11
_QUERIES: dict[CodeType, Any] = {
    x.__code__: x for x in (logging.getLogger, logging.Logger.isEnabledFor)
}
#: These need no watching, nor does what they call.
_TRUSTED_CALLS = {*_QUERIES, inspect.signature.__code__, inspect.getfullargspec.__code__}


def _is_joined(x: Any) -> bool:
    return type(x) is Value and x._recorder.aliases and x._recorder.aliases.may_pass([x._var])


class _Tracing(AbstractContextManager[None]):
    """Sets the tracing hook for a block. No code that a watcher could stop lies on the way out."""

    def __init__(self, hook: Any) -> None:
        self._hook = hook

    def _switch(self, old: Any, new: Any) -> None:
        if isinstance(old, Watcher) or isinstance(new, Watcher):
            spies.install(isinstance(new, Watcher))
        sys.settrace(new)

    def __enter__(self) -> None:
        self._before = sys.gettrace()
        self._switch(self._before, self._hook)

    def __exit__(self, *_: object) -> None:
        self._switch(self._hook, self._before)


unwatched = functools.partial(_Tracing, None)


def refusing_open_comparisons() -> AbstractContextManager[None]:
    """Refuse comparisons of unknown sizes in code that an export has not rewritten."""

    def hear(frame: FrameType, *_: Any) -> None:
        if frame.f_code is Size.__eq__.__code__ and is_for_user(frame.f_back):
            size, other = frame.f_locals["self"], frame.f_locals["other"]
            if (type(other) is Size and other != size) or (type(other) is int and other >= 0):
                raise Unrecordable("compares unknown sizes in code that is not rewritten", frame)

    return _Tracing(hear)


class _Code:
    """What a watcher knows of one function."""

    def __init__(self, frame: FrameType) -> None:
        self.code, self.namespace, self.author = frame.f_code, frame.f_globals, author_at(frame)
        self.module = str(frame.f_globals.get("__name__"))
        self.lines = uses_by_line(self.code) if self.author not in _TRUSTED else {}
        is_generator = self.code.co_flags & inspect.CO_GENERATOR
        self.cleans_up = is_generator and any(uses.handles for uses in self.lines.values())
        self.has_self = any(uses.own for uses in self.lines.values())
        #: The lines that need no second look, by the `id` of the `self` that they ran with.
        self.seen: dict[int, set[int | None]] = collections.defaultdict(set)
        #: For the core: whether a call needs a closer look.
        self.is_notable = True


class Watcher(spies.Listener):
    def __init__(self, state: State) -> None:
        self.state = state
        #: What ended the trace. It counts even if the function went on after it.
        self.refusal: Unrecordable | None = None
        #: Set if an error of the core has come to the user's code. Eager mode might not raise it.
        self.doubt: Unrecordable | None = None
        self._codes: dict[tuple[int, int], _Code] = {}
        self._handlers = signal_handlers()
        self._trusted_call: FrameType | None = None
        self._resumer: Any = None
        #: The frames of generators that may run more code when they are closed.
        self._generators: set[FrameType] = set()

    def watching(self, on: bool = True) -> AbstractContextManager[None]:
        return _Tracing(self if on else None)

    def close_generators(self) -> None:
        """End those that the function has left half way, which would run unwatched when freed."""
        if self._generators:
            with unwatched():
                found = [x for x in gc.get_objects() if type(x) is GeneratorType]
            for generator in [x for x in found if x.gi_frame in self._generators]:
                generator.close()

    # The interpreter's hooks

    def __call__(self, frame: FrameType, event: str, _: Any) -> Any:
        """Hear of a call. Gives the hook for its lines, if they are to be watched."""
        if self._trusted_call:
            return None
        key = id(frame.f_code), id(frame.f_globals)
        known = self._codes.get(key) or self._codes.setdefault(key, _Code(frame))
        if not known.is_notable:
            return None
        try:
            return self._enter(frame, known)
        except BaseException as error:
            frame.f_trace = self._hook(known, None)
            raise self._stop(frame, error) from None

    def _hook(self, known: _Code, owner: Any) -> Any:
        """Return the hook for the lines of one call. `owner` stands for its `self`."""
        return functools.partial(self._step, known, owner, known.seen[id(owner)])

    def _step(
        self, known: _Code, owner: Any, seen: set[Any], frame: FrameType, event: str, argument: Any
    ) -> Any:
        try:
            if event == "line" and (self.refusal or frame.f_lineno not in seen):
                self._reach(frame, known, owner, frame.f_lineno)
            elif event == "exception":
                self._unwind(frame, known, *argument[1:])
            elif event == "return" and known.cleans_up and is_returning(frame):
                self._generators.discard(frame)
        except BaseException as error:
            raise self._stop(frame, error) from None
        return frame.f_trace

    def _leave(self, frame: FrameType, event: str, result: Any) -> Any:
        """Wait for the end of a trusted call. The guard asks a logger's questions again."""
        if event == "return":
            self._trusted_call, state = None, self.state
            if function := _QUERIES.get(frame.f_code):
                arguments = inspect.getargvalues(frame)
                ask = functools.partial(function, *map(arguments.locals.get, arguments.args))
                state.follow(f"{state.guard.constant(ask)}()", result, function.__name__)
            elif frame.f_code.co_name == "_gcd_import" and result:  # for `import_module`
                state.follow(state.guard.constant(result), result, result.__name__)
        return self._leave

    def _stop(self, frame: FrameType, error: BaseException) -> BaseException:
        """Note a refusal that a hook is about to raise, and see to it that watching goes on.

        Python then turns tracing off and drops the frame's hook, which is the cue to turn it on
        again. Otherwise `finally` blocks would run unwatched.
        """

        def resume(_: Any) -> None:
            frame.f_trace = self._hook(_Code(frame), None)
            sys.settrace(self)

        self.refusal = self.refusal or (
            error
            if isinstance(error, Unrecordable)
            else Unrecordable(f"cannot be followed: {error!r}", frame)
        )
        self._resumer = weakref.ref(frame.f_trace, resume)
        if not isinstance(error, Exception | Unrecordable) or is_interruption(error):
            return error
        # A generator that is being closed would report any other exception as ignored.
        return GeneratorExit() if frame.f_code.co_flags & inspect.CO_GENERATOR else self.refusal

    def hear(self, name: str, caller: Any, *args: Any, **kwargs: Any) -> None:
        state, (thing, attribute, *_) = self.state, (*args, None, None)
        is_users = author_at(caller) is Author.USER
        if name == "print" or kwargs:
            raise Unrecordable(f"calls {name} in a way that cannot be recorded", caller)
        if name == "warn":
            ops.host_effect(action=Revocable(journal.warning(caller, *args)))
        elif type(thing) is Size or (type(thing) is Value and thing._spec.weak):
            if is_users:
                raise Unrecordable(f"calls {name} on a number that depends on a tensor", caller)
        elif _is_joined(thing) and is_users and not hasattr(Value, str(attribute)):
            raise NeedsPath(f"calls {name} on a tensor that a branch or a loop gives", caller)
        elif name in ("id", "hash") and is_users:
            for item in thing if type(thing) is tuple else [thing]:
                state.pin(item)
        elif isinstance(attribute, str):
            with unwatched():
                self._check_names({attribute}, {attribute} if name[0] in "sd" else set(), caller)
                state.note_names([attribute], thing)
                if attribute in _WHOLESALE:
                    state.assigns_any = True
                    state.expose(thing)

    # Calls

    def _enter(self, frame: FrameType, known: _Code) -> Any:
        code, module, author = known.code, known.module, known.author
        if author is Author.CORE:
            known.is_notable = check_call(self.state, frame)
            return None
        caller: Any = frame.f_back
        is_trusted = code in _TRUSTED_CALLS or (
            code in self._handlers and code not in self.state.codes
        )
        if module.startswith("importlib._bootstrap") or is_trusted:
            self._trusted_call = frame
            return self._leave
        if module == _MEMMAP:
            raise Unrecordable("maps a file")
        if code is _CACHING:
            self.state.note_assigned([frame.f_locals["self"].attrname])
            return None
        known.is_notable = author is not Author.PURE
        if not known.is_notable or (
            author is Author.LIBRARY and not caller.f_trace and code not in self.state.codes
        ):
            return None
        if module == "paddle.utils.unique_name" and code.co_name == "generate":
            raise Unrecordable("draws a new name")
        if module in ("warnings", "_py_warnings"):
            with warnings.catch_warnings():  # so that Python forgets having given the warning
                raise Unrecordable("gives a warning")
        if known.cleans_up:
            self._generators.add(frame)
        owner = self.state.owner_for(frame.f_locals.get("self")) if known.has_self else None
        if None not in known.seen[id(owner)]:
            self.state.note_names([code.co_name] if code.co_name.startswith("__") else [], owner)
            self._reach(frame, known, owner, None)
        return self._hook(known, owner)

    # Lines

    def _reach(self, frame: FrameType, known: _Code, owner: Any, line: int | None) -> None:
        uses, state = known.lines.get(line, _NOTHING), self.state
        if self.refusal:  # only blocks of `with` may end, since they restore the framework's state
            is_ours = known.author is Author.FRAMEWORK or known.module == "contextlib"
            if not (is_ours or uses.ends_with_block or line is None):
                raise self.refusal
        is_users = known.author is Author.USER
        if is_users and line:
            state.origin = Origin(known.code.co_filename, line)
            state.asks_for_flags |= not _FLAGS.isdisjoint(uses.attributes)
        self._check_names(uses.attributes.union(uses.own, *uses.paths), uses.assigned, frame)
        is_as_written = is_users and RUNTIME not in known.code.co_freevars
        if asks_type := is_as_written and uses.typed:
            variables = {**frame.f_globals, **frame.f_locals}
            if any(x not in variables or type(variables[x]) in _IMITATORS for x in uses.typed):
                raise Unrecordable("asks for a tensor's type in code that is not rewritten")
        state.note_names([*uses.attributes, *(f" {name}" for name in uses.cells)])
        state.note_names(uses.own, owner)
        for path in uses.paths:
            self._use_global(frame, path, known.author)
        for level, taken, name in uses.imports:
            self._use_import(frame, level, taken, name)
        state.assigns_cells |= uses.assigns_cell and bool(known.code.co_freevars)
        state.assigns_ours |= bool(uses.exposed)
        state.assigns_any |= bool(uses.exposed) and known.author is not Author.FRAMEWORK
        if not (uses.exposed or asks_type) or known.author is Author.FRAMEWORK:
            return known.seen[id(owner)].add(line)
        variables = {**frame.f_globals, **frame.f_locals}
        for variable in uses.exposed:
            state.expose(variables[variable]) if variable in variables else state.expose_all()

    def _check_names(self, used: set[str], assigned: set[str], frame: FrameType) -> None:
        self.state.note_assigned(assigned)
        found = (used & REFLECTIVE) | (assigned & _STRUCTURAL)
        if found and author_at(frame) is not Author.FRAMEWORK:
            raise Unrecordable(f"uses {min(found)}, whose effects cannot be followed", frame)

    def _use_global(self, frame: FrameType, path: tuple[str, ...], author: Author) -> None:
        name, is_users = path[0], author is Author.USER
        if path == ("sys", "exc_info") and not is_users:  # with which `contextlib` chains errors
            return
        if name in frame.f_globals or is_users:
            self.state.note_path(frame.f_globals, path, author is Author.FRAMEWORK)
        is_followed = path == ("vars",) or (path == ("locals",) and not frame.f_code.co_freevars)
        if not (name in frame.f_globals or is_followed or (name in _QUIET and not is_users)):
            self.state.note_path(frame.f_builtins, path, author is Author.FRAMEWORK)

    def _use_import(self, frame: FrameType, level: int, taken: Any, name: str) -> None:
        whole = importlib.util.resolve_name("." * level + name, frame.f_globals.get("__package__"))
        names = [whole, *(f"{whole}.{x}" for x in taken if not hasattr(sys.modules.get(whole), x))]
        top, *rest = whole.split(".")
        if top not in sys.modules and not importlib.util.find_spec(top):
            return self.state.note_path(sys.modules, (top,), False)  # so the import will fail
        if not all(x in sys.modules for x in names):
            if author_of(whole) is Author.USER:
                raise Unrecordable(f"imports {whole}, which is not loaded", is_passing=True)
            __import__(whole, fromlist=taken)
        paths: list[tuple[str, ...]] = [(whole, x) for x in taken]
        for path in paths or [(top,)]:
            self.state.note_path(sys.modules, path, author_at(frame) is Author.FRAMEWORK)
        self.state.note_names(() if taken else rest)

    def _unwind(self, frame: FrameType, known: _Code, error: BaseException, trace: Any) -> None:
        if isinstance(error, Unrecordable):
            self.refusal = self.refusal or error
        elif known.author is Author.USER and isinstance(error, Exception) and trace:
            while trace.tb_next:
                trace = trace.tb_next
            is_absence = isinstance(error, StopIteration | AttributeError)
            if author_at(trace.tb_frame) is Author.CORE and not is_absence:
                self.doubt = Unrecordable(f"handles an op's {type(error).__name__}", frame)
