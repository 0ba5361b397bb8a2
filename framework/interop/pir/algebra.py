"""Translations of linear algebra, Fourier transforms and special functions."""

from typing import Any

from paddle import ops
from paddle.devices.dtypes import complex64
from paddle.engine import Call
from paddle.ops.core.promotion import promote_types
from paddle.ops.core.sizes import broadcast_shapes
from paddle.ops.math.fourier import _norm

from .builder import Builder, Wire, result, translates


@translates("inverse det cholesky i0 i0e i1 i1e polygamma")
def _same(g: Builder, call: Call, x: Wire, strict: bool = True, **attrs: Any) -> Wire | None:
    if not strict or (call.op is ops.cholesky and x.dtype.kind == "c"):
        return None
    return g(call.op.name, result(call, x), x, *attrs.values())


@translates("gammaincc nextafter")
def _of_pairs(g: Builder, call: Call, *pair: Wire, **_: Any) -> Wire:
    spec = result(call, pair[0])
    return g(call.op.name, spec, *(g.expand(x, spec.shape) for x in pair))


@translates("slogdet")
def _slogdet(g: Builder, call: Call, x: Wire) -> Any:
    if x.dtype.kind == "c":
        return None
    g.note_inexact()
    return g.record(lambda y: (y[0], y[1]), g("slogdet", x.like((2, *x.shape[:-2])), x))


@translates("solve triangular_solve")
def _solve(g: Builder, call: Call, x: Wire, y: Wire, **how: bool) -> Wire | None:
    """Both get the whole batch, since Paddle takes a matrix with one axis fewer for vectors."""
    if x.dtype.kind == "c":
        return None
    batch = broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (g.expand(z, batch + z.shape[-2:]) for z in (x, y))
    options = (how["upper"], False, how["unit"]) if how else ()
    return g(call.op.name, result(call, x), x, y, *options)


@translates("svd")
def _svd(g: Builder, call: Call, x: Wire, *, full: bool) -> Any:
    return g.several("svd", call.outputs, x, full)


@translates("svdvals")
def _svdvals(g: Builder, call: Call, x: Wire) -> Wire:
    g.note_inexact()
    return g.record(lambda y: ops.svd(y, False)[1], x)


@translates("eigh")
def _eigh(g: Builder, call: Call, x: Wire, *, upper: bool) -> Any:
    return g.several("eigh", call.outputs, x, "U" if upper else "L")


@translates("eigvalsh")
def _eigvalsh(g: Builder, call: Call, x: Wire, *, upper: bool) -> Wire:
    g.note_inexact()
    return g.record(lambda y: ops.eigh(y, upper)[0], x)


@translates("qr")
def _qr(g: Builder, call: Call, x: Wire, *, mode: str) -> Any:
    return None if mode == "r" else g.several("qr", call.outputs, x, mode)


@translates("fft_c2c")
def _fft_c2c(g: Builder, call: Call, x: Wire, *, axes: Any, inverse: bool, scaling: float) -> Wire:
    x = g.cast(x, result(call).dtype)
    return g("fft_c2c", x.spec, x, axes, _norm(scaling, inverse), not inverse) if axes else x


@translates("fft_r2c")
def _fft_r2c(g: Builder, call: Call, x: Wire, *, axes: Any, scaling: float) -> Wire:
    return g("fft_r2c", result(call), x, axes, _norm(scaling, False), True, True)


@translates("fft_c2r")
def _fft_c2r(g: Builder, call: Call, x: Wire, *, axes: Any, size: Any, scaling: float) -> Wire:
    x = g.cast(x, promote_types(x.dtype, complex64))
    return g("fft_c2r", result(call), x, axes, _norm(scaling, True), False, size)
