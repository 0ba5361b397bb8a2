"""Observers, which find scales for post-training quantisation."""

from .abs_max import AbsMaxChannelWiseWeightObserver, AbsmaxObserver, GroupWiseWeightObserver

__all__ = ["AbsMaxChannelWiseWeightObserver", "AbsmaxObserver", "GroupWiseWeightObserver"]
