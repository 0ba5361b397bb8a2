"""Layers that Paddle has as single kernels. Here the compiler fuses their ops, on any device."""

from . import functional as functional
from . import layer as layer
from . import memory_efficient_attention as memory_efficient_attention
from .layer.fused_dropout_add import FusedDropoutAdd as FusedDropoutAdd
from .layer.fused_linear import FusedLinear as FusedLinear
from .layer.fused_transformer import *
