"""Rewrites a function's source so that its branches and loops on tensors can be recorded.

`source` finds a function's syntax tree, and `statements` and `expressions` turn its constructs into
calls of `flow`, `operators`, `collecting` and `calls`. On Python values those do what Python does.
On tensors they record blocks through `ways`, which refuses whatever a block could not do exactly.
"""

from .calls import is_rewriting, rewritten

__all__ = ["is_rewriting", "rewritten"]
