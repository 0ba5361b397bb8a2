"""Layers that turn waveforms, [batch, samples], into features, [batch, bins, frames]."""

import paddle
from paddle import nn
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor

from .functional import compute_fbank_matrix, create_dct, get_window, power_to_db

__all__ = ["MFCC", "LogMelSpectrogram", "MelSpectrogram", "Spectrogram"]


class Spectrogram(nn.Layer):
    """The magnitudes of the short-time Fourier transform, raised to `power`."""

    def __init__(
        self,
        n_fft: int = 512,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: str = "hann",
        power: float = 1.0,
        center: bool = True,
        pad_mode: str = "reflect",
        dtype: str = "float32",
    ) -> None:
        super().__init__()
        if power <= 0:
            raise invalid_argument(f"Spectrogram: got {power=}, expected a positive number")
        self.power, length = power, win_length or n_fft
        self._sizes, self._edges = (n_fft, hop_length, length), (center, pad_mode)
        self.register_buffer("fft_window", get_window(window, length, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        spectrum = paddle.signal.stft(x, *self._sizes, self.fft_window, *self._edges)
        return spectrum.abs() ** self.power


class MelSpectrogram(nn.Layer):
    """A spectrogram whose bins are gathered into mel bands."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 2048,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: str = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        dtype: str = "float32",
    ) -> None:
        super().__init__()
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        self._spectrogram = Spectrogram(*frames, dtype)
        self.n_mels, self.f_min, self.f_max, self.htk, self.norm = n_mels, f_min, f_max, htk, norm
        bands = n_mels, f_min, sr // 2 if f_max is None else f_max, htk, norm
        self.register_buffer("fbank_matrix", compute_fbank_matrix(sr, n_fft, *bands, dtype))

    def forward(self, x: Tensor) -> Tensor:
        return self.fbank_matrix @ self._spectrogram(x)


class LogMelSpectrogram(nn.Layer):
    """A mel spectrogram in decibels."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: str = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: str = "float32",
    ) -> None:
        super().__init__()
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        self._melspectrogram = MelSpectrogram(sr, *frames, n_mels, f_min, f_max, htk, norm, dtype)
        self.ref_value, self.amin, self.top_db = ref_value, amin, top_db

    def forward(self, x: Tensor) -> Tensor:
        return power_to_db(self._melspectrogram(x), self.ref_value, self.amin, self.top_db)


class MFCC(nn.Layer):
    """The first `n_mfcc` terms of the cosine transform of a mel spectrogram in decibels."""

    def __init__(
        self,
        sr: int = 22050,
        n_mfcc: int = 40,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: str = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: str = "float32",
    ) -> None:
        super().__init__()
        if n_mfcc > n_mels:
            raise invalid_argument(f"MFCC: got {n_mfcc=}, expected at most {n_mels=}")
        frames = n_fft, hop_length, win_length, window, power, center, pad_mode
        bands, decibels = (n_mels, f_min, f_max, htk, norm), (ref_value, amin, top_db)
        self._log_melspectrogram = LogMelSpectrogram(sr, *frames, *bands, *decibels, dtype)
        self.register_buffer("dct_matrix", create_dct(n_mfcc, n_mels, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        return self.dct_matrix.T @ self._log_melspectrogram(x)
