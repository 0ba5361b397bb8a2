"""The functions that Paddle keeps in this module, from the modules that define them."""

# ruff: noqa: F403

from .diagonals import *
from .indexing import *
from .joining import *
from .rearranging import *
from .reshaping import *
from .scattering import *
from .slicing import *
from .splitting import *
