"""Ops and layers for detection."""

from .boxes import box_coder, prior_box, yolo_box, yolo_loss
from .convolution import ConvNormActivation as ConvNormActivation
from .convolution import DeformConv2D, deform_conv2d
from .files import decode_jpeg, read_file
from .regions import PSRoIPool, RoIAlign, RoIPool, psroi_pool, roi_align, roi_pool
from .selection import distribute_fpn_proposals, generate_proposals, matrix_nms, nms

__all__ = [
    "yolo_loss",
    "yolo_box",
    "prior_box",
    "box_coder",
    "deform_conv2d",
    "DeformConv2D",
    "distribute_fpn_proposals",
    "generate_proposals",
    "read_file",
    "decode_jpeg",
    "roi_pool",
    "RoIPool",
    "psroi_pool",
    "PSRoIPool",
    "roi_align",
    "RoIAlign",
    "nms",
    "matrix_nms",
]
