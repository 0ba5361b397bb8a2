"""Building a model without the time and memory that its first values take."""

from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import numpy as np

from paddle.engine import Parameter, Tensor

_IS_LAZY = ContextVar("is_lazy", default=False)


class LazyGuard:
    """Parameters made in this block get their values from `initialize()`, or when first used.

    Those that `set_state_dict` loads before then never run their initializer.
    """

    def __enter__(self) -> None:
        self._token = _IS_LAZY.set(True)

    def __exit__(self, *error: Any) -> None:
        _IS_LAZY.reset(self._token)


def lazy_init_helper() -> SimpleNamespace:
    """Return an object whose `state` and `_state` say whether this is inside a `LazyGuard`."""
    return SimpleNamespace(state=_IS_LAZY.get(), _state=_IS_LAZY.get())


class LazyParameter(Parameter):
    """While it has an `_initializer`, it has no `_array`."""

    def _is_initialized(self) -> bool:
        return "_initializer" not in vars(self)

    @property
    def _init_func(self) -> Any:
        return vars(self).get("_initializer")

    def initialize(self) -> None:
        """Give the parameter its first values, unless it has them."""
        if self._is_initialized():
            return
        initializer = vars(self).pop("_initializer")
        self._array = self.place.device.from_host(np.zeros(self.dims, self.dtype.numpy))
        if initializer is not None:
            initializer(self, None)

    def _replace(self, value: Any) -> None:
        forgo_initializer(self)
        vars(Tensor)["data"].fset(self, value)

    data = vars(Tensor)["data"].setter(_replace)

    def __getattr__(self, name: str) -> Any:
        if name == "_array":
            self.initialize()
        return object.__getattribute__(self, name)


def gives_values_now(initializer: Any) -> bool:
    """Whether a parameter can be made of its first values, and so never takes twice its memory.

    An initializer of the user's may want the parameter itself, or keep the tensor that it gives.
    """
    return type(initializer).__module__.startswith(f"{__package__}.") and not _IS_LAZY.get()


def initialize_or_defer(parameter: Any, initializer: Any) -> None:
    """A Program's parameter always waits, for the startup Program."""
    if _IS_LAZY.get() and isinstance(parameter, Parameter):
        del parameter._array
        parameter.__class__ = LazyParameter
        vars(parameter)["_initializer"] = initializer
    elif initializer is not None:
        initializer(parameter, None)


def forgo_initializer(tensor: Any) -> None:
    """For a tensor that is about to be overwritten."""
    if isinstance(tensor, LazyParameter) and not tensor._is_initialized():
        vars(tensor)["_initializer"] = None
