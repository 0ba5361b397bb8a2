"""Helpers for Fleet programs."""

from ..recompute import recompute as recompute
from . import hybrid_parallel_util as hybrid_parallel_util
from . import log_util as log_util
