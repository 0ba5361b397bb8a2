"""Helpers for published data sets. The data sets themselves are in `paddle.vision.datasets`."""

from . import common as common
