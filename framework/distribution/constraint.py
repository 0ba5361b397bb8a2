"""Tests of whether values lie in a set."""

import paddle
from paddle.engine import Tensor


class Constraint:
    """Calling it gives True for each value that is in the set."""

    def __call__(self, value: Tensor) -> Tensor:
        raise NotImplementedError

    def check(self, value: Tensor) -> Tensor:
        """The same as calling it."""
        return self(value)


class Real(Constraint):
    """Everything but NaN."""

    def __call__(self, value: Tensor) -> Tensor:
        return ~value.isnan()


class Range(Constraint):
    """From `lower` to `upper`, both included."""

    def __init__(self, lower: Tensor | float, upper: Tensor | float) -> None:
        self._lower, self._upper = lower, upper

    def __call__(self, value: Tensor) -> Tensor:
        return (value >= self._lower) & (value <= self._upper)


class Positive(Constraint):
    """0 or more."""

    def __call__(self, value: Tensor) -> Tensor:
        return value >= 0


class Simplex(Constraint):
    """Vectors of shares along the last axis, which sum to 1 but for rounding."""

    def __call__(self, value: Tensor) -> Tensor:
        tolerance = max(1e-6, 2 * paddle.finfo(value.dtype).eps)
        return (value >= 0).all(-1) & (abs(value.sum(-1) - 1) < tolerance)


real, positive, simplex = Real(), Positive(), Simplex()
