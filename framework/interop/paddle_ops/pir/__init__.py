"""PaddlePaddle's ops, as calls of public functions."""

from . import detection, layers, tensors  # each adds to the table
from .table import find, literal, record, target_of
