"""Helpers for Fleet programs."""

from ..recompute import recompute as recompute
