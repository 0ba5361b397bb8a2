"""Moving between an image and what its windows hold."""

import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.samples import Input, Sample
from ..core.sizes import Shape, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.conversion import cast, copy
from ..shape.creation import iota
from ..shape.indexing import INDEX, checked, scatter
from ..shape.movement import broadcast_to, reshape, transpose
from .windows import (
    Ints,
    Padding,
    add_windows,
    as_given,
    in_order,
    padded,
    sliding,
    sliding_windows,
    surround,
    window_positions,
)

_WINDOW = {"kernel": (2, 3), "stride": (2, 1), "dilation": (1, 2), "padding": ((1, 0), (1, 2))}


def _swap_steps_and_taps(x: Operand) -> Operand:
    middle = 1 + x.ndim // 2
    return transpose(x, (0, 1, *range(middle, x.ndim), *range(2, middle)))


def _unfold_rule(x: Spec, *, kernel: Ints, **window: Any) -> Spec:
    steps = math.prod(axis.steps for axis in sliding(x.shape[2:], kernel, **window))
    return x.like((x.shape[0], x.shape[1] * math.prod(kernel), steps))


def _unfold_reference(x: Any, padding: Padding, **window: Ints) -> Any:
    shape = _unfold_rule(Spec(x.shape, x.dtype), padding=padding, **window).shape
    x = np.pad(x, [(0, 0), (0, 0), *padding])
    seen = sorted(window_positions(x.shape[2:], **window), key=lambda each: each[1])
    return np.stack([x[:, :, *position] for *_, position in seen], -1).reshape(shape)


@composite(
    dtypes=dtypes.INEXACT,
    rule=_unfold_rule,
    gradient=lambda g, out, x, **window: fold(g, size=x.dims[2:], **window),
    samples=[Sample((n, 2, 4, 3), **_WINDOW) for n in (2, 0)],
    reference=_unfold_reference,
)
def unfold(x: Operand, *, kernel: Ints, stride: Ints, dilation: Ints, padding: Padding) -> Operand:
    """Each window as a column of shape [batch, channels * taps, steps]."""
    axes = sliding(x.dims[2:], kernel, stride, dilation, padding)
    windows = _swap_steps_and_taps(sliding_windows(padded(x, axes), kernel, stride, dilation))
    steps = math.prod(axis.steps for axis in axes)
    return copy(reshape(windows, (x.dims[0], x.dims[1] * math.prod(kernel), steps)))


def _check_fold(x: Spec, *, size: Shape, kernel: Ints, **window: Any) -> None:
    steps, taps = math.prod(a.steps for a in sliding(size, kernel, **window)), math.prod(kernel)
    if x.ndim != 3 or not may_equal(x.shape[1] % taps, 0) or not may_equal(x.shape[2], steps):
        raise invalid_argument(
            f"got shape {list(x.shape)}, expected [batch, channels * {taps}, {steps}]"
        )


def _fold_reference(x: Any, size: Ints, **window: Any) -> Any:
    shape = (len(x), x.shape[1] // math.prod(window["kernel"]), *size)
    numbers = _unfold_reference(np.arange(1, math.prod(shape) + 1).reshape(shape), **window)
    out = np.zeros(math.prod(shape) + 1, x.dtype)
    np.add.at(out, numbers, x)
    return out[1:].reshape(shape)


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    normalize=_check_fold,
    rule=lambda x, *, size, kernel, **_: x.like(
        (x.shape[0], x.shape[1] // math.prod(kernel), *size)
    ),
    gradient=lambda g, out, x, *, size, **window: unfold(g, **window),
    samples=[Sample((n, 12, 4), size=(4, 3), **_WINDOW) for n in (2, 0)],
    reference=_fold_reference,
)
def fold(
    x: Operand, *, size: Shape, kernel: Ints, stride: Ints, dilation: Ints, padding: Padding
) -> Operand:
    """Add the columns of `unfold` into the places that they came from."""
    axes = sliding(size, kernel, stride, dilation, padding)
    shape = (x.dims[0], x.dims[1] // math.prod(kernel), *kernel, *(axis.steps for axis in axes))
    whole = tuple(axis.before + axis.size + axis.after for axis in axes)
    total = add_windows(_swap_steps_and_taps(reshape(x, shape)), whole, stride, dilation)
    return copy(surround(total, [(-axis.before, -axis.after) for axis in axes]))


def _unpool_reference(x: Any, indices: Any, size: Ints) -> Any:
    out = np.zeros((*x.shape[:2], math.prod(size)), x.dtype)
    for at in np.ndindex(x.shape):
        out[*at[:2], indices[at]] = x[at]
    return out.reshape(x.shape[:2] + size)


@composite(
    dtypes=dtypes.REAL,
    operand_dtypes={"indices": INDEX},
    samples=[
        Sample((n, 2, 2, 3), Input((n, 2, 2, 3), 0, 19, "int32"), size=(4, 5)) for n in (2, 0)
    ],
    reference=_unpool_reference,
)
def max_unpool(x: Operand, indices: Operand, *, size: Shape, last: bool = False) -> Operand:
    """Zeros, with each element of `x` at its position within its channel."""
    if not may_match(x.dims, indices.dims):
        raise invalid_argument(
            f"got indices of shape {list(indices.dims)}, expected {list(x.dims)}"
        )
    x, indices, count = in_order(x, last), in_order(indices, last), math.prod(size)
    planes = iota(x.dims[:2] + (1,) * len(size))
    zeros = broadcast_to(cast(0, x.dtype), (planes.size, count))
    spread = scatter(zeros, x, planes, checked(indices, count, "index"))
    return as_given(reshape(spread, x.dims[:2] + size), last)
