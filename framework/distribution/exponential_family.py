"""Distributions whose entropy and divergence follow from their normaliser."""

from collections.abc import Sequence
from typing import Any

import paddle
from paddle.engine import Tensor
from paddle.ops.core.sizes import broadcast_shapes

from .distribution import Distribution
from .kl import no_rule, register_kl
from .tensors import batched, sum_last


class ExponentialFamily(Distribution):
    """A density of the form exp(<t(x), natural parameters> - log normaliser + carrier(x))."""

    @property
    def _natural_parameters(self) -> Sequence[Tensor]:
        raise self._lacks("_natural_parameters")

    def _log_normalizer(self, *natural: Any) -> Tensor:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Any:
        raise self._lacks("_mean_carrier_measure")

    def entropy(self) -> Tensor:
        """The entropy, from the gradient of the normaliser."""
        origin = [0] * len(self._natural_parameters)
        return self._tangent(origin) - self._mean_carrier_measure

    def _tangent(self, at: Sequence[Any]) -> Tensor:
        """The log normaliser's tangent plane, taken at other natural parameters."""
        natural = self._natural_parameters
        shape = broadcast_shapes(*(x.dims for x in natural)) if not self._event_shape else ()
        is_trained = paddle.is_grad_enabled() and any(x.requires_grad for x in natural)
        with paddle.enable_grad():
            # Each needs a gradient of its own, even where one tensor is given twice.
            points = [batched(x, shape).clone() for x in natural]
            for x in points:
                x.stop_gradient = False
            height = self._log_normalizer(*points)
            slopes = paddle.grad(height.sum(), points, create_graph=True)
        if not is_trained:
            height, slopes = height.detach(), [slope.detach() for slope in slopes]
        for x, slope, target in zip(natural, slopes, at, strict=True):
            height = height + sum_last(slope * (target - x), len(self._event_shape))
        return height


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise no_rule(p, q)
    return q._log_normalizer(*q._natural_parameters) - p._tangent(q._natural_parameters)
