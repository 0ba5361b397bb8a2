"""Stored pickles of `x.shape` name this module."""

from ..tensor.shapes import Size

__all__ = ["Size"]
