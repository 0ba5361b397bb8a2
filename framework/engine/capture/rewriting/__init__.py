"""Rewrites a function's source so that its branches and loops on tensors can be recorded.

`source` finds a function's syntax tree, and `statements` and `expressions` turn its constructs into
calls of `flow`, `operators`, `collecting` and `calls`. On Python values those do what Python does.
On tensors they record blocks through `blocks`, which refuses whatever a block could not do exactly.
"""

from .builtin import STAND_INS
from .calls import is_rewriting, rewritten
from .operators import is_number
from .sequences import is_open
from .settings import CODE_LOG, LEFT_ALONE, SEQUENCES

__all__ = [
    "CODE_LOG", "LEFT_ALONE", "SEQUENCES", "STAND_INS", "is_number", "is_open", "is_rewriting",
    "rewritten",
]  # fmt: skip
