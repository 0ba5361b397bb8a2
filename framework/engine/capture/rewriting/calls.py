"""Decides what runs in place of each thing that rewritten code calls."""

import ast
import functools
import inspect
import itertools
import types
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from ... import mode
from ...tensor.operand import Operand
from ...tensor.settings import setting
from ..control import aliases
from ..control.tensor_array import TensorArray
from ..trust import is_library
from ..watcher import unwatched
from . import arithmetic, blocks, collecting, loops, maths, operators, sequences, tensor_lists
from .builtin import STAND_INS
from .expressions import Calls
from .flow import MAY_GIVE_NONE, Flow
from .settings import CODE_LOG, EXPORTING, LEFT_ALONE, SEQUENCES
from .source import RUNTIME, code_of, tree_of
from .statements import FLOW, Statements, can_rewrite

_REWRITING = ContextVar("rewriting", default=False)
is_rewriting = _REWRITING.get

_RESUMES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
#: The methods through which our layers call the user's layers and hooks.
_PASSAGES = "__call__", "_call_with_hooks", "forward"
_BY_KEY = "get", "pop", "setdefault", "add", "discard"
_COMPILED = type, types.BuiltinFunctionType, np.ufunc, type(np.sum)


class _Source:
    """A function, as a key that depends on its code alone."""

    def __init__(self, function: Any) -> None:
        self.code, self.namespace = function.__code__, function.__globals__

    def __hash__(self) -> int:
        return id(self.code)

    def __eq__(self, other: Any) -> bool:
        return self.code is other.code


def _is_users(module: str | None) -> bool:
    return not is_library(module) or module == loops.__name__


@functools.lru_cache(maxsize=2048)
def _code(source: _Source) -> types.CodeType | None:
    with unwatched():
        code, found = source.code, tree_of(source.code, source.namespace)
        if not found or not can_rewrite(function := found[0]):
            return None
        if not _is_users(source.namespace.get("__name__")):
            function.body = list(map(Calls(function).visit, function.body))
        else:
            function.body = Statements(function, code.co_freevars).of_function(function)
            if CODE_LOG.hasHandlers():
                text = ast.unparse(ast.fix_missing_locations(function))
                CODE_LOG.info("# %s\n%s", code.co_qualname, text)
        return code_of(*found, code)


def _is_wanted(function: Any) -> bool:
    code, module = function.__code__, function.__globals__.get("__name__") or ""
    packages = (module.rsplit(".", n)[0] for n in range(module.count(".") + 1))
    if code.co_flags & _RESUMES or code in LEFT_ALONE or not LEFT_ALONE.isdisjoint(packages):
        return False
    if _is_users(module):
        return RUNTIME not in code.co_freevars
    if module.startswith("paddle.nn.") and code.co_name in _PASSAGES:
        return True
    inner = getattr(inspect.unwrap(function), "__globals__", {})  # under a decorator like no_grad
    return not is_library(inner.get("__name__", module))


def _function(function: Any) -> Any:
    code = _is_wanted(function) and _code(_Source(function))
    if not code:
        return function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(_HELPERS if name == RUNTIME else cells[name] for name in code.co_freevars)
    twin = types.FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def _with_callees(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    def changed(x: Any) -> Any:
        is_routine = inspect.isfunction(x) or inspect.ismethod(x)
        return callee(x) if is_routine or any(x is kind for kind in (type, list, tuple)) else x

    return function(*map(changed, args), **{name: changed(x) for name, x in kwargs.items()})


def _with_key(method: Any, /, *args: Any) -> Any:
    operators.known(args[:1])
    return method(*args)


def _with_known(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """NumPy would take a number that only a run knows for a tensor, and call its methods."""
    return function(*operators.known(args), **kwargs)


def _as_text(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    named = {name: operators.shown(x) for name, x in kwargs.items()}
    return function(*map(operators.shown, args), **named)


def _walking(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call a built-in function that walks through its first argument."""
    items: Any = args[0] if args and (function is sum or not args[1:]) else None
    if function in (min, max) and isinstance(items, types.GeneratorType):
        args = (items := list(items),)  # whose numbers may be unknown
    is_tested = function in (sum, any, all) and isinstance(items, list | tuple)
    if not (sequences.is_open(items) or (is_tested and any(map(operators.is_unknown, items)))):
        return STAND_INS.get(function, function)(*args, **kwargs)
    if function in (list, tuple):
        listed = items if isinstance(items, TensorArray) else _function(loops.listed)(items)
        return collecting.as_array(listed, function)
    return _function(loops.WRITTEN_OUT[function])(*args, **kwargs)


def _sorted(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    is_tested = isinstance(items, list | tuple) and any(map(operators.is_number, items))
    if not sequences.is_open(items) and (key or not is_tested):
        return sorted(items, key=key, reverse=reverse)
    items = _walking(list, items)
    keys = collect(items, lambda x: [callee(key)(x)]) if key else items
    ordered = collecting.in_order(items, keys, reverse)
    return list(ordered) if is_tested else ordered


def _over_an_open_sequence(function: Any, written_out: Any, at: int) -> Any:
    """Wrap a function whose argument at a position may be a sequence of unknown length."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if any(map(sequences.is_open, args[at : at + 1])):
            return _function(written_out)(*args, **kwargs)
        return _with_callees(function, *args, **kwargs)

    return call


def _map(*args: Any, **kwargs: Any) -> Any:
    if not any(map(sequences.is_open, args[1:])):
        return _with_callees(map, *args, **kwargs)
    return sequences.mapped_over(sequences.zip_(*args[1:], **kwargs), lambda x: callee(args[0])(*x))


#: What stands for each function that walks through a sequence and may call another.
_HIGHER_ORDER = {
    map: _map,
    sorted: _sorted,
    filter: _over_an_open_sequence(filter, loops.filtered, 1),
    functools.reduce: _over_an_open_sequence(functools.reduce, loops.reduce, 1),
    itertools.accumulate: _over_an_open_sequence(itertools.accumulate, loops.accumulate, 0),
}


def subscript(x: Any, key: Any) -> Any:
    """Return `x[key]`.

    A layer that a run picks from a list is a function with a branch for each.
    """
    is_listed = operators.is_number(key) and isinstance(x, tuple(SEQUENCES))
    if not (is_listed and EXPORTING.get() and len(x) and all(map(callable, x))):
        return collecting.subscript(x, key)
    layers, position = list(x), operators.weak(key)
    is_outside = (position < -len(layers)) | (position >= len(layers))
    blocks.fail_if(is_outside, IndexError("list index out of range"))

    def call(among: range, /, *args: Any, **kwargs: Any) -> Any:
        if not (half := len(among) // 2):
            return callee(layers[among[0]])(*args, **kwargs)
        return operators.pick(
            position % len(layers) < among[half],
            lambda: call(among[:half], *args, **kwargs),
            lambda: call(among[half:], *args, **kwargs),
        )

    return lambda *args, **kwargs: call(range(len(layers)), *args, **kwargs)


def is_in(x: Any, items: Any) -> Any:
    """Return `x in items`."""
    if isinstance(items, Operand) or not sequences.is_open(items):
        return operators.compare(x, "In", items)
    return _function(loops.contains)(items, x)


def optional(function: Any) -> Any:
    """Wrap a callee whose result goes to a variable that is tested for None, and so may be that."""
    code = getattr(function, "__code__", None)
    if not (code and FLOW in code.co_varnames + code.co_cellvars):
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        with setting(MAY_GIVE_NONE, True):
            return function(*args, **kwargs)

    return call


def collect(items: Any, step: Callable[[Any], Any]) -> Any:
    """Run a list comprehension. `step` gives the list of what one item adds."""
    return _function(loops.collect)(items, step)


def generate(items: Any, step: Callable[[Any], Any], is_one_each: bool) -> Any:
    """Run a generator expression. One that is not `is_one_each` is about to be walked through."""
    if not sequences.is_open(items):
        return (x for item in items for x in step(item))
    if is_one_each:
        return sequences.mapped_over(items, lambda item: step(item)[0])
    return collect(items, step)


def callee(x: Any) -> Any:
    kind = type(x)
    if kind is types.FunctionType:
        takes_blocks = x.__module__ == "paddle.static.nn.control_flow"
        return (
            functools.partial(_with_callees, x)
            if takes_blocks
            else STAND_INS.get(x) or _function(x)
        )
    if kind is types.MethodType:
        return types.MethodType(callee(x.__func__), x.__self__)
    if kind is functools.partial:
        return functools.partial(callee(x.func), *x.args, **x.keywords)
    if kind in _COMPILED:
        if x in _HIGHER_ORDER:
            return _HIGHER_ORDER[x]
        if x in (list, tuple) or x in loops.WRITTEN_OUT:
            return functools.partial(_walking, x)
        if type(getattr(x, "__self__", None)) in (dict, set) and x.__name__ in _BY_KEY:
            return functools.partial(_with_key, x)
        if x not in STAND_INS and kind in (np.ufunc, type(np.sum)):
            return functools.partial(_with_known, x)
        if x is str or (type(getattr(x, "__self__", None)) is str and x.__name__ == "format"):
            return functools.partial(_as_text, x)
        return STAND_INS.get(x, x)
    call = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
    return types.MethodType(_function(call), x) if type(call) is types.FunctionType else x


def reader(x: Any, name: str) -> Any:
    """Return a method that reads values.

    Compiled code gains nothing by recording a whole `tolist`.
    """
    if name in maths.METHODS and operators.is_number(x):
        return functools.partial(maths.METHODS[name], x)
    if name in ("index", "count") and isinstance(x, TensorArray):
        return functools.partial(_function(getattr(loops, name)), x)
    if name == "sort" and isinstance(x, TensorArray):
        return lambda **options: x.hold(_sorted(x, **options).stacked)
    is_recorded = isinstance(x, Operand) and operators.is_unknown(x)
    is_listed = is_recorded and name == "tolist" and EXPORTING.get() and not x._spec.place
    if is_listed or (is_recorded and name == "item"):
        return functools.partial(getattr(tensor_lists, name), x)
    return callee(getattr(x, name))


_HELPERS = types.CellType(types.ModuleType(__name__))
vars(_HELPERS.cell_contents).update(
    vars(operators),
    Flow=Flow,
    key=np.s_,
    negative=arithmetic.negative,
    binary=collecting.binary,
    add_to=collecting.add_to,
    subscript=subscript,
    listed=functools.partial(_walking, list),
    is_in=is_in,
    optional=optional,
    collect=collect,
    generate=generate,
    extend=functools.partial(collecting.extend, callee),
    unzip=functools.partial(collecting.unzip, callee),
    nones=collecting.nones,
    fresh=sequences.fresh,
    callee=callee,
    reader=reader,
    handling=blocks.handling,
    managed=blocks.managed,
)


def rewritten(function: Any) -> Callable[..., Any]:
    """Return a callable that does the same, and rewrites whatever it calls in turn."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if mode.is_eager():
            return function(*args, **kwargs)
        with setting(_REWRITING, True), aliases.watched() as checked:
            return checked(callee(function)(*args, **kwargs))

    return functools.update_wrapper(call, function, updated=())
