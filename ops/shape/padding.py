"""Padding."""

import itertools
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.axes import along, as_integers
from ..core.samples import Sample
from ..core.sizes import Shape, is_known
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.conversion import cast, copy
from ..math.reduction import sum, sum_to
from .movement import WHOLE, assemble, broadcast_to, reshape, set_slice, slice, tile, zeros_of

#: What goes before and after each axis. A negative width cuts elements off.
Widths = tuple[tuple[int, int], ...]
Span = tuple[int | None, int | None, int | None]

_NUMPY_MODES = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


def _padded_shape(shape: Shape, widths: Widths) -> Shape:
    return tuple(size + low + high for size, (low, high) in zip(shape, widths, strict=True))


def _check(x: Spec, value: Spec, *, widths: Widths, mode: str) -> None:
    if mode not in _NUMPY_MODES:
        raise invalid_argument(f"got mode {mode!r}, expected one of {list(_NUMPY_MODES)}")
    if len(widths) != x.ndim:
        raise invalid_argument(f"got widths {widths}, expected a pair for each of {x.ndim} axes")
    for axis, (size, pair) in enumerate(zip(x.shape, widths, strict=True)):
        if not is_known(size, *as_integers(pair)):
            continue
        given = f"got the widths {list(pair)} for axis {axis} of shape {list(x.shape)}"
        if size + pair[0] + pair[1] < 0:
            raise invalid_argument(f"{given}, which cut off more than there is")
        if mode != "constant" and max(pair) > 0 and not size:
            raise invalid_argument(f"{given}, expected elements to repeat in mode {mode!r}")
        if mode == "reflect" and max(pair) >= max(size, 1):
            raise invalid_argument(f"{given}, expected less than {size} in mode 'reflect'")


def _inside(shape: Shape, widths: Widths, sign: int) -> tuple[Span, ...]:
    """The slice that leaves out the positive widths or, for a sign of -1, the negative ones."""
    pairs = zip(shape, widths, strict=True)
    return tuple((max(sign * a, 0), size - max(sign * b, 0), None) for size, (a, b) in pairs)


def _growing(widths: Widths) -> Widths:
    return tuple((max(low, 0), max(high, 0)) for low, high in widths)


def _borders(size: int, low: int, high: int, mode: str) -> list[tuple[Span, int]]:
    """What goes before and after an axis: where each part is read from, and how long it is."""
    if mode == "reflect":
        return [((low, 0, -1), low), ((-2, -2 - high, -1), high)]
    if mode == "replicate":
        return [((None, 1, None), low), ((-1, None, None), high)]
    low, high = low % size, high % size  # whole turns are part of the middle
    return [((-low, None, None), low), ((None, high, None), high)]


def _resized(x: Operand, axis: int, *sizes: int) -> Shape:
    return (*x.dims[:axis], *sizes, *x.dims[axis + 1 :])


def _pieces(size: int, low: int, high: int, mode: str) -> list[tuple[Span, Span]]:
    """Where each piece of a padded axis is read from, and where it goes."""
    if not (low or high):
        return [(WHOLE, WHOLE)]
    (first, start), (last, rest) = _borders(size, low, high, mode)
    end = size + low + high
    borders = [(first, (0, start, None))] * bool(start)
    borders += [(last, (end - rest, end, None))] * bool(rest)
    return [(WHOLE, (start, end - rest, None)), *borders]


def _extended(x: Operand, widths: Widths, mode: str) -> Operand:
    """Each element of the result is written once, straight from `x`."""
    shape, pairs = _padded_shape(x.dims, widths), list(zip(x.dims, widths, strict=True))
    if mode == "circular":
        turns = (1 + a // size + b // size if a or b else 1 for size, (a, b) in pairs)
        x = tile(x, tuple(turns))
    pieces = [_pieces(size, low, high, mode) for size, (low, high) in pairs]
    blocks = [tuple(zip(*block, strict=True)) for block in itertools.product(*pieces)]
    parts = (slice(x, source) for source, _ in blocks)
    return assemble(*parts, shape=shape, indices=tuple(target for _, target in blocks))


def _folded(g: Operand, axis: int, low: int, high: int, mode: str) -> Operand:
    """The gradient of `_extended` along one axis."""
    size = g.dims[axis] - low - high
    (first, start), (last, rest) = _borders(size, low, high, mode)
    stop = g.dims[axis] - rest
    before, middle, after = (
        slice(g, along(axis, g.ndim, (*ends, None)))
        for ends in ((0, start), (start, stop), (stop, None))
    )
    if stop - start > size:
        middle = sum(reshape(middle, _resized(g, axis, (stop - start) // size, size)), axis)
    for span, part in (first, before), (last, after):
        if part.dims[axis]:
            source = slice(middle, index := along(axis, g.ndim, span))
            middle = set_slice(middle, source + sum_to(part, source.dims), index)
    return middle


def _gradient(
    g: Operand, out: Operand, x: Operand, value: Operand, *, widths: Widths, mode: str
) -> tuple[Operand, Operand]:
    grown = _growing(widths)
    if grown != widths:
        whole = broadcast_to(cast(0, g.dtype), _padded_shape(x.dims, grown))
        g = set_slice(whole, g, _inside(whole.dims, widths, -1))
    if mode == "constant":
        middle = _inside(g.dims, grown, 1)
        return slice(g, middle), sum(set_slice(g, cast(0, g.dtype), middle))
    for axis, (low, high) in enumerate(grown):
        if low or high:
            g = _folded(g, axis, low, high, mode)
    return g, zeros_of(value)


def _reference(x: Any, value: Any, widths: Widths, mode: str = "constant") -> Any:
    options = {"constant_values": value} if mode == "constant" else {}
    out = np.pad(x, np.maximum(widths, 0), _NUMPY_MODES[mode], **options)  # type: ignore[call-overload]
    for axis, (low, high) in enumerate(widths):
        out = out.take(range(max(-low, 0), out.shape[axis] + min(high, 0)), axis)
    return out


@composite(
    dtypes=dtypes.ALL,
    normalize=_check,
    rule=lambda x, value, *, widths, mode: x.like(_padded_shape(x.shape, widths)),
    gradient=_gradient,
    samples=[
        Sample((2, 0, 4), (), widths=((0, 0), (1, 2), (-1, 3))),
        Sample((3, 4), 0, widths=((2, 0), (-1, 3)), mode="reflect"),
        Sample((3, 4), 0, widths=((0, 2), (5, 1)), mode="replicate"),
        Sample((3, 4), 0, widths=((7, 0), (1, 2)), mode="circular"),
    ],
    reference=_reference,
)
def pad(x: Operand, value: Operand, *, widths: Widths, mode: str = "constant") -> Operand:
    """Extend each axis with a value, a mirror image, its edges or its other end."""
    grown = _growing(widths)
    if mode == "constant":
        whole = broadcast_to(cast(value, x.dtype), _padded_shape(x.dims, grown))
        x = set_slice(whole, x, _inside(whole.dims, grown, 1))
    elif any(low or high for low, high in grown):
        x = _extended(x, grown, mode)
    return copy(slice(x, _inside(x.dims, widths, -1)))
