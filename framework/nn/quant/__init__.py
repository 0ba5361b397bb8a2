"""Layers and functions of quantised models."""

from . import format as format
from . import qat as qat
from .quantized_linear import *
from .stub import Stub as Stub
