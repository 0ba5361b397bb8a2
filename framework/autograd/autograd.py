"""Jacobians and Hessians, whose rows are computed when they are first asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import GRAD_ENABLED, Tensor, differentiable, mode, setting


def _gradient(y: Tensor, x: Tensor) -> Tensor:
    (grad,) = mode.gradients([y], [x], [None], retain_graph=True, create_graph=True)
    return differentiable(ops.full_like(x, 0)) if grad is None else grad


class Jacobian:
    """The derivatives of `ys` by `xs`, of shape [M, N] or [B, M, N]. Index it to get a tensor.

    Operators and tensor methods work on the whole matrix.
    """

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        ranks = (1, 2) if is_batched else (0, 1)
        if ys.ndim not in ranks or xs.ndim not in ranks:
            raise invalid_argument(
                f"jacobian: got shapes {ys.shape} and {xs.shape}, expected {ranks[0]} or "
                f"{ranks[1]} axes in each"
            )
        self._ys, self._xs, self._axis = ys, xs, int(is_batched)
        self._rows: dict[int, Tensor] = {}
        self.shape = [*ys.dims, *xs.dims[self._axis :]]

    def _row(self, n: int) -> Tensor:
        if n not in self._rows:
            with setting(GRAD_ENABLED, True):
                ys = self._ys
                self._rows[n] = _gradient(ys[..., n] if ys.ndim > self._axis else ys, self._xs)
        return self._rows[n]

    def __getitem__(self, indexes: Any) -> Tensor:
        items, axis = list(indexes) if isinstance(indexes, tuple) else [indexes], self._axis
        if self._ys.ndim == axis:
            return self._row(0)[indexes] if self.shape else self._row(0)
        rows = range(self._ys.dims[axis])
        items += [slice(None)] * (axis + 1 - len(items))
        if all(isinstance(item, int | slice) for item in items):
            wanted = rows[items[axis]]
            items[axis] = 0 if isinstance(wanted, int) else slice(None)
            rows = range(wanted, wanted + 1) if isinstance(wanted, int) else wanted
        if not rows:
            shape = (*self.shape[:axis], 0, *self.shape[axis + 1 :])
            return ops.expand(ops.scalar_like(self._xs, 0), shape)[tuple(items)]
        return ops.stack(*map(self._row, rows), axis=axis)[tuple(items)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[...], name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)


def _on_whole(name: str) -> Any:
    def method(*operands: Any) -> Any:
        first, *rest = (x[...] if isinstance(x, Jacobian) else x for x in operands)
        return getattr(first, name)(*rest)

    return method


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"):
    for _prefix in ("", "r"):
        setattr(Jacobian, f"__{_prefix}{_name}__", _on_whole(f"__{_prefix}{_name}__"))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg"):
    setattr(Jacobian, f"__{_name}__", _on_whole(f"__{_name}__"))


class Hessian(Jacobian):
    """The second derivatives of one number, or of one for each sample of a batch."""


def _each(items: Any, function: Any) -> Any:
    return tuple(map(function, items)) if isinstance(items, Sequence) else function(items)


def _is_batched(name: str, batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise invalid_argument(f"{name}: got batch_axis {batch_axis}, expected None or 0")
    return batch_axis == 0


def jacobian(
    ys: Tensor | Sequence[Tensor], xs: Tensor | Sequence[Tensor], batch_axis: int | None = None
) -> Any:
    """A `Jacobian` for each of `ys` by each of `xs`. Samples along `batch_axis` are independent."""
    is_batched = _is_batched("jacobian", batch_axis)
    return _each(ys, lambda y: _each(xs, lambda x: Jacobian(y, x, is_batched)))


def hessian(ys: Tensor, xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """A `Hessian` for each pair of `xs`. `ys` is one number, or one for each sample."""
    is_batched = _is_batched("hessian", batch_axis)
    if ys.ndim > is_batched + 1 or any(size != 1 for size in ys.dims[is_batched:]):
        raise invalid_argument(f"hessian: got ys of shape {ys.shape}, expected one number a sample")
    with setting(GRAD_ENABLED, True):
        slopes = _each(xs, lambda x: _gradient(ys, x))
    return _each(slopes, lambda slope: _each(xs, lambda x: Hessian(slope, x, is_batched)))
