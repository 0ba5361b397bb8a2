"""The op table and the built-in ops. Each op is an attribute of this package: `ops.tanh(x)`."""

from typing import TYPE_CHECKING

from . import (
    activation,
    arithmetic,
    arrangement,
    conversion,
    creation,
    indexing,
    logic,
    loss,
    measures,
    norm,
    optimizer,
    products,
    random,
    reduction,
    sampling,
    search,
    shape,
    transcendental,
)
from .arithmetic import power
from .conversion import convert
from .promotion import Promotion
from .samples import Input, Sample
from .spec import Spec
from .table import TABLE, Op, register_op

for _op in TABLE.values():
    _op.is_built_in = True
globals().update(TABLE)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Op: ...
