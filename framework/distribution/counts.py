"""Expected values of functions of a count, at a cost that does not grow with the count."""

from collections.abc import Callable

import paddle
from paddle import ops
from paddle.engine import Tensor
from paddle.tensor.arguments import create

Function = Callable[[Tensor], Tensor]

_POINTS = 128


def expected(function: Function, log_mass: Function, mean: Tensor, variance: Tensor) -> Tensor:
    """The mean of `function` under a binomial or Poisson distribution, in float64.

    The sum runs 16 standard deviations each way, in steps of 1 or of about a quarter of one. For
    a smooth bell, such steps lose less than rounding does (the Poisson summation formula).
    """
    step = (variance.detach().sqrt() / 4).ceil().clip(1)
    first = (mean.detach().floor() - step * (_POINTS // 2)).clip(0)
    offsets = create(lambda: paddle.arange(_POINTS, dtype=mean.dtype), mean._spec.place)
    counts = first + step * offsets.reshape([_POINTS, *[1] * mean.ndim])
    weights = ops.softmax(log_mass(counts), 0)
    # A count that cannot happen is replaced by one that can, to keep infinities out of gradients.
    return (weights * function(ops.where(weights == 0, mean.detach().floor(), counts))).sum(0)
