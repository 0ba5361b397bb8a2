"""Functions of random variables."""

import math
from collections.abc import Sequence
from typing import Any

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.sizes import Shape, broadcast_shapes, may_match

from . import constraint, variable
from .base_transform import (
    ChainTransform,
    IndependentTransform,
    StackTransform,
    Transform,
    as_shape,
)
from .base_transform import Type as Type

__all__ = [
    "Transform",
    "AbsTransform",
    "AffineTransform",
    "ChainTransform",
    "ExpTransform",
    "IndependentTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "StackTransform",
    "StickBreakingTransform",
    "TanhTransform",
]

_VECTORS = variable.Independent(variable.real, 1)
_SHARES = variable.Variable(False, 1, constraint.simplex)


def _require_tensors(owner: str, *values: Any) -> None:
    for x in values:
        if not isinstance(x, Operand):
            raise invalid_type(f"{owner}: got a {type(x).__name__}, expected a Tensor")


def _of_vectors(shape: Shape, added: int = 0) -> Shape:
    if not shape:
        raise invalid_argument("got the shape of a 0-D tensor, expected at least one axis")
    return (*shape[:-1], shape[-1] + added)


class AbsTransform(Transform):
    """y = |x|. The inverse and its log determinant are pairs, with the negative branch first."""

    _type, _codomain = Type.SURJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return abs(x)

    def _inverse(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return -y, y

    def _inverse_log_det_jacobian(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return y.new_zeros(()), y.new_zeros(())


class AffineTransform(Transform):
    """y = loc + scale * x. The log determinant has the shape of `scale`."""

    _type = Type.BIJECTION

    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        _require_tensors("AffineTransform", loc, scale)
        self.loc, self.scale = loc, scale

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return abs(self.scale).log()

    def _forward_shape(self, shape: Shape) -> Shape:
        return broadcast_shapes(shape, self.loc.dims, self.scale.dims)

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    """y = exp(x)."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    """y = x ** power, for positive x."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def __init__(self, power: Tensor) -> None:
        _require_tensors("PowerTransform", power)
        self.power = power

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Tensor:
        return ops.where((y < 0) & (self.power != 1), math.nan, y ** (1 / self.power))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return abs(self.power).log() + ops.xlogy(self.power - 1, abs(x))

    def _forward_shape(self, shape: Shape) -> Shape:
        return broadcast_shapes(shape, self.power.dims)

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    """y = 1 / (1 + exp(-x))."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(0.0, 1.0))

    def _forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.logit()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return ops.log_sigmoid(x) + ops.log_sigmoid(-x)


class TanhTransform(Transform):
    """y = tanh(x)."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(-1.0, 1.0))

    def _forward(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return math.log(4) + ops.log_sigmoid(2 * x) + ops.log_sigmoid(-2 * x)


class ReshapeTransform(Transform):
    """Gives the last axes another shape."""

    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Sequence[int], out_event_shape: Sequence[int]) -> None:
        self.in_event_shape = as_shape(in_event_shape)
        self.out_event_shape = as_shape(out_event_shape)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise invalid_argument(
                f"ReshapeTransform: got {in_event_shape} and {out_event_shape}, expected shapes "
                "with the same number of elements"
            )
        self._domain = variable.Independent(variable.real, len(in_event_shape))
        self._codomain = variable.Independent(variable.real, len(out_event_shape))

    def _forward(self, x: Tensor) -> Tensor:
        return ops.reshape(x, self._forward_shape(x.dims))

    def _inverse(self, y: Tensor) -> Tensor:
        return ops.reshape(y, self._inverse_shape(y.dims))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x.new_zeros(_batch_of(x.dims, self.in_event_shape))

    def _forward_shape(self, shape: Shape) -> Shape:
        return _batch_of(shape, self.in_event_shape) + self.out_event_shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return _batch_of(shape, self.out_event_shape) + self.in_event_shape


def _batch_of(shape: Shape, event: Shape) -> Shape:
    split = len(shape) - len(event)
    if split < 0 or not may_match(shape[split:], event):
        raise invalid_argument(
            f"ReshapeTransform: got shape {shape}, expected it to end in {event}"
        )
    return shape[:split]


class SoftmaxTransform(Transform):
    """y = softmax(x) along the last axis. It is not injective, so it has no log determinant."""

    _type, _domain, _codomain = Type.OTHER, _VECTORS, _SHARES

    def _forward(self, x: Tensor) -> Tensor:
        return ops.softmax(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def _forward_shape(self, shape: Shape) -> Shape:
        return _of_vectors(shape)

    _inverse_shape = _forward_shape


class StickBreakingTransform(Transform):
    """From n numbers to n + 1 shares: each breaks off part of what is left. Zeros share evenly."""

    _type, _domain, _codomain = Type.BIJECTION, _VECTORS, _SHARES

    def _forward(self, x: Tensor) -> Tensor:
        odds, whole = x - _log_parts_left(x), x.new_zeros((*x.dims[:-1], 1))
        taken = paddle.concat([ops.log_sigmoid(odds), whole], -1)
        return (taken + paddle.concat([whole, ops.log_sigmoid(-odds).cumsum(-1)], -1)).exp()

    def _inverse(self, y: Tensor) -> Tensor:
        taken, left = y[..., :-1], y[..., 1:].flip(-1).cumsum(-1).flip(-1)
        return taken.log() - left.log() + _log_parts_left(taken)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        odds = x - _log_parts_left(x)
        return (ops.log_sigmoid(odds) + ops.log_sigmoid(-odds).cumsum(-1)).sum(-1)

    def _forward_shape(self, shape: Shape) -> Shape:
        return _of_vectors(shape, 1)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return _of_vectors(shape, -1)


def _log_parts_left(x: Tensor) -> Tensor:
    return ops.convert(x.new_ones(x.dims[-1:], dtype="int64").cumsum(0).flip(0), x.dtype).log()
