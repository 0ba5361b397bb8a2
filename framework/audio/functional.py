"""Windows, the mel scale and the other parts that audio features are made of."""

import math
from typing import Any

import numpy as np

import paddle
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor

__all__ = [
    "compute_fbank_matrix",
    "create_dct",
    "fft_frequencies",
    "get_window",
    "hz_to_mel",
    "mel_frequencies",
    "mel_to_hz",
    "power_to_db",
]

# Slaney's scale is linear up to 1 kHz, which is 15 mels, and then has 27 mels to each factor 6.4.
_KNEE_HZ, _KNEE_MELS, _LOG_STEP = 1000.0, 15.0, math.log(6.4) / 27


def _hz_to_mel(xp: Any, hz: Any, htk: bool) -> Any:
    if htk:
        return 2595 * xp.log10(1 + hz / 700)
    above = _KNEE_MELS + xp.log(xp.clip(hz, _KNEE_HZ, None) / _KNEE_HZ) / _LOG_STEP
    return xp.where(hz > _KNEE_HZ, above, hz * (_KNEE_MELS / _KNEE_HZ))


def _mel_to_hz(xp: Any, mel: Any, htk: bool) -> Any:
    if htk:
        return 700 * (10 ** (mel / 2595) - 1)
    above = _KNEE_HZ * xp.exp((mel - _KNEE_MELS) * _LOG_STEP)
    return xp.where(mel > _KNEE_MELS, above, mel * (_KNEE_HZ / _KNEE_MELS))


def hz_to_mel(freq: Tensor | float, htk: bool = False) -> Any:
    """Convert a number or a tensor to mels, on Slaney's scale or on HTK's."""
    if isinstance(freq, Operand):
        return _hz_to_mel(paddle, freq, htk)
    return float(_hz_to_mel(np, freq, htk))


def mel_to_hz(mel: Tensor | float, htk: bool = False) -> Any:
    """Convert a number or a tensor from mels, on Slaney's scale or on HTK's."""
    if isinstance(mel, Operand):
        return _mel_to_hz(paddle, mel, htk)
    return float(_mel_to_hz(np, mel, htk))


def _even_in_mels(count: int, f_min: float, f_max: float, htk: bool) -> np.ndarray:
    return _mel_to_hz(np, np.linspace(hz_to_mel(f_min, htk), hz_to_mel(f_max, htk), count), htk)


def _bins(sr: int, n_fft: int) -> np.ndarray:
    return np.linspace(0, sr / 2, n_fft // 2 + 1)


def mel_frequencies(
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float = 11025.0,
    htk: bool = False,
    dtype: str = "float32",
) -> Tensor:
    """Return frequencies in Hz that are evenly spaced in mels."""
    return paddle.to_tensor(_even_in_mels(n_mels, f_min, f_max, htk), dtype)


def fft_frequencies(sr: int, n_fft: int, dtype: str = "float32") -> Tensor:
    """Return the frequency of each bin of a real transform, from 0 to half the sample rate."""
    return paddle.to_tensor(_bins(sr, n_fft), dtype)


def compute_fbank_matrix(
    sr: int,
    n_fft: int,
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float | None = None,
    htk: bool = False,
    norm: str | float | None = "slaney",
    dtype: str = "float32",
) -> Tensor:
    """Return a triangular filter over the bins for each mel band.

    Each has an area of 1 if `norm` is "slaney", or else a norm of 1 of that order.
    """
    if isinstance(norm, str) and norm != "slaney":
        raise invalid_argument(f"compute_fbank_matrix: got {norm=}, expected 'slaney' or a number")
    edges = _even_in_mels(n_mels + 2, f_min, sr / 2 if f_max is None else f_max, htk)[:, None]
    low, peak, high, bins = edges[:-2], edges[1:-1], edges[2:], _bins(sr, n_fft)
    filters = np.minimum((bins - low) / (peak - low), (high - bins) / (high - peak)).clip(0)
    if isinstance(norm, str):
        filters *= 2 / (high - low)
    elif norm is not None:
        filters /= np.linalg.norm(filters, norm, 1, keepdims=True).clip(1e-12)
    return paddle.to_tensor(filters, dtype)


def power_to_db(
    spect: Tensor, ref_value: float = 1.0, amin: float = 1e-10, top_db: float | None = 80.0
) -> Tensor:
    """Convert powers of at least `amin` to decibels, no more than `top_db` below the largest."""
    if amin <= 0 or ref_value <= 0 or (top_db or 0) < 0:
        raise invalid_argument(
            f"power_to_db: got {ref_value=}, {amin=} and {top_db=}, expected two positive numbers "
            "and none that is negative"
        )
    decibels = 10 * (spect.clip(amin).log10() - math.log10(max(ref_value, amin)))
    return decibels if top_db is None else decibels.maximum(decibels.max() - top_db)


def create_dct(
    n_mfcc: int, n_mels: int, norm: str | None = "ortho", dtype: str = "float32"
) -> Tensor:
    """Return the [n_mels, n_mfcc] matrix of the cosine transform of type II."""
    if norm not in ("ortho", None):
        raise invalid_argument(f"create_dct: got {norm=}, expected 'ortho' or None")
    orders = np.arange(n_mfcc)
    cosines = np.cos(np.outer(np.arange(n_mels) + 0.5, orders) * np.pi / n_mels)
    scales = np.sqrt(np.where(orders, 2, 1) / n_mels) if norm else 2
    return paddle.to_tensor(cosines * scales, dtype)


def get_window(
    window: str | tuple[Any, ...], win_length: int, fftbins: bool = True, dtype: str = "float64"
) -> Tensor:
    """Return a window of SciPy's, by its name and parameters. With `fftbins` it is periodic."""
    from scipy import signal  # It takes most of a second to import.

    return paddle.to_tensor(signal.get_window(window, win_length, fftbins), dtype)
