"""Records branches and loops on the values of tensors, and the lists that they build."""

from .constructs import loop, outcome, select
from .joining import UNSET

__all__ = ["UNSET", "loop", "outcome", "select"]
