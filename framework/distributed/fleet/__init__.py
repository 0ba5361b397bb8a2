"""Paddle's Fleet interface, for collective data parallelism."""

from . import base as base
from . import layers as layers
from .base.topology import *
from .base.util_factory import UtilBase as UtilBase
from .base.util_factory import util as util
from .fleet import *
from .strategy import DistributedStrategy as DistributedStrategy
from .strategy import PaddleCloudRoleMaker as PaddleCloudRoleMaker
from .utils import hybrid_parallel_util as hybrid_parallel_util
