"""Compiling eager code."""

import functools
import inspect
import logging
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from paddle.devices.errors import invalid_type
from paddle.engine import JIT_LOG, Operand, rewriting
from paddle.nn import Layer

from .static_function import ENABLED, StaticFunction


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    **kwargs: Any,
) -> Any:
    """Compile a function or a layer, forward and backward. It gives what it gave in eager mode.

    What cannot be recorded runs eagerly, or with `full_graph=True` is an error. `input_spec`
    describes the arguments, for `jit.save`. There is one compiler, whatever `backend` says.
    """
    if unknown := kwargs.keys() - {"full_graph"}:
        raise invalid_type(f"to_static: got {sorted(unknown)}, expected only full_graph")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, **kwargs)
    if not callable(function) or not isinstance(input_spec, list | tuple | None):
        raise invalid_type(
            f"to_static: got a {type(function).__name__} and a {type(input_spec).__name__}, "
            "expected a function or a Layer, and a list of InputSpecs"
        )
    if isinstance(function, Layer):
        vars(function)["forward"] = to_static(function.forward, input_spec, **kwargs)
        return function
    plain = function.__wrapped__ if isinstance(function, StaticFunction) else function
    return StaticFunction(plain, input_spec, bool(kwargs.get("full_graph")))


def enable_to_static(enable_to_static_bool: bool) -> None:
    """Whether `to_static` functions run compiled, or as plain eager code."""
    if not isinstance(enable_to_static_bool, bool):
        raise invalid_type(f"enable_to_static: got {enable_to_static_bool!r}, expected a bool")
    ENABLED[0] = enable_to_static_bool


def not_to_static(func: Any = None) -> Any:
    """Keep a function's source from being rewritten. Its ops are still recorded."""
    if func is None:
        return not_to_static
    rewriting.LEFT_ALONE.add(inspect.unwrap(func).__code__)
    return func


def ignore_module(modules: Sequence[ModuleType]) -> None:
    """Keep the source of these modules and packages from being rewritten."""
    if not isinstance(modules, list | tuple) or not all(map(inspect.ismodule, modules)):
        raise invalid_type(f"ignore_module: got {modules!r}, expected a list of modules")
    rewriting.LEFT_ALONE.update(module.__name__ for module in modules)


def set_dynamic_shape(variable: Any, shape_list: Sequence[int]) -> None:
    """Say that a tensor's sizes may change from one turn of a loop to the next.

    Recording finds that out by itself, so only the arguments are checked.
    """
    if not isinstance(variable, Operand) or not isinstance(shape_list, list | tuple):
        raise invalid_type(
            f"set_dynamic_shape: got a {type(variable).__name__} and a "
            f"{type(shape_list).__name__}, expected a tensor and a list of sizes"
        )


def _show(log: logging.Logger, level: int, also_to_stdout: bool) -> None:
    log.setLevel(logging.INFO if level > 0 else logging.WARNING)
    streams = [sys.stderr, *[sys.stdout] * also_to_stdout] if level > 0 else []
    log.handlers = [logging.StreamHandler(stream) for stream in streams]


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """From level 1, log why a function runs eagerly."""
    _show(JIT_LOG, level, also_to_stdout)


def set_code_level(level: int = 100, also_to_stdout: bool = False) -> None:
    """From level 1, log each function's source when it is rewritten."""
    _show(rewriting.CODE_LOG, level, also_to_stdout)
