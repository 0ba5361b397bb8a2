"""Signals in overlapping frames."""

from paddle.tensor.short_time import frame, istft, overlap_add, stft

__all__ = ["frame", "istft", "overlap_add", "stft"]
