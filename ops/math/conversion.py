"""Ops that keep values but change their type, their memory or their gradient."""

from typing import Any

import numpy as np

from ...devices import Array, DType, as_dtype, dtypes
from ...devices.tile.expr import Expr
from ..core.promotion import real_of
from ..core.samples import Input, Sample, at_each, unary
from ..core.table import Operand, composite, elementwise, primitive


@primitive(
    elementwise=True,
    creates=True,
    dtypes=dtypes.ALL,
    normalize=lambda x, *, dtype: {"dtype": as_dtype(dtype)},
    rule=lambda x, *, dtype: x.like(dtype=dtype),
    gradient=lambda g, out, x, *, dtype: g,
    samples=[
        *unary(dtype="float64"),
        *(Sample(Input((7,), 0, 9), dtype=t) for t in ("int16", "bool")),
    ],
    reference=at_each(lambda x, dtype: {"bool": bool(x), "int16": int(x.real)}.get(dtype, x.real)),
)
def cast(xp: Any, x: Array, *, dtype: DType) -> Array:
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        x = x.real
    return dtypes.saturated(x, dtype) if dtype.is_float8 else x.astype(dtype.widened.numpy)


def convert(x: Operand, dtype: DType) -> Operand:
    """`cast`, unless the tensor already has the dtype."""
    spec = getattr(x, "_spec", None)
    return x if spec and spec.dtype is dtype and not spec.weak else cast(x, dtype)


copy = elementwise(
    "copy",
    lambda xp, x: x if isinstance(x, Expr) else x.copy(),  # `astype` would keep a view's order
    dtypes=dtypes.ALL,
    widens=False,
    gradient=lambda g, out, x: g,
    amp="neutral",
    samples=unary(),
    reference=lambda x: x,
)


@composite(
    dtypes=dtypes.ALL,
    gradient=lambda g, out, old, new: (g, None),
    samples=[Sample(Input((2, 3), 1, 1, "int64"), Input((2, 3), 0, 9, "int64"))],
    reference=lambda old, new: new,
)
def overwrite(old: Operand, new: Operand) -> Operand:
    """A write that gradients do not see, as under `no_grad`: new values with the old history."""
    return new


@composite(
    dtypes=dtypes.ALL,
    gradient=lambda g, out, old, new: (None, g),
    samples=[Sample((2, 3), (2, 3))],
    reference=lambda old, new: new,
)
def supplant(old: Operand, new: Operand) -> Operand:
    """A write that gradients see. They still reach the old values, as zeros."""
    return new


@composite(
    dtypes=dtypes.ALL,
    samples=[Sample(Input((3,), 0, 9, "int64"), Input((), 0, 9, "int64"), count=1, backward=None)],
    reference=lambda x, source, **_: x,
)
def custom_gradient(*values: Operand, count: int, backward: Any) -> tuple[Operand, ...]:
    """The first `count` values. A Program calls `backward` for the gradients of the others."""
    return tuple(map(copy, values[:count]))


@primitive(
    dtypes=dtypes.ALL,
    view=lambda layout: layout,
    unview=lambda x, new: overwrite(x, new),
    gradient=False,
    samples=unary(),
    reference=lambda x: x,
)
def detach(xp: Any, x: Array) -> Array:
    return x


@primitive(
    dtypes=dtypes.ALL,
    view=lambda layout: layout,
    is_barrier=True,
    gradient=lambda g, out, x: g,
    samples=unary()[:1],
    reference=lambda x: x,
)
def afresh(xp: Any, x: Array) -> Array:
    """The same tensor. What is computed from it is not merged with the same work done earlier."""
    return x


@primitive(
    dtypes=dtypes.ALL,
    view=lambda layout: layout if layout.is_dense else None,
    is_barrier=True,
    gradient=lambda g, out, x: g,
    samples=unary()[:1],
    reference=lambda x: x,
)
def packed(xp: Any, x: Array) -> Array:
    """The same tensor, dense in memory. The compiler would drop a plain copy."""
    return x if x.flags.c_contiguous else x.copy()


conj = elementwise(
    "conj",
    "conjugate",
    dtypes=dtypes.NUMBER,
    gradient=lambda g, out, x: conj(g),
    samples=unary(),
    reference=at_each(lambda x: x.conjugate()),
)
real = elementwise(
    "real",
    lambda xp, x: xp.real(x),
    dtypes=dtypes.NUMBER,
    rule=lambda x: x.like(dtype=real_of(x.dtype)),
    gradient=lambda g, out, x: g,
    samples=unary(),
    reference=np.real,
)
imag = elementwise(
    "imag",
    lambda xp, x: xp.imag(x),
    dtypes=dtypes.COMPLEX,
    rule=lambda x: x.like(dtype=real_of(x.dtype)),
    gradient=lambda g, out, x: g * -1j,
    samples=unary(),
    reference=np.imag,
)
