"""Records branches and loops on the values of tensors, and the lists that they build."""

from .aliases import derived
from .columns import Column, Table
from .constructs import loop, outcome, select
from .joining import UNSET

__all__ = ["UNSET", "Column", "Table", "derived", "loop", "outcome", "select"]
