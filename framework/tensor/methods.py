"""The one place that finds the public functions, and gives tensors of both modes their methods.

A module of this package lists its functions in `__all__`. Each is a method too, unless the module
names it in `NOT_METHODS`. Its `METHODS` are methods alone, and `PROPERTIES` maps names to getters.
"""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from paddle.engine import Operand, Tensor

from .constructors import initialize
from .to_string import tensor_to_string

#: The module that has each. `tools/make_stubs.py` shows them to editors.
FUNCTIONS: dict[str, ModuleType] = {}
METHODS: dict[str, ModuleType] = {}
PROPERTIES: dict[str, Callable[[Tensor], Any]] = {}

for _found in pkgutil.iter_modules(sys.modules[__package__].__path__):
    _module = importlib.import_module(f"{__package__}.{_found.name}")
    if _module.__name__ != __name__:
        _members = vars(_module)
        _functions, _plain = _members.get("__all__", ()), _members.get("NOT_METHODS", ())
        _methods = [name for name in _functions if name not in _plain]
        FUNCTIONS |= dict.fromkeys(_functions, _module)
        METHODS |= dict.fromkeys([*_methods, *_members.get("METHODS", ())], _module)
        PROPERTIES |= _members.get("PROPERTIES", {})

for _name, _module in METHODS.items():
    setattr(Operand, _name, getattr(_module, _name))
for _name, _getter in PROPERTIES.items():
    setattr(Operand, _name, property(_getter))
Tensor.__init__, Tensor.__repr__ = initialize, tensor_to_string  # type: ignore
