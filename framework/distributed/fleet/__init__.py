"""Paddle's Fleet interface, for collective data parallelism."""

from .fleet import *
from .strategy import DistributedStrategy as DistributedStrategy
from .strategy import PaddleCloudRoleMaker as PaddleCloudRoleMaker
from .utils import hybrid_parallel_util as hybrid_parallel_util
