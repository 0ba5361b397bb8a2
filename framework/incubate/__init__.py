"""What Paddle calls experimental: fused ops, ops on segments and optimizers that average."""

from . import autotune, layers, nn, optimizer
from .operators import (
    graph_send_recv,
    identity_loss,
    segment_max,
    segment_mean,
    segment_min,
    segment_sum,
    softmax_mask_fuse,
    softmax_mask_fuse_upper_triangle,
)
from .optimizer import LookAhead, ModelAverage

__all__ = [
    "LookAhead", "ModelAverage", "autotune", "graph_send_recv", "identity_loss", "layers", "nn",
    "optimizer", "segment_max", "segment_mean", "segment_min", "segment_sum", "softmax_mask_fuse",
    "softmax_mask_fuse_upper_triangle",
]  # fmt: skip
