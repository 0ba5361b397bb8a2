"""Features of sound."""

from . import features, functional

__all__ = ["features", "functional"]
