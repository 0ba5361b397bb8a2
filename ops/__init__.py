"""The op table and the built-in ops. Each op is an attribute of this package: `ops.tanh(x)`."""

import importlib
import pkgutil

from .core.promotion import Promotion
from .core.samples import Input, Sample
from .core.spec import Spec
from .core.table import TABLE, Op, register_op
from .math.arithmetic import power
from .math.conversion import convert

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
for _op in TABLE.values():
    _op.is_built_in = True
globals().update(TABLE)


def __getattr__(name: str) -> Op:
    """The engine adds the ops that run other ops, such as `scan`."""
    if name not in TABLE or not TABLE[name].is_built_in:
        raise AttributeError(f"there is no built-in op {name!r}")
    return TABLE[name]
