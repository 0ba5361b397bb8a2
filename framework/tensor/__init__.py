"""The functions of tensors. Calling this module makes a tensor: `paddle.tensor([1, 2])`.

The functions that programs call most use `op.__call__`, which saves a tenth of a small op's time.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING

from . import creation
from .creation import fill_constant as fill_constant
from .methods import FUNCTIONS, METHODS

if TYPE_CHECKING:
    from .._exports import *
else:
    __all__ = sorted(FUNCTIONS)
    # A method's function is here too, unless a submodule has its name.
    globals().update({n: getattr(module, n) for n, module in METHODS.items() if n not in globals()})
    globals().update({name: getattr(module, name) for name, module in FUNCTIONS.items()})


class _CallableModule(ModuleType):
    __call__ = staticmethod(creation.tensor)


sys.modules[__name__].__class__ = _CallableModule
