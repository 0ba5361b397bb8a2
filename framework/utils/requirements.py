"""What a library built on Paddle says about versions and optional packages."""

import functools
import importlib
import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import paddle
from paddle.devices.errors import invalid_argument, invalid_type


def _numbers(version: str) -> list[int]:
    if not isinstance(version, str):
        raise invalid_type(f"got the version {version!r}, expected text")
    if not re.fullmatch(r"\d+(\.\d+){0,3}", version):
        raise invalid_argument(f"got the version {version!r}, expected one such as '2.6.0'")
    return [*map(int, version.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise unless `paddle.__version__` is in this range, with both ends included."""
    version = _numbers(paddle.__version__)
    least, most = _numbers(min_version), version if max_version is None else _numbers(max_version)
    if not least <= version <= most:
        raise RuntimeError(
            f"VersionError: this is the interface of PaddlePaddle {paddle.__version__}, expected "
            f"{min_version} to {max_version or 'any later one'}"
        )


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Import a module, or raise an ImportError that says it must be installed."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        message = f"could not import {module_name}; install the package that has it, with pip"
        raise ImportError(err_msg or message, name=module_name) from error


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Mark a function in its docstring. At level 1 a call warns too, and at level 2 it raises."""
    if level not in (0, 1, 2):
        raise invalid_argument(f"deprecated: got level {level!r}, expected 0, 1 or 2")

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        message = f"{function.__module__}.{function.__name__} is deprecated"
        message += f" since {since}." if since else "."
        message += f" Use {update_to} instead." * bool(update_to) + f" {reason}" * bool(reason)
        function.__doc__ = f"Warning: {message}\n\n{function.__doc__ or ''}"

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            warnings.warn(message, FutureWarning, stacklevel=2)
            return function(*args, **kwargs)

        return call if level else function

    return decorate
