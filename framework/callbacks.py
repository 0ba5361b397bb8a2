"""Hooks into `Model.fit`, `evaluate` and `predict`."""


__all__ = [
    *("Callback", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger"),
    *("ReduceLROnPlateau", "VisualDL", "WandbCallback"),
]
