"""The functions that Paddle keeps in this module, from the modules that define them."""

# ruff: noqa: F403

from .arguments import also_here
from .diagonals import *
from .indexing import *
from .joining import *
from .rearranging import *
from .reshaping import *
from .scattering import *
from .slicing import *
from .splitting import *

__getattr__ = also_here("tensordot", "transpose", "unique", "unique_consecutive")
