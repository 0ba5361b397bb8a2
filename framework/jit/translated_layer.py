"""A saved model as a layer."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import GRAD_ENABLED, Frozen, Operand, Program, replay, setting, write_in_place
from paddle.interop.traced import Traced, described_shape, flattened
from paddle.nn import Layer
from paddle.ops.core.promotion import RECORDED_FLOAT
from paddle.ops.core.sizes import may_match
from paddle.static.input import InputSpec
from paddle.tensor.conventions import is_trained_leaf
from paddle.tensor.sources import to_tensor

from .static_function import StaticFunction


def described(name: str, x: Any) -> InputSpec:
    return InputSpec(described_shape(x), x.dtype, name)


class _Method(Frozen):
    """A saved program as a function of tensors. It never changes, so copies of a layer share it."""

    def __init__(self, traced: Traced) -> None:
        self.traced, self.graph = traced, traced.graph
        self.feeds, self.names = dict(traced.program.feeds), list(traced.tensors)
        self.updated = list(traced.updates)
        self.overwritten = [list(self.feeds).index(name) for name in traced.overwritten]

    def __deepcopy__(self, memo: Any) -> _Method:
        return self

    def bind(self, args: Any, kwargs: Mapping[str, Any]) -> list[Any]:
        given = flattened(args, Operand | np.ndarray)
        later = list(self.feeds)[len(given) :]
        if len(given) > len(self.feeds) or kwargs.keys() != set(later):
            raise invalid_argument(
                f"the loaded model got {len(given)} tensors and the keywords {list(kwargs)}, "
                f"expected {list(self.feeds)}"
            )
        given += [kwargs[name] for name in later]
        return [x if isinstance(x, Operand) else to_tensor(x) for x in given]

    def __call__(self, inputs: list[Any], tensors: Mapping[str, Any]) -> Any:
        for (name, feed), x in zip(self.feeds.items(), inputs, strict=True):
            if x.dtype is not feed.dtype or not may_match(x.dims, feed.dims):
                raise invalid_argument(
                    f"the loaded model got {x._spec} as {name!r}, expected {described(name, feed)}"
                )
        operands = [*inputs, *[tensors[name] for name in self.names]]
        with setting(RECORDED_FLOAT, self.graph.nodes[0].call.default_float):
            results = replay(self.graph, operands, resizes=True)
        for n in reversed(self.overwritten):
            with setting(GRAD_ENABLED, GRAD_ENABLED.get() and not is_trained_leaf(inputs[n])):
                write_in_place(inputs[n], results.pop())
        count = len(results) - len(self.updated)
        with setting(GRAD_ENABLED, False):
            for name, value in zip(self.updated, results[count:], strict=True):
                write_in_place(tensors[name], value)
        return results[0] if count == 1 else results[:count]


class TranslatedLayer(Layer):
    """What `jit.load` gives. It runs compiled, and can be trained, nested and saved again.

    It takes the saved tensors by position or by name, and gives one tensor or a flat list.
    """

    def __init__(self, programs: Mapping[str, Traced], persistable_vars: Mapping[str, Any]) -> None:
        super().__init__()
        if not isinstance(programs, dict) or not isinstance(persistable_vars, dict):
            raise invalid_type("TranslatedLayer: expected two dicts; get one from paddle.jit.load")
        self._methods = {name: _Method(traced) for name, traced in programs.items()}
        self._compiled = StaticFunction(self._run)
        self._keys = {name: f"param_{n}" for n, name in enumerate(persistable_vars)}
        for name, key in self._keys.items():
            self.add_parameter(key, persistable_vars[name])
        self.eval()

    def _method(self, name: str) -> _Method:
        if name not in self._methods:
            raise invalid_argument(f"the model has no method {name!r}, only {list(self._methods)}")
        return self._methods[name]

    def _run(self, name: str, /, *inputs: Any) -> Any:
        state = self.state_dict(use_hook=False)  # which tells `to_static` what is read
        return self._methods[name](list(inputs), {k: state[key] for k, key in self._keys.items()})

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._compiled(name, *self._method(name).bind(args, kwargs))

    def forward(self, /, *inputs: Any, **kwargs: Any) -> Any:
        return self._call("forward", *inputs, **kwargs)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in vars(self).get("_methods", ()):
                raise AttributeError(f"'TranslatedLayer' object has no attribute {name!r}")
            return functools.partial(self._call, name)

    def program(self, method_name: str = "forward") -> Program:
        """The saved Program of a method, to print or draw."""
        return self._method(method_name).traced.program

    def _input_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return [described(*item) for item in self._method(method_name).feeds.items()]

    def _output_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return [described(*item) for item in self._method(method_name).traced.fetches.items()]
