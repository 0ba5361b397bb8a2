"""A function that runs compiled."""

import copy
import functools
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument
from paddle.engine.capture.cache import Cache
from paddle.engine.eager.dispatcher import EAGER
from paddle.engine.graph.operand import Operand
from paddle.engine.graph.program import Program
from paddle.engine.graph.structure import children
from paddle.ops.interpreter import CURRENT
from paddle.static.input import InputSpec
from paddle.tensor.sources import to_tensor

from .rewriting import is_rewriting, rewritten

#: Whether `to_static` functions compile at all.
ENABLED = [True]


def _check(spec: Any, given: Any, name: str) -> None:
    if isinstance(spec, InputSpec) and isinstance(given, Operand):
        if not spec.admits(given):
            raise invalid_argument(f"{name}: got a tensor of {given._spec}, expected {spec}")
    elif (parts := children(spec)) and (items := children(given)):
        for key in parts.keys() & items.keys():
            _check(parts[key], items[key], name)


class StaticFunction:
    """What `to_static` makes of a function or a method."""

    def __init__(
        self, function: Any, input_spec: Sequence[Any] | None = None, full_graph: bool = False
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.__wrapped__: Any = function
        self.input_spec, self.full_graph = input_spec, full_graph
        self._cache = Cache(
            getattr(function, "__qualname__", type(function).__name__), rewritten, full_graph
        )

    def __set_name__(self, owner: type, name: str) -> None:
        self._attribute = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """Each instance compiles for itself, and keeps what it has compiled."""
        if instance is None:
            return self
        method = types.MethodType(self.__wrapped__, instance)
        if not hasattr(instance, "__dict__"):
            return functools.partial(self, instance)
        name = f"_static_{self.__wrapped__.__qualname__}"
        if name not in vars(instance):
            if CURRENT.get().mode is not EAGER:
                return method if CURRENT.get().mode.outermost.imitates else rewritten(method)
            vars(instance)[name] = StaticFunction(method, self.input_spec, self.full_graph)
        return vars(instance)[name]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function, mode = self.__wrapped__, CURRENT.get().mode
        if not ENABLED[0]:
            return function(*args, **kwargs)
        if np.ndarray in map(type, (*args, *kwargs.values()) if kwargs else args):
            args = tuple(to_tensor(x) if type(x) is np.ndarray else x for x in args)
            kwargs = {k: to_tensor(x) if type(x) is np.ndarray else x for k, x in kwargs.items()}
        if mode is not EAGER:  # part of a larger recording
            is_as_written = mode.outermost.imitates and not is_rewriting()
            return (function if is_as_written else rewritten(function))(*args, **kwargs)
        if self.input_spec:
            _check(self.input_spec, args, self._cache.name)
        return self._cache(function, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        function = self.__wrapped__
        if inspect.ismethod(function):  # by its name, which may stand for this very object
            return _bound, (function.__self__, function.__name__, self.input_spec, self.full_graph)
        return self.__qualname__  # type: ignore[attr-defined]

    def __deepcopy__(self, memo: dict[int, Any]) -> "StaticFunction":
        return StaticFunction(
            copy.deepcopy(self.__wrapped__, memo), self.input_spec, self.full_graph
        )

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        """The function as it was written."""
        return self.__wrapped__

    def rollback(self) -> Callable[..., Any]:
        """Give the original function, and let a layer use it again."""
        function = self.__wrapped__
        if inspect.ismethod(function):
            vars(function.__self__)[function.__name__] = function
        return function

    def get_traced_count(self) -> int:
        """How many times the function has been traced."""
        return self._cache.traces

    @property
    def main_program(self) -> Program:
        """What the last compiled call ran, as a Program to print or draw."""
        entry = self._cache.latest
        if entry is None:
            raise invalid_argument(f"{self._cache.name} has not run compiled yet")
        return Program.of(entry.graph)


def _bound(instance: Any, name: str, *options: Any) -> StaticFunction:
    function = inspect.getattr_static(type(instance), name)
    plain = function.__wrapped__ if isinstance(function, StaticFunction) else function
    return StaticFunction(types.MethodType(plain, instance), *options)
