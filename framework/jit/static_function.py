"""A function that runs compiled."""

import copy
import functools
import inspect
import textwrap
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle.engine import Cache, Program, Value, Wrapper, mode, rewriting

from .arrays import call_with_tensors

#: Whether `to_static` functions compile at all.
ENABLED = [True]


def _is_forward(function: Any) -> bool:
    kind = type(getattr(function, "__self__", None))
    return inspect.ismethod(function) and getattr(kind, "forward", None) is function.__func__


class StaticFunction(Wrapper):
    """What `to_static` makes of a function or a method."""

    own_attributes = (
        *("__wrapped__", "_cache", "_recordings", "_instances", "_is_forward"),
        *("input_spec", "full_graph"),
    )

    def __init__(
        self, function: Any, input_spec: Sequence[Any] | None = None, full_graph: bool = False
    ) -> None:
        functools.update_wrapper(
            self, function, updated=["__dict__"] * inspect.isfunction(function)
        )
        self.__wrapped__: Any = function
        self.input_spec, self.full_graph = input_spec, full_graph
        self._is_forward = _is_forward(function)
        self._cache = Cache(
            getattr(function, "__qualname__", type(function).__name__),
            rewriting.rewritten,
            full_graph,
        )
        #: What `main_program`, `inputs` and `outputs` show, in training mode and out of it.
        self._recordings: dict[bool, Any] = {}
        #: For a method: those two of each instance, by its `id`.
        self._instances: dict[int, dict[str, Any]] = {}

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """Each instance compiles for itself, and keeps what it has compiled while it lives."""
        if instance is None or not inspect.isfunction(self.__wrapped__):
            return self
        if not type(instance).__weakrefoffset__:
            return functools.partial(self, instance)
        method, key = types.MethodType(self.__wrapped__, instance), id(instance)
        if key not in self._instances:
            cache = Cache(self._cache.name, rewriting.rewritten, self.full_graph)
            self._instances[key] = {"_cache": cache, "_recordings": {}}
            weakref.finalize(instance, self._instances.pop, key, None).atexit = False
        bound = object.__new__(StaticFunction)
        vars(bound).update(vars(self), __wrapped__=method, **self._instances[key])
        return bound

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not ENABLED[0]:
            return self.__wrapped__(*args, **kwargs)
        for x in (*args, *kwargs.values()) if kwargs else args:
            if type(x) is np.ndarray:
                return call_with_tensors(self._call, args, kwargs)
        return self._call(args, kwargs)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        function = self.__wrapped__
        if self._is_forward and type(function.__self__).forward is not function.__func__:
            function = self._follow_class()
        if mode.is_eager():
            return self._cache(function, args, kwargs)
        is_as_written = mode.is_tracing() and not rewriting.is_rewriting()  # in a larger recording
        return (function if is_as_written else rewriting.rewritten(function))(*args, **kwargs)

    def _follow_class(self) -> Any:
        """A compiled layer runs the `forward` that its class has now."""
        layer = self.__wrapped__.__self__
        if vars(layer).get("forward") is self:
            self.__wrapped__ = inspect.getattr_static(type(layer), "forward").__get__(layer)
        self._is_forward = _is_forward(self.__wrapped__)
        return self.__wrapped__

    def _for_copy(self, original: Any, twin: Any) -> "StaticFunction":
        """What a shallow copy of a compiled layer has as its `forward`."""
        function = self.__wrapped__
        if getattr(function, "__self__", None) is not original:
            return self
        method = types.MethodType(function.__func__, twin)
        return StaticFunction(method, self.input_spec, self.full_graph)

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
        """The Program that `input_spec` gives, or else the one that the last compiled call ran."""
        entry = self._cache.latest if self.input_spec is None else None
        return Program.of(entry.graph) if entry else self._traced().program

    @property
    def inputs(self) -> list[Any]:
        """The values that stand for the tensors among the arguments, when it is exported."""
        return list(self._traced().program.feeds.values())

    @property
    def outputs(self) -> list[Any]:
        """The values that stand for the tensors among the results, when it is exported."""
        return list(self._traced().fetches.values())

    @property
    def concrete_program(self) -> types.SimpleNamespace:
        """One recording's `main_program`, `inputs`, `outputs` and `parameters`.

        As in Paddle, a method's inputs start with its layer, and the parameters are a pair of
        lists: the tensors, and the values that stand for them.
        """
        traced, function = self._traced(), self.__wrapped__
        program, tensors = traced.program, list(traced.tensors.values())
        owner = [function.__self__] if inspect.ismethod(function) else []
        return types.SimpleNamespace(
            function=function,
            main_program=program,
            inputs=(*owner, *traced.arguments),
            outputs=list(traced.fetches.values()),
            parameters=(tensors, [Value(program.identify(x), program) for x in tensors]),
        )

    @property
    def code(self) -> str:
        """The function's source."""
        return textwrap.dedent(inspect.getsource(self.__wrapped__))

    def position_of(self, output: Any) -> Any:
        """Return the position of one of `outputs`, and anything else as it is."""
        known = (enumerate(traced.fetches.values()) for _, traced in self._recordings.values())
        return next((n for pairs in known for n, x in pairs if x is output), output)

    def _traced(self) -> Any:
        """Return the recording of the arguments that are known, which is made once for them."""
        from .tracing import default_spec, trace_as_is  # which need this class

        is_training = getattr(getattr(self.__wrapped__, "__self__", None), "training", False)
        source = self.input_spec or tuple(default_spec(self) or ())
        known = self._recordings.get(is_training)
        if not known or (known[0] is not source and known[0] != source):
            known = self._recordings[is_training] = source, trace_as_is(self)
        return known[1]


def _bound(instance: Any, name: str, *options: Any) -> StaticFunction:
    function = inspect.getattr_static(type(instance), name)
    plain = function.__wrapped__ if isinstance(function, StaticFunction) else function
    return StaticFunction(types.MethodType(plain, instance), *options)
