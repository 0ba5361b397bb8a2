"""The layers that PTQ and QAT put in the place of those that have weights."""

from .conv import QuantedConv2D as QuantedConv2D
from .linear import QuantedLinear as QuantedLinear
