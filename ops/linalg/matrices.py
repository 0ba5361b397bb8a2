"""What the ops of linear algebra share: checks of shapes, and the parts of gradients."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...devices.errors import invalid_argument
from ..core import sizes
from ..core.spec import Spec
from ..core.table import Operand
from ..math.conversion import conj, convert, real
from ..math.logic import where
from ..shape.creation import diagonal_numbers
from ..shape.movement import reshape, swap_last_axes, transpose


def matrices(x: Spec, *_: Any, **__: Any) -> None:
    if x.ndim < 2:
        raise invalid_argument(f"got shape {list(x.shape)}, expected matrices [..., M, N]")


def squares(x: Spec, *_: Any, **__: Any) -> None:
    if x.ndim < 2 or not sizes.may_equal(*x.shape[-2:]):
        raise invalid_argument(f"got shape {list(x.shape)}, expected square matrices [..., N, N]")


def shorter_side(shape: sizes.Shape) -> Any:
    rows, columns = shape[-2:]
    return rows if rows == columns else sizes.apply(min, rows, columns)


def conjugated(x: Operand) -> Operand:
    return conj(x) if x is not None and x.dtype.kind == "c" else x


def adjoint(x: Operand) -> Operand:
    return swap_last_axes(conjugated(x))


def real_part(x: Operand) -> Operand:
    return real(x) if x.dtype.kind == "c" else x


def on_diagonal(x: Operand) -> Operand:
    return diagonal_numbers(*x.dims[-2:]) == 0


def mirrored(x: Operand) -> Operand:
    """The Hermitian matrices that have the lower triangles of `x`."""
    numbers = diagonal_numbers(*x.dims[-2:])
    return where(numbers == 0, real_part(x), where(numbers < 0, x, adjoint(x)))


def through_columns(solver: Callable[..., Operand], x: Operand, y: Operand, *rest: Any) -> Operand:
    """`solver(x, y, *rest)`. One matrix takes a batch of right sides as further columns."""
    if x.ndim != 2 or y.ndim < 3:
        return solver(x, y, *rest)
    *batch, rows, columns = y.dims
    axes = range(len(batch))
    wide = reshape(transpose(y, (-2, *axes, -1)), (rows, math.prod(batch) * columns))
    solved = reshape(solver(x, wide, *rest), (rows, *batch, columns))
    return transpose(solved, (*(n + 1 for n in axes), 0, -1))


def _each(function: Callable[[Operand], Operand], value: Any) -> Any:
    return tuple(map(function, value)) if isinstance(value, tuple) else function(value)


def _widened(x: Operand) -> Operand:
    return x if x is None else convert(x, x.dtype.widened)


def with_adjoints(rule: Callable[..., Any]) -> Callable[..., Any]:
    """For a gradient rule that does its own conjugating, as one that is not holomorphic has to.

    It also gets half types as float32.
    """

    @functools.wraps(rule)
    def gradient(g: Any, out: Any, *operands: Operand, **attrs: Any) -> Any:
        values = (_each(_widened, value) for value in (_each(conjugated, g), out, *operands))
        return _each(conjugated, rule(*values, **attrs))

    return gradient


def hermitian_of(x: np.ndarray, upper: bool = False) -> np.ndarray:
    """For references: the Hermitian matrices that have one triangle of `x`."""
    strict = np.triu(x, 1) if upper else np.tril(x, -1)
    return strict + strict.conj().swapaxes(-2, -1) + x.real * np.eye(x.shape[-1])
