"""Layers and functions of quantised models."""

from .quantized_linear import *
