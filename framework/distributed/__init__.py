"""Training on several processes and hosts, through MPI and NCCL."""

from . import fleet, launch
from .collective import (
    Group,
    destroy_process_group,
    get_backend,
    get_group,
    is_available,
    is_initialized,
    new_group,
)
from .communication import *
from .objects import *
from .parallel import DataParallel, ParallelEnv, get_rank, get_world_size, init_parallel_env
from .peers import *
from .spawn import spawn
