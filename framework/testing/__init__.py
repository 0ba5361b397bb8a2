"""Tools for testing ops: a checker for table entries, and the OpTest harness."""

from .checker import check_op

__all__ = ["check_op"]
