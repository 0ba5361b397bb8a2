"""Eager mode under its older name."""

from .base import disable_dygraph, enable_dygraph, enabled, grad, guard, no_grad

__all__ = ["disable_dygraph", "enable_dygraph", "enabled", "grad", "guard", "no_grad"]
