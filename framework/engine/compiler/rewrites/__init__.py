"""Rewrites: each puts other calls in the place of one, where that is cheaper on the device."""

# An op's rewrites are tried in this order.
# isort: off
from . import attention as attention
from . import algebra as algebra, channels as channels, planes as planes
from . import (
    convolution as convolution,
    panels as panels,
    split_k as split_k,
)
from .table import REWRITES as REWRITES
