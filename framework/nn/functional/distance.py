"""Distances between vectors."""

from paddle import ops
from paddle.engine import Tensor
from paddle.tensor.conventions import public, public_with

__all__ = ["pairwise_distance", "pdist"]


@public_with(x1="x", x2="y")
def pairwise_distance(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    epsilon: float = 1e-6,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The `p`-norm of x - y + epsilon along the last axis."""
    return ops.pairwise_distance(x, y, p, epsilon, keepdim)


@public
def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The `p`-norm distance of each row of a matrix to each later row, in one axis."""
    return ops.pdist(x, p)
