"""Short-time Fourier transforms, which `paddle.signal` offers."""

from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor
from paddle.ops.core.axes import as_shape
from paddle.ops.core.promotion import real_of
from paddle.ops.core.sizes import can_compare, may_match
from paddle.ops.shape.movement import swap_last_axes

from .arguments import single
from .conventions import public

METHODS = ["istft", "stft"]


def _positive(size: Any) -> Any:
    return as_shape(single(size), least=1)[0]


def _is_leading(x: Tensor, axis: int, least: int) -> bool:
    if axis not in (0, -1) or len(x.dims) < least:
        raise invalid_argument(
            f"got axis {axis} for shape {list(x.dims)}, expected 0 or -1, and {least} axes or more"
        )
    return axis == 0


@public
def frame(
    x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None
) -> Tensor:
    """Overlapping frames: [..., frame_length, count], or [count, frame_length, ...] for axis 0."""
    size, hop = _positive(frame_length), _positive(hop_length)
    if not _is_leading(x, axis, 1):
        return ops.copy(swap_last_axes(ops.frame(x, size, hop)))
    frames = ops.frame(ops.transpose(x, (*range(1, x.ndim), 0)), size, hop)
    return ops.copy(ops.transpose(frames, (-2, -1, *range(x.ndim - 1))))


@public
def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of frames that start `hop_length` apart, laid out as `frame` gives them."""
    hop = _positive(hop_length)
    if not _is_leading(x, axis, 2):
        return ops.overlap_add(swap_last_axes(x), hop)
    signal = ops.overlap_add(ops.transpose(x, (*range(2, x.ndim), 0, 1)), hop)
    return ops.transpose(signal, (-1, *range(x.ndim - 2)))


def _framing(x: Tensor, n_fft: Any, hop_length: Any, win_length: Any, window: Any) -> Any:
    """The size of a frame, the hop and the window, with their defaults."""
    size = _positive(n_fft)
    hop = _positive(size // 4 if hop_length is None else hop_length)
    length = size if win_length is None else _positive(win_length)
    if window is None:
        window = ops.expand(ops.full_like(ops.scalar_like(x, 0), 1, real_of(x.dtype)), (length,))
    if not may_match(window.dims, (length,)) or (can_compare(length, size) and length > size):
        raise invalid_argument(
            f"got a window of shape {list(window.dims)} and win_length {length}, expected a vector "
            f"of that length, which is at most n_fft ({size})"
        )
    return size, hop, window


@public
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame of the last axis, as [..., frequencies, frames]."""
    _is_leading(x, -1, 1)
    size, hop, window = _framing(x, n_fft, hop_length, win_length, window)
    is_complex = "c" in (x.dtype.kind, window.dtype.kind)
    if onesided and is_complex:
        raise invalid_argument("got onesided=True for a complex signal or window, expected False")
    onesided = not is_complex if onesided is None else onesided
    return ops.stft(x, window, size, hop, pad_mode if center else None, onesided, normalized / 2)


@public
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose `stft` is closest to `x`, cut short or padded with zeros to `length`."""
    _is_leading(x, -1, 2)
    if x.dtype not in dtypes.COMPLEX:
        raise invalid_type(f"got x of dtype {x.dtype.label}, expected complex64 or complex128")
    size, hop, window = _framing(x, n_fft, hop_length, win_length, window)
    if return_complex and onesided:
        raise invalid_argument("got return_complex=True with onesided=True, expected one at most")
    if window.dtype.kind == "c" and not return_complex:
        raise invalid_argument("got a complex window, expected return_complex=True with it")
    trim, scaling = size // 2 if center else 0, 0.5 if normalized else 1
    length = None if length is None else as_shape(single(length))[0]
    return ops.istft(x, window, size, hop, onesided, not return_complex, trim, length, scaling)
