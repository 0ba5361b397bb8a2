"""Signals cut into overlapping frames, and the transforms of those frames."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..control.guards import unless
from ..core.promotion import promote_types
from ..core.samples import Input, Sample
from ..core.sizes import apply, is_known, may_equal
from ..core.table import Operand, composite
from ..linalg.matrices import conjugated, real_part
from ..shape.movement import broadcast_to, reshape, swap_last_axes, transpose
from ..shape.padding import pad
from ..shape.strided import windows
from .conversion import convert, copy
from .fourier import fft_c2c, fft_c2r, fft_r2c, resized
from .reduction import sum

_LEAST_COVER = 1e-11  # of the squared windows, below which a sample cannot be recovered


def _to_length(x: Operand, length: Any, axis: int = -1) -> Operand:
    return resized(x, (axis % x.ndim,), (length,))


def _overlap_reference(frames: np.ndarray, hop: int) -> np.ndarray:
    *batch, count, size = frames.shape
    out = np.zeros((*batch, (count - 1) * hop + size), frames.dtype)
    for n in range(count):
        out[..., n * hop : n * hop + size] += frames[..., n, :]
    return out


@composite(
    dtypes=dtypes.NUMBER,
    widens=True,
    samples=[Sample((2, 4, 5), hop=2), Sample((2, 4), hop=1), Sample((0, 3, 2), hop=3)],
    reference=_overlap_reference,
)
def overlap_add(frames: Operand, *, hop: int) -> Operand:
    """The sum of frames [..., count, size] that start `hop` apart.

    Piece j of frame i lands on piece i + j. So the table of pieces is sheared, by reading padded
    rows at a shorter width, and its rows are added up.
    """
    *batch, count, size = frames.dims
    pieces = (size + hop - 1) // hop
    table = reshape(_to_length(frames, pieces * hop), (*batch, count, pieces, hop))
    if not (is_known(count, pieces) and count < pieces):
        table = transpose(table, (*range(len(batch)), -2, -3, -1))
    rows, width = table.dims[-3], apply(max, count + pieces - 1, 0)
    flat = reshape(_to_length(table, width + 1, -2), (*batch, rows * (width + 1) * hop))
    sheared = reshape(_to_length(flat, rows * width * hop), (*batch, rows, width * hop))
    length = apply(max, (count - 1) * hop + size, 0)
    return copy(_to_length(convert(sum(sheared, -2), frames.dtype), length))


@composite(
    dtypes=dtypes.NUMBER,
    gradient=lambda g, out, x, *, size, hop: _to_length(overlap_add(g, hop), x.dims[-1]),
    samples=[Sample((2, 8), size=3, hop=2), Sample((7,), size=2, hop=3)],
    reference=lambda x, size, hop: np.stack(
        [x[..., n : n + size] for n in range(0, x.shape[-1] - size + 1, hop)], -2
    ),
)
def frame(x: Operand, *, size: int, hop: int) -> Operand:
    """The frames [..., count, size] of the last axis."""
    if is_known(x.dims[-1], size) and size > x.dims[-1]:
        raise invalid_argument(f"got frames of {size} samples, expected {x.dims[-1]} at most")
    return copy(windows(x, -1, size, hop))


def _centred(window: Operand, size: int) -> Operand:
    spare = size - window.dims[0]
    return pad(window, 0, ((spare // 2, spare - spare // 2),))


def _stft_reference(
    x: Any, window: Any, size: int, hop: int, padding: Any, onesided: bool, scaling: float
) -> np.ndarray:
    x = np.pad(x, [(0, 0), (size // 2,) * 2], padding) if padding else x
    frames = frame.reference(x, size, hop) * np.pad(window, (size - len(window)) // 2)  # type: ignore[misc]
    return (
        np.fft.fft(frames)[..., : size // 2 + 1 if onesided else size].swapaxes(-2, -1)
        / size**scaling
    )


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    samples=[
        Sample((2, 7), (2,), size=4, hop=2, padding="reflect", onesided=False, scaling=0.5),
        Sample(
            *(Input(shape, dtype="float64") for shape in ((8,), (3,))),
            size=3,
            hop=2,
            padding=None,
            onesided=True,
            scaling=0,
        ),
    ],
    reference=_stft_reference,
)
def stft(
    x: Operand,
    window: Operand,
    *,
    size: int,
    hop: int,
    padding: Any,
    onesided: bool,
    scaling: float,
) -> Operand:
    if padding:
        x = pad(x, 0, ((0, 0),) * (x.ndim - 1) + ((size // 2, size // 2),), padding)
    frames = frame(x, size, hop) * _centred(window, size)
    transform = fft_r2c if onesided else fft_c2c
    return copy(swap_last_axes(transform(frames, (x.ndim,), scaling=scaling)))


def _istft_reference(x: Any, window: Any, size: int, hop: int, **attrs: Any) -> np.ndarray:
    frames = (
        np.fft.irfft(x.swapaxes(-2, -1), size)
        if attrs["onesided"]
        else np.fft.ifft(x.swapaxes(-2, -1))
    )
    signal = _overlap_reference(frames * window.conj(), hop)
    signal = signal / _overlap_reference(np.ones(frames.shape) * abs(window) ** 2, hop)
    return signal[..., attrs["trim"] :][..., : attrs["length"]]


@composite(
    dtypes=dtypes.INEXACT,
    widens=True,
    samples=[
        Sample(
            (2, 4, 3),
            Input((4,), 1, 2),
            size=4,
            hop=2,
            trim=2,
            length=5,
            onesided=False,
            real=False,
        ),
        Sample((2, 3), Input((3,), 1, 2, "float64"), size=3, hop=1, onesided=True),
    ],
    reference=lambda *xs, **attrs: _istft_reference(*xs, **{"trim": 0, "length": None} | attrs),
)
def istft(
    x: Operand,
    window: Operand,
    *,
    size: int,
    hop: int,
    onesided: bool,
    real: bool = True,
    trim: int = 0,
    length: Any = None,
    scaling: float = 1,
) -> Operand:
    """The signal whose `stft` is closest to `x`, without `trim` samples of padding at each end."""
    bins = size // 2 + 1 if onesided else size
    if not may_equal(x.dims[-2], bins):
        raise invalid_argument(f"got shape {list(x.dims)}, expected {bins} frequencies a frame")
    x = convert(x, promote_types(x.dtype, window.dtype))
    spectra, axes, window = swap_last_axes(x), (x.ndim - 1,), _centred(window, size)
    if real:
        frames = fft_c2r(spectra[..., : size // 2 + 1], axes, size, scaling)
    else:
        frames = fft_c2c(spectra, axes, True, scaling)
    power = broadcast_to(real_part(window * conjugated(window)), frames.dims[-2:])
    kept = slice(trim, -trim or None) if length is None else slice(trim, trim + length)
    signal, cover = (overlap_add(y, hop)[..., kept] for y in (frames * conjugated(window), power))
    message = (
        "got windows that leave samples uncovered, expected their overlap to be nonzero (NOLA)"
    )
    signal = signal / unless(cover, cover < _LEAST_COVER, message)
    return signal if length is None else _to_length(signal, length)
