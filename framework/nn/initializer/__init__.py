"""First values for parameters."""

from .assign import Assign
from .constant import Constant
from .initializer import Initializer, calculate_gain
from .kaiming import KaimingNormal, KaimingUniform
from .normal import Normal, TruncatedNormal
from .uniform import Uniform
from .xavier import XavierNormal, XavierUniform
