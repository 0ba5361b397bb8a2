"""Quanters, which round tensors in training as the converted model will."""

from .abs_max import FakeQuanterChannelWiseAbsMaxObserver, FakeQuanterWithAbsMaxObserver

__all__ = ["FakeQuanterChannelWiseAbsMaxObserver", "FakeQuanterWithAbsMaxObserver"]
