"""A Program's gradients, under the older names."""

from paddle.static import append_backward, gradients

__all__ = ["append_backward", "gradients"]
