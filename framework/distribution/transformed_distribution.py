"""The distribution of a function of a random variable."""

import math
from collections.abc import Callable, Sequence

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.sizes import Shape
from paddle.tensor.arguments import Ints, ints

from .base_transform import ChainTransform, Transform
from .distribution import Distribution
from .tensors import Data, batched, parameters, sum_last


class TransformedDistribution(Distribution):
    """The samples of `base`, sent through `transforms` from first to last."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        if not isinstance(base, Distribution):
            raise invalid_type(
                f"TransformedDistribution: got a {type(base).__name__}, expected a Distribution"
            )
        self._base, self._transforms, self._chain = base, transforms, ChainTransform(transforms)
        shape, needed = base._extend_shape(()), self._chain._domain.event_rank
        if len(shape) < needed:
            raise invalid_argument(
                f"TransformedDistribution: got samples of shape {shape}, expected the {needed} "
                "axes or more that the transforms need"
            )
        shape = self._chain.forward_shape(shape)
        split = len(shape) - max(needed, len(base._event_shape)) - self._chain._added_rank
        super().__init__(shape[:split], shape[split:])

    def sample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self._chain.forward(self._drawn(self._base.sample, ints(shape)))

    def rsample(self, shape: Ints = []) -> Tensor:  # noqa: B006
        return self._chain.forward(self._drawn(self._base.rsample, ints(shape)))

    def log_prob(self, value: Data) -> Tensor:
        y, rank = parameters(value)[0], len(self._event_shape)
        y = batched(y, self._event_shape)
        is_unknown, outside, log_det = sum_last(y.isnan(), rank) > 0, False, y.new_zeros(())
        for step in reversed(self._transforms):
            y, rank = step.inverse(y), rank - step._added_rank
            log_det = log_det + step._log_det(stand_in := _finite(y), rank)
            outside, y = (sum_last(~y.isfinite(), rank) > 0) | outside, stand_in
        inner = sum_last(self._base._sample_log_prob(y), rank - len(self._base._event_shape))
        return ops.where(is_unknown, math.nan, ops.where(outside, -math.inf, inner - log_det))

    def _drawn(self, draw: Callable[[Shape], Tensor], shape: Shape) -> Tensor:
        """Samples of the base, drawn anew along each axis that the transforms would broadcast."""
        full, own = self._chain.inverse_shape(self._extend_shape(())), self._base._extend_shape(())
        own = (1,) * (len(full) - len(own)) + own
        grown = [n for n, size in enumerate(own) if size == 1 and full[n] != 1]
        order = grown + [n for n in range(len(full)) if n not in grown]
        x = draw((*shape, *(full[n] for n in grown)))
        x = ops.reshape(x, (*shape, *(full[n] for n in order)))
        moved = (len(shape) + order.index(n) for n in range(len(full)))
        return x.transpose([*range(len(shape)), *moved]) if grown else x


def _finite(x: Tensor) -> Tensor:
    """A value with no finite preimage is outside the support. A stand-in keeps gradients finite."""
    if not isinstance(x, Operand):
        raise NotImplementedError("log_prob needs injective transforms")
    return ops.where(x.isfinite(), x, 0.5)
