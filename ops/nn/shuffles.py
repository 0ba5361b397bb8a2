"""Ops that trade an image's channels for pixels, or reorder them."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument, invalid_type
from ..core.samples import Sample
from ..core.sizes import Shape, Size, is_known, may_equal
from ..core.spec import Spec
from ..core.table import Operand, composite
from ..math.conversion import copy
from ..shape.movement import reshape, transpose


def check_factor(factor: Any) -> None:
    if type(factor) not in (int, Size):
        raise invalid_type(f"got the factor {factor!r}, expected an integer")
    if is_known(factor) and factor < 1:
        raise invalid_argument(f"got the factor {factor}, expected a positive one")


def _check(x: Spec, *, factor: Any, channels_last: bool) -> None:
    check_factor(factor)
    if x.ndim != 4:
        raise invalid_argument(f"got shape {list(x.shape)}, expected 4 axes")


def _sizes(x: Operand, channels_last: bool) -> Shape:
    """Batch, channels, height and width."""
    return (x.dims[0], x.dims[3], *x.dims[1:3]) if channels_last else x.dims


def _divided(size: Any, factor: int, what: str) -> Any:
    if not may_equal(size % factor, 0):
        raise invalid_argument(f"got {size} {what}, expected a multiple of {factor}")
    return size // factor


def _rearranged(x: Operand, split: Shape, perm: tuple[int, ...], joined: Shape) -> Operand:
    return reshape(copy(transpose(reshape(x, split), perm)), joined)


def _channels_first(function: Any) -> Any:
    def reference(x: Any, factor: int, channels_last: bool = False) -> Any:
        out = function(np.moveaxis(x, 3, 1) if channels_last else x, factor)
        return np.moveaxis(out, 1, 3) if channels_last else out

    return reference


def _shuffle_reference(x: Any, r: int) -> Any:
    n, c, h, w = np.indices((len(x), x.shape[1] // r**2, x.shape[2] * r, x.shape[3] * r))
    return x[n, (c * r + h % r) * r + w % r, h // r, w // r]


def _unshuffle_reference(x: Any, r: int) -> Any:
    n, c, h, w = np.indices((len(x), x.shape[1] * r**2, x.shape[2] // r, x.shape[3] // r))
    return x[n, c // r**2, h * r + c // r % r, w * r + c % r]


_SAMPLES = [
    Sample((2, 8, 4, 6), factor=2),
    Sample((1, 4, 6, 8), factor=2, channels_last=True),
    Sample((0, 4, 2, 2), factor=2),
]
_FACTS: dict[str, Any] = {"dtypes": dtypes.ALL, "normalize": _check, "samples": _SAMPLES}


@composite(**_FACTS, reference=_channels_first(_shuffle_reference))
def pixel_shuffle(x: Operand, *, factor: int, channels_last: bool = False) -> Operand:
    (n, c, h, w), r = _sizes(x, channels_last), factor
    c = _divided(c, r * r, "channels")
    if channels_last:
        return _rearranged(x, (n, h, w, c, r, r), (0, 1, 4, 2, 5, 3), (n, h * r, w * r, c))
    return _rearranged(x, (n, c, r, r, h, w), (0, 1, 4, 2, 5, 3), (n, c, h * r, w * r))


@composite(**_FACTS, reference=_channels_first(_unshuffle_reference))
def pixel_unshuffle(x: Operand, *, factor: int, channels_last: bool = False) -> Operand:
    (n, c, h, w), r = _sizes(x, channels_last), factor
    h, w = _divided(h, r, "rows"), _divided(w, r, "columns")
    if channels_last:
        return _rearranged(x, (n, h, r, w, r, c), (0, 1, 3, 5, 2, 4), (n, h, w, c * r * r))
    return _rearranged(x, (n, c, h, r, w, r), (0, 1, 3, 5, 2, 4), (n, c * r * r, h, w))


@composite(
    **_FACTS,
    reference=_channels_first(lambda x, r: x[:, np.arange(x.shape[1]).reshape(r, -1).T.ravel()]),
)
def channel_shuffle(x: Operand, *, factor: int, channels_last: bool = False) -> Operand:
    """Take a channel from each of `factor` groups in turn."""
    n, c, h, w = _sizes(x, channels_last)
    members = _divided(c, factor, "channels")
    if channels_last:
        return _rearranged(x, (n * h * w, factor, members), (0, 2, 1), x.dims)
    return _rearranged(x, (n, factor, members, h * w), (0, 2, 1, 3), x.dims)
