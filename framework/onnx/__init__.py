"""Exporting models to ONNX."""

from .export import export

__all__ = ["export"]
