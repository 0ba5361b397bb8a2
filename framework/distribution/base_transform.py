"""The base class of transforms, and the transforms that are made of others."""

import enum
import functools
from collections.abc import Sequence
from typing import Any

import paddle
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Operand, Tensor
from paddle.ops.core.sizes import Shape

from . import variable
from .distribution import Distribution
from .tensors import batched, sum_last


class Type(enum.Enum):
    """How a transform pairs the points of its domain with those of its codomain."""

    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"

    @classmethod
    def is_injective(cls, _type: "Type") -> bool:
        return _type in (cls.BIJECTION, cls.INJECTION)


class Transform:
    """A function of a random variable.

    A subclass defines `_forward`, `_inverse` and either `_forward_log_det_jacobian` or
    `_inverse_log_det_jacobian`. If it is not elementwise, it sets `_domain` and `_codomain` too.
    """

    _type = Type.INJECTION
    _domain: variable.Variable = variable.real
    _codomain: variable.Variable = variable.real

    def __call__(self, input: Any) -> Any:
        """Transform a tensor or a distribution. For a transform: this one, followed by that."""
        from .transformed_distribution import TransformedDistribution  # which imports this module

        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return (
            ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)
        )

    def forward(self, x: Tensor) -> Tensor:
        """y = f(x)."""
        return self._forward(self._checked(x, self._domain))

    def inverse(self, y: Tensor) -> Tensor:
        """The x for which y = f(x)."""
        return self._inverse(self._checked(y, self._codomain))

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        """log |det f'(x)|."""
        x = self._checked(x, self._domain)
        if self._is_injective():
            if hasattr(self, "_forward_log_det_jacobian"):
                return self._forward_log_det_jacobian(x)
            if hasattr(self, "_inverse_log_det_jacobian"):
                return -self._inverse_log_det_jacobian(self.forward(x))
        raise NotImplementedError(
            f"{type(self).__name__} is not injective, or defines no log determinant"
        )

    def inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        """The same for the inverse of f, at y."""
        if hasattr(self, "_inverse_log_det_jacobian"):
            return self._inverse_log_det_jacobian(self._checked(y, self._codomain))
        return -self.forward_log_det_jacobian(self.inverse(y))

    def forward_shape(self, shape: Sequence[int]) -> Shape:
        """The shape of f(x) for an x of this shape."""
        return self._forward_shape(as_shape(shape))

    def inverse_shape(self, shape: Sequence[int]) -> Shape:
        """The shape of x for an f(x) of this shape."""
        return self._inverse_shape(as_shape(shape))

    def _is_injective(self) -> bool:
        return Type.is_injective(self._type)

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no forward")

    def _inverse(self, y: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    def _forward_shape(self, shape: Shape) -> Shape:
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return shape

    def _checked(self, x: Tensor, space: variable.Variable) -> Tensor:
        name = type(self).__name__
        if not isinstance(x, Operand):
            raise invalid_type(f"{name}: got a {type(x).__name__}, expected a Tensor")
        if x.ndim < space.event_rank:
            raise invalid_argument(
                f"{name}: got shape {x.shape}, expected {space.event_rank} axes or more"
            )
        return x

    def _log_det_each(self, x: Tensor) -> Tensor:
        """The log determinant of each event of `x`, even where it is a constant."""
        return batched(self.forward_log_det_jacobian(x), x.dims[: x.ndim - self._domain.event_rank])

    def _log_det(self, x: Tensor, rank: int) -> Tensor:
        """The log determinant for events of `rank` axes."""
        return sum_last(self._log_det_each(x), rank - self._domain.event_rank)

    @property
    def _added_rank(self) -> int:
        return self._codomain.event_rank - self._domain.event_rank


def as_shape(shape: Sequence[int]) -> Shape:
    if not isinstance(shape, Sequence):
        raise invalid_type(f"got a {type(shape).__name__}, expected a shape")
    return tuple(shape)


def _require_transforms(transforms: Any, owner: str) -> None:
    if not isinstance(transforms, Sequence) or not all(
        isinstance(x, Transform) for x in transforms
    ):
        raise invalid_type(f"{owner}: got {transforms!r}, expected a list of Transforms")


def _of_rank(space: variable.Variable, rank: int) -> variable.Variable:
    return variable.Independent(space, rank - space.event_rank)


class ChainTransform(Transform):
    """Transforms that are applied from first to last."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        _require_transforms(transforms, "ChainTransform")
        self.transforms = transforms
        rank = added = 0
        for step in transforms:
            rank, added = max(rank, step._domain.event_rank - added), added + step._added_rank
        if transforms:
            self._domain = _of_rank(transforms[0]._domain, rank)
            self._codomain = _of_rank(transforms[-1]._codomain, rank + added)

    def _is_injective(self) -> bool:
        return all(step._is_injective() for step in self.transforms)

    def _forward(self, x: Tensor) -> Tensor:
        return functools.reduce(lambda x, step: step.forward(x), self.transforms, x)

    def _inverse(self, y: Tensor) -> Tensor:
        return functools.reduce(lambda y, step: step.inverse(y), self.transforms[::-1], y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total, rank = x.new_zeros(()), self._domain.event_rank
        for step in self.transforms:
            total = total + step._log_det(x, rank)
            x, rank = step.forward(x), rank + step._added_rank
        return total

    def _forward_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda x, step: step.forward_shape(x), self.transforms, shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda y, step: step.inverse_shape(y), self.transforms[::-1], shape)


class IndependentTransform(Transform):
    """`base`, with more of the last axes in each event, so that log determinants sum over them."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        _require_transforms([base], "IndependentTransform")
        if reinterpreted_batch_rank < 1:
            raise invalid_argument(
                f"IndependentTransform: got reinterpreted_batch_rank {reinterpreted_batch_rank}, "
                "expected 1 or more"
            )
        self._base = base
        self._domain = variable.Independent(base._domain, reinterpreted_batch_rank)
        self._codomain = variable.Independent(base._codomain, reinterpreted_batch_rank)

    def _is_injective(self) -> bool:
        return self._base._is_injective()

    def _forward(self, x: Tensor) -> Tensor:
        return self._base.forward(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._base.inverse(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._base._log_det(x, self._domain.event_rank)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._base.forward_shape(shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._base.inverse_shape(shape)


class StackTransform(Transform):
    """A transform for each slice along an axis."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        _require_transforms(transforms, "StackTransform")
        if not transforms or not isinstance(axis, int):
            raise invalid_type(
                f"StackTransform: got {len(transforms)} transforms and axis {axis!r}, expected at "
                "least one and an integer"
            )
        self.transforms, self.axis = transforms, axis
        self._domain = variable.Stack([step._domain for step in transforms], axis)
        self._codomain = variable.Stack([step._codomain for step in transforms], axis)

    def _is_injective(self) -> bool:
        return all(step._is_injective() for step in self.transforms)

    def _slices(self, x: Tensor) -> list[tuple[Transform, Tensor]]:
        if not -x.ndim <= self.axis < x.ndim or x.dims[self.axis] != len(self.transforms):
            raise invalid_argument(
                f"StackTransform: got shape {x.shape}, expected {len(self.transforms)} slices "
                f"along axis {self.axis}"
            )
        return list(zip(self.transforms, x.unbind(self.axis), strict=True))

    def _forward(self, x: Tensor) -> Tensor:
        return paddle.stack([step.forward(part) for step, part in self._slices(x)], self.axis)

    def _inverse(self, y: Tensor) -> Tensor:
        return paddle.stack([step.inverse(part) for step, part in self._slices(y)], self.axis)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        rank = max(step._domain.event_rank for step in self.transforms)
        each = [step._log_det(part, rank) for step, part in self._slices(x)]
        stacked = paddle.stack(each, min(self.axis % x.ndim, each[0].ndim))
        return sum_last(stacked, self._domain.event_rank - rank)
