"""First values for parameters."""

from . import lazy_init
from .assign import Assign
from .bilinear import Bilinear
from .constant import Constant
from .dirac import Dirac
from .initializer import Initializer, calculate_gain, set_global_initializer
from .kaiming import KaimingNormal, KaimingUniform
from .normal import Normal, TruncatedNormal
from .orthogonal import Orthogonal
from .uniform import Uniform
from .xavier import XavierNormal, XavierUniform

__all__ = [
    "Assign", "Bilinear", "Constant", "Dirac", "Initializer", "KaimingNormal", "KaimingUniform",
    "Normal", "Orthogonal", "TruncatedNormal", "Uniform", "XavierNormal", "XavierUniform",
    "calculate_gain", "lazy_init", "set_global_initializer",
]  # fmt: skip
