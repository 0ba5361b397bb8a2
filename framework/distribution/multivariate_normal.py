"""The multivariate normal distribution."""

import math

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core.sizes import may_match
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .kl import register_kl
from .tensors import Data, batched, parameters


class MultivariateNormal(Distribution):
    """Vectors with mean `loc`, and a covariance that is given in exactly one of three forms."""

    def __init__(
        self,
        loc: Data,
        covariance_matrix: Data | None = None,
        precision_matrix: Data | None = None,
        scale_tril: Data | None = None,
    ) -> None:
        given = [x for x in (covariance_matrix, precision_matrix, scale_tril) if x is not None]
        if len(given) != 1:
            raise invalid_argument(
                f"MultivariateNormal: got {len(given)} of covariance_matrix, precision_matrix and "
                "scale_tril, expected one"
            )
        loc, matrix = parameters(loc, *given)
        size = loc.dims[-1] if loc.ndim else 1
        if matrix.ndim < 2 or not may_match(matrix.dims[-2:], (size, size)):
            raise invalid_argument(
                f"MultivariateNormal: got a matrix of shape {matrix.shape}, expected its last two "
                f"sizes to be the last of loc, whose shape is {loc.shape}"
            )
        (self.loc,) = self._adopt(batched(loc, matrix.dims[:-1]), event_rank=1)
        if scale_tril is not None:
            self._factor = matrix.tril()
        elif covariance_matrix is not None:
            self._factor = matrix.cholesky()
        else:  # reversing the order turns the inverse's upper factor into a lower one
            upper = matrix.flip([-2, -1]).cholesky().flip([-2, -1])
            self._factor = _solve(upper.mT, _identity(upper))

    @property
    def scale_tril(self) -> Tensor:
        """The lower Cholesky factor of the covariance."""
        return self._per_batch(self._factor)

    @property
    def covariance_matrix(self) -> Tensor:
        return self._per_batch(self._factor @ self._factor.mT)

    @property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        inverse = _solve(self._factor, _identity(self._factor))
        return self._per_batch(inverse.mT @ inverse)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return batched(self._factor.square().sum(-1), self.loc.dims)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        z = self._noise(ops.normal, 0.0, 1.0, shape=shape)
        return self.loc + (z.unsqueeze(-2) @ self._factor.mT).squeeze(-2)

    def entropy(self) -> Tensor:
        return paddle.full_like(self.loc, 0.5).sum(-1) + self._log_area()

    def log_prob(self, value: Data) -> Tensor:
        return -self._squared_distance(self._value(value)) / 2 - self._log_area()

    def _per_batch(self, matrix: Tensor) -> Tensor:
        return batched(matrix, (*self._batch_shape, 1, 1))

    def _log_area(self) -> Tensor:
        """The logarithm of the density's normaliser."""
        return (abs(self._factor.diagonal(0, -2, -1)).log() + math.log(math.tau) / 2).sum(-1)

    def _squared_distance(self, x: Tensor) -> Tensor:
        """Mahalanobis's. All the vectors that share a factor are columns of one solve."""
        gap = x - self.loc
        shared = gap.ndim + 1 - self._factor.ndim
        columns = gap.reshape((math.prod(gap.dims[:shared]), *gap.dims[shared:])).moveaxis(0, -1)
        lengths = _solve(self._factor, columns).square().sum(-2)
        return lengths.moveaxis(-1, 0).reshape(gap.dims[:-1])


def _identity(like: Tensor) -> Tensor:
    return paddle.eye(like.dims[-1], dtype=like.dtype, device=like._spec.place)


def _solve(lower: Tensor, right: Tensor) -> Tensor:
    lower, right = parameters(lower, right)
    return paddle.linalg.triangular_solve(lower, right, upper=False)


@register_kl(MultivariateNormal, MultivariateNormal)
def _divergence(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if not may_match(p._event_shape, q._event_shape):
        raise invalid_argument(
            f"kl_divergence: got events of shapes {p.event_shape} and {q.event_shape}, expected one"
        )
    spread = (_solve(q._factor, p._factor).square().sum(-1) - 1).sum(-1)
    return (spread + q._squared_distance(p.loc)) / 2 + q._log_area() - p._log_area()
