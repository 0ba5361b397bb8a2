"""Follows the Python code that runs during a trace, through the interpreter's profiling hook.

It hears of each call before the call runs. So the state is noted before it can change, and a call
that would act on the world, or ask about it, ends the trace without having been made.
"""

import dis
import functools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import CodeType, FrameType, ModuleType
from typing import Any

from paddle.ops.random import Generator
from paddle.ops.sizes import Size

from ..eager.autograd import GradientMethods
from ..eager.dispatcher import Eager
from ..eager.tensor import Tensor
from ..eager.transfer import transfer
from ..graph import shapes
from ..graph.structure import children
from ..graph.value import Value
from ..mode import create_variable
from ..variables import prepare
from .refusal import Unrecordable
from .state import State, is_library

#: Modules whose compiled functions and methods depend on their arguments alone.
_PURE = {
    *("builtins", "math", "cmath", "_operator", "operator", "itertools", "_functools", "functools"),
    *("collections", "_collections", "_heapq", "_bisect", "_struct", "re", "_sre", "_abc", "sys"),
    *("_warnings", "_weakref", "_thread", "_json", "_string", "unicodedata", "numpy", "paddle"),
}
_IMPURE = print, input, open, breakpoint, globals, eval, exec
_BY_NAME = getattr, hasattr, setattr, delattr, vars, dir
#: These read no attribute of the user's objects.
_CORE = tuple(f"paddle.{name}" for name in ("engine", "ops", "devices", "tensor", "jit"))
_REFUSED = {
    **dict.fromkeys([Tensor._host.__code__, Tensor._exported.__code__], "reads a tensor's values"),
    **dict.fromkeys([Eager.apply.__code__, Eager.write.__code__], "runs an op outside the program"),
    Eager.update.__code__: "runs an op outside the program",
    Value._unreadable.__code__: "reads a tensor's values",
    **dict.fromkeys(
        [x.__code__ for x in (Generator.set_state, Generator.get_state, Generator.next_key)],
        "seeds a generator, or uses its state",
    ),
    GradientMethods.register_hook.__code__: "registers a hook",
    transfer.__code__: "moves a tensor to another place",
}
#: These would answer for the formula, and not for the value.
_REFUSED_TO_USERS = {
    Value.__repr__.__code__: "makes text of a tensor",
    **{
        method.__code__: "needs a size that depends on a tensor's values"
        for method in (Size.__eq__, Size.__hash__, Size.__repr__)
    },
}


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The attributes and the globals that some code may use."""
    used = [(x.opname, x.argval) for x in dis.get_instructions(code)]
    attributes = {name for op, name in used if op.endswith(("_ATTR", "_METHOD", "_FROM"))}
    attributes |= {x for x in code.co_consts if isinstance(x, str) and x.isidentifier()}
    found = {name for op, name in used if op.endswith(("_GLOBAL", "_NAME")) and op[:2] != "IM"}
    return frozenset({*attributes, code.co_name}), frozenset(found)


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or "paddle.ops"  # generated code has none


def _is_for_user(frame: FrameType | None) -> bool:
    """Whether the user's code is running, or standard library code that it has called."""
    while frame and (
        _module(frame).partition(".")[0] in sys.stdlib_module_names
        or _module(frame) == shapes.__name__
    ):
        frame = frame.f_back
    return frame is not None and not is_library(_module(frame))


@contextmanager
def _profiling(hook: Any) -> Iterator[None]:
    before = sys.getprofile()
    sys.setprofile(hook)
    try:
        yield
    finally:
        # Profilers that are written in C register an object, and turn themselves on.
        getattr(before, "enable", lambda: sys.setprofile(before))()


unwatched = functools.partial(_profiling, None)


def refusing_open_comparisons() -> AbstractContextManager[None]:
    """For an export: code that is not rewritten would take sizes that may be equal as unequal."""

    def hear(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code is Size.__eq__.__code__ and _is_for_user(frame.f_back):
            size, other = frame.f_locals["self"], frame.f_locals["other"]
            if (type(other) is Size and other != size) or (type(other) is int and other >= 0):
                raise Unrecordable("compares unknown sizes in code that is not rewritten", frame)

    return _profiling(hear)


class Watcher:
    def __init__(self, state: State) -> None:
        self.state = state
        #: What ended the trace. It counts even if the function went on after it.
        self.refusal: Unrecordable | None = None
        self._import: FrameType | None = None

    def watching(self, on: bool = True) -> AbstractContextManager[None]:
        return _profiling(self._hear if on else None)

    def _hear(self, frame: FrameType, event: str, function: Any) -> None:
        try:
            if self._import:
                self._import = None if frame is self._import and event == "return" else self._import
            elif event == "call":
                self._enter(frame)
            elif event == "c_call":
                self._call(frame, function)
        except Unrecordable as refusal:
            self.refusal = Unrecordable(refusal.what, frame, refusal.is_passing)
            self.refusal.remedy = (
                frame.f_locals["make"] if frame.f_code is prepare.__code__ else None
            )
            raise self.refusal from None

    def _enter(self, frame: FrameType) -> None:
        code, module = frame.f_code, _module(frame)
        if code in _REFUSED:
            raise Unrecordable(_REFUSED[code])
        if code in _REFUSED_TO_USERS and _is_for_user(frame.f_back):
            raise Unrecordable(_REFUSED_TO_USERS[code])
        if code is create_variable.__code__ or code is prepare.__code__:
            raise Unrecordable("makes a parameter or an optimizer's state", is_passing=True)
        if module.startswith("importlib"):
            self._import = frame
        elif module == "os" and _is_for_user(frame):
            raise Unrecordable("asks the operating system")
        elif not module.startswith(_CORE):
            attributes, names = names_in(code)
            self.state.note_names(attributes)
            if not is_library(module):
                self.state.note_globals(frame.f_globals, names)
                self._note_imports(code)
                if "__dict__" in attributes:
                    self._note_everything(frame)

    def _note_imports(self, code: CodeType) -> None:
        for name in code.co_names:
            if name in sys.modules and not is_library(name):
                self.state.follow(self.state.constant(sys.modules[name]), sys.modules[name])

    def _note_everything(self, frame: FrameType) -> None:
        """The code works out the names of attributes, so it may read any of the objects it has."""
        attributes, names = names_in(frame.f_code)
        owners = [*frame.f_locals.values(), *map(frame.f_globals.get, names)]
        seen = set()
        while owners:
            owner = owners.pop()
            is_namespace = isinstance(owner, ModuleType | type)
            home = (
                getattr(owner, "__module__", vars(owner).get("__name__")) if is_namespace else None
            )
            if id(owner) in seen or is_library(home) or isinstance(owner, Value):
                continue
            seen.add(id(owner))
            own = getattr(owner, "__dict__", {})
            self.state.note_names([*own, *own.get("__slots__", ())])
            owners += [own[name] for name in attributes if name in own]
            owners += owner.__bases__ if isinstance(owner, type) else [type(owner)]
            owners += (children(owner) or {}).values()

    def _call(self, frame: FrameType, function: Any) -> None:
        if function in _BY_NAME and not _module(frame).startswith(_CORE):
            self.state.note_names(x for x in frame.f_locals.values() if type(x) is str)
            if not is_library(_module(frame)):
                self._note_everything(frame)
            return
        owner = function.__self__
        if isinstance(owner, ModuleType | None):
            module = function.__module__ or "builtins"
        else:  # the class that defines a method
            kinds = (owner if isinstance(owner, type) else type(owner)).__mro__
            module = next((x for x in kinds if function.__name__ in vars(x)), type).__module__
        is_pure = module.partition(".")[0] in _PURE and not module.startswith("numpy.random")
        if (function in _IMPURE or not is_pure) and _is_for_user(frame):
            raise Unrecordable(f"calls {function.__qualname__}")
