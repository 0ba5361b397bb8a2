"""The functions of tensors. Calling this module makes a tensor: `paddle.tensor([1, 2])`.

The functions that programs call most use `op.__call__`, which saves a tenth of a small op's time.
"""

import sys
from types import ModuleType

from . import (
    attribute,
    creation,
    indexing,
    inplace,
    linalg,
    logic,
    manipulation,
    math,
    methods,
    random,
    reduction,
    search,
    stat,
    to_string,
    unary,
)
from .attribute import *
from .creation import *
from .indexing import *
from .inplace import *
from .linalg import *
from .logic import *
from .manipulation import *
from .math import *
from .random import *
from .reduction import *
from .search import *
from .stat import *
from .to_string import *
from .unary import *

__all__ = []
__all__ += attribute.__all__
__all__ += creation.__all__
__all__ += indexing.__all__
__all__ += inplace.__all__
__all__ += linalg.__all__
__all__ += logic.__all__
__all__ += manipulation.__all__
__all__ += math.__all__
__all__ += random.__all__
__all__ += reduction.__all__
__all__ += search.__all__
__all__ += stat.__all__
__all__ += to_string.__all__
__all__ += unary.__all__


class _CallableModule(ModuleType):
    __call__ = staticmethod(creation.tensor)


sys.modules[__name__].__class__ = _CallableModule
