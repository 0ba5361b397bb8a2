"""Paddle's Fleet interface, for collective data parallelism."""

from .fleet import *
from .strategy import DistributedStrategy, PaddleCloudRoleMaker
from .utils import hybrid_parallel_util
