"""Layers as functions, and control flow."""

from paddle.tensor.creation import create_global_var as create_global_var

from . import metric as metric
from .common import *
from .control_flow import *
from .host import *
from .loss import *
