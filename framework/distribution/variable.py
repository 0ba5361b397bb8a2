"""The sets that transforms map from and to."""

from collections.abc import Sequence

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from . import constraint as constraints


class Variable:
    """Values that meet a constraint, of which the last `event_rank` axes make one event."""

    def __init__(
        self,
        is_discrete: bool = False,
        event_rank: int = 0,
        constraint: constraints.Constraint | None = None,
    ) -> None:
        self._is_discrete, self._event_rank = is_discrete, event_rank
        self._constraint = constraint or constraints.real

    @property
    def is_discrete(self) -> bool:
        return self._is_discrete

    @property
    def event_rank(self) -> int:
        return self._event_rank

    def constraint(self, value: Tensor) -> Tensor:
        """Whether the values are in the set."""
        return self._constraint(value)


class Real(Variable):
    """Any numbers."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.real)


class Positive(Variable):
    """Numbers of 0 or more."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.positive)


class Independent(Variable):
    """`base`, with more of the last axes in each event."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        self._base, self._rank = base, reinterpreted_batch_rank
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank)

    def constraint(self, value: Tensor) -> Tensor:
        each = self._base.constraint(value)
        if each.ndim < self._rank:
            raise invalid_argument(
                f"got shape {value.shape}, expected {self.event_rank} axes or more"
            )
        return each.all(list(range(-self._rank, 0))) if self._rank else each


class Stack(Variable):
    """A variable for each slice along an axis."""

    def __init__(self, vars: Sequence[Variable], axis: int = 0) -> None:
        self._vars, self._axis = vars, axis
        rank = max(x.event_rank for x in vars)
        is_in_event = -rank <= axis < 0
        super().__init__(any(x.is_discrete for x in vars), rank + is_in_event)

    def constraint(self, value: Tensor) -> Tensor:
        slices = zip(self._vars, value.unbind(self._axis), strict=True)
        each = [variable.constraint(x) for variable, x in slices]
        return paddle.stack(each, min(self._axis % value.ndim, each[0].ndim))


real, positive = Real(), Positive()
