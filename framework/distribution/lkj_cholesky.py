"""The distribution of Lewandowski, Kurowicka and Joe (2009) over correlation matrices."""

import math

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor
from paddle.ops.random.densities import in_float64, supported
from paddle.tensor.arguments import Ints

from .distribution import Distribution
from .tensors import Data, batched, positive


class LKJCholesky(Distribution):
    """Cholesky factors of correlation matrices R, weighted by det(R) ** (concentration - 1).

    Both values of `sample_method` name the same distribution, which is drawn row by row.
    """

    def __init__(
        self, dim: int = 2, concentration: Data = 1.0, sample_method: str = "onion"
    ) -> None:
        if not isinstance(dim, int):
            raise invalid_type(f"LKJCholesky: got dim {dim!r}, expected an integer")
        if dim < 2:
            raise invalid_argument(f"LKJCholesky: got dim {dim}, expected 2 or more")
        if sample_method not in ("onion", "cvine"):
            raise invalid_argument(
                f"LKJCholesky: got sample_method {sample_method!r}, expected 'onion' or 'cvine'"
            )
        self.concentration = positive(self._adopt(concentration)[0], "LKJCholesky", "concentration")
        self.dim, self.sample_method, self._event_shape = dim, sample_method, (dim, dim)

    def sample(self, sample_shape: Ints = []) -> Tensor:  # noqa: B006
        return super().sample(sample_shape)

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        """Bartlett's factor of a Wishart matrix, with rows of length 1."""
        powers = batched(self._powers(self.concentration), self._extend_shape(shape)[:-1])
        diagonal = (2 * paddle.standard_gamma(powers)).sqrt()
        rows = self._noise(ops.normal, 0.0, 1.0, shape=shape).tril(-1) + diagonal.diag_embed()
        return rows / rows.square().sum(-1, keepdim=True).sqrt()

    def log_prob(self, value: Data) -> Tensor:
        """Only the diagonal is read: the value is trusted to be such a factor."""

        @in_float64
        def log_density(diagonal: Tensor, concentration: Tensor) -> Tensor:
            powers = self._powers(concentration)[..., 1:]
            halves = paddle.arange(1, self.dim, dtype=powers.dtype, device=self._place) / 2
            areas = halves * math.log(math.pi) + ops.log_beta(powers, halves) - halves.lgamma()
            terms = supported(lambda x: ops.xlogy(2 * powers - 2, x), diagonal, diagonal < 0)
            return (terms - areas).sum(-1)

        return log_density(self._value(value).diagonal(0, -2, -1)[..., 1:], self.concentration)

    def _powers(self, concentration: Tensor) -> Tensor:
        """Row n's squared diagonal element follows a beta distribution of this and n / 2."""
        below = paddle.arange(self.dim - 1, -1, -1, dtype=concentration.dtype, device=self._place)
        return concentration.unsqueeze(-1) + below / 2
