"""Paddle's ops whose calls differ from ours in more than names, as functions.

Mere names are facts of the table's entries: `legacy_names`, `legacy_arguments`, `legacy_defaults`.
"""

from . import (  # each adds to the table
    layers,
    losses,
    tensors,
    updates,
)
from .table import KERNELS, OUTPUTS, functions_for, public_function

__all__ = [
    "KERNELS",
    "OUTPUTS",
    "functions_for",
    "layers",
    "losses",
    "public_function",
    "tensors",
    "updates",
]
