"""Lowerings: how each primitive becomes loops and templates."""

from . import attention as attention
from . import convolution as convolution
from . import indexing as indexing
from . import matmul as matmul
from . import movement as movement
from . import pointwise as pointwise
from . import reductions as reductions
from .table import LOWERINGS as LOWERINGS
from .table import OVERRIDING as OVERRIDING
from .table import Lowering as Lowering
