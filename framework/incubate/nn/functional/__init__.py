"""Functions that Paddle has as single kernels. Here the compiler fuses their ops, on any device."""

from paddle.nn.functional import swiglu as swiglu

from .attention import *
from .fused_transformer import *
from .linear import *
from .norm import *
