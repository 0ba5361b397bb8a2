"""Distances as layers."""

from paddle.engine import Tensor
from paddle.tensor.conventions import public

from .. import functional as F
from .layers import Layer
from .members import synonym

__all__ = ["PairwiseDistance"]


class PairwiseDistance(Layer):
    """Applies `functional.pairwise_distance`."""

    eps = synonym("epsilon")
    norm = synonym("p")

    @public
    def __init__(
        self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
    ) -> None:
        super().__init__()
        self.p, self.epsilon, self.keepdim, self.name = p, epsilon, keepdim, name

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return F.pairwise_distance(x, y, self.p, self.epsilon, self.keepdim)

    def extra_repr(self) -> str:
        return f"p={self.p}, epsilon={self.epsilon}, keepdim={self.keepdim}"
