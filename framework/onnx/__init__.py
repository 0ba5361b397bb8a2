"""Exporting models to ONNX."""

from .export import export
