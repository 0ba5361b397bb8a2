"""The op table and the built-in ops. Each op is an attribute of this package: `ops.tanh(x)`."""

import importlib
import pkgutil

from .arithmetic import power
from .conversion import convert
from .promotion import Promotion
from .samples import Input, Sample
from .spec import Spec
from .table import TABLE, Op, register_op

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
for _op in TABLE.values():
    _op.is_built_in = True
globals().update(TABLE)


def __getattr__(name: str) -> Op:
    """The engine adds the ops that run other ops, such as `scan`."""
    if name not in TABLE or not TABLE[name].is_built_in:
        raise AttributeError(f"there is no built-in op {name!r}")
    return TABLE[name]
