"""Hooks into `Model.fit`, `evaluate` and `predict`."""

from .base import Callback, CallbackList
from .control import EarlyStopping, LRScheduler, ModelCheckpoint, ReduceLROnPlateau
from .loggers import ProgBarLogger, VisualDL, WandbCallback

__all__ = [
    "Callback", "CallbackList", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger",
    "ReduceLROnPlateau", "VisualDL", "WandbCallback",
]  # fmt: skip
