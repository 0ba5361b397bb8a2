"""Reductions, under the names that libraries import."""

from .tensors import ReduceOp as ReduceOp
from .tensors import reduce as reduce


def _get_reduce_op(reduce_op: int, func_name: str | None = None) -> int:
    """Return the back end's name for a reduction, which is the same."""
    return reduce_op
