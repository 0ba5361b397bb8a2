"""Factories, which make a quanter for each tensor that a config covers."""

import abc
import sys
from collections.abc import Callable
from typing import Any

from paddle.nn import Layer

from .base_quanter import BaseQuanter


class QuanterFactory(abc.ABC):
    """Holds the arguments of a quanter, other than its layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args, self.kwargs = args, kwargs

    @abc.abstractmethod
    def _get_class(self) -> Callable[..., BaseQuanter]:
        """The class of the quanters."""

    def _instance(self, layer: Layer) -> BaseQuanter:
        return self._get_class()(*self.args, layer, **self.kwargs)

    def __repr__(self) -> str:
        arguments = [*map(str, self.args), *(f"{k}={v}" for k, v in self.kwargs.items())]
        return f"{type(self).__name__}({','.join(arguments)})"


ObserverFactory = QuanterFactory


def quanter(class_name: str) -> Callable[[type[BaseQuanter]], type[BaseQuanter]]:
    """Decorate a quanter's class, to define a factory of that name in the same module."""

    def define(target: type[BaseQuanter]) -> type[BaseQuanter]:
        members = {"_get_class": lambda _: target, "__module__": target.__module__}
        factory = abc.ABCMeta(class_name, (QuanterFactory,), members)
        setattr(sys.modules[target.__module__], class_name, factory)
        return target

    return define
