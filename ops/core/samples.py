"""Example calls, from which an op's tests are derived."""

from typing import Any, NamedTuple

import numpy as np


class Input(NamedTuple):
    """A random tensor with values from `low` to `high`, both included for integers."""

    shape: tuple[int, ...]
    low: float = -2
    high: float = 2
    #: None stands for each dtype that the op accepts.
    dtype: str | None = None


class Sample:
    """One call. An operand is an Input, a shape (short for an Input), a number or None."""

    def __init__(self, *operands: Any, **attrs: Any) -> None:
        self.operands = [Input(x) if type(x) in (tuple, list) else x for x in operands]
        self.attrs = attrs

    def __repr__(self) -> str:
        operands = [list(x.shape) if isinstance(x, Input) else x for x in self.operands]
        attrs = [f"{name}={value!r}" for name, value in self.attrs.items()]
        return f"Sample({', '.join([*map(repr, operands), *attrs])})"


def unary(low: float = -2, high: float = 2, **attrs: Any) -> list[Sample]:
    return [Sample(Input(shape, low, high), **attrs) for shape in ((3, 19), (), (2, 0))]


def binary(
    low: float = -2, high: float = 2, right: tuple[float, float] | None = None
) -> list[Sample]:
    shapes = ((3, 19), (3, 19)), ((2, 1, 3), (4, 1)), ((), ()), ((0, 3), (3,))
    samples = [Sample(Input(x, low, high), Input(y, *right or (low, high))) for x, y in shapes]
    return [
        *samples,
        Sample(Input((5,), low, high), 2),
        Sample(2, Input((5,), *right or (low, high))),
    ]


def reductions(low: float = -2, high: float = 2, empty: bool = True) -> list[Sample]:
    x = Input((3, 4, 5), low, high)
    samples = [Sample(x), Sample(x, axis=1), Sample(x, axis=(0, -1), keepdim=True)]
    samples += [Sample(Input((), low, high)), Sample((0, 3), axis=-1)]
    return samples + [Sample((0, 3), axis=0)] * empty


def at_each(function: Any) -> Any:
    """A reference that applies a function of Python numbers to each element."""
    return lambda *arrays, **attrs: np.vectorize(function, otypes=[object])(*arrays, **attrs)
