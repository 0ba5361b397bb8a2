"""Training on several processes and hosts, through MPI and NCCL."""

from . import fleet as fleet
from . import launch as launch
from .collective import Group as Group
from .collective import destroy_process_group as destroy_process_group
from .collective import get_backend as get_backend
from .collective import get_group as get_group
from .collective import is_available as is_available
from .collective import is_initialized as is_initialized
from .collective import new_group as new_group
from .communication import stream as stream
from .communication.tensors import *
from .fleet.base.topology import ParallelMode as ParallelMode
from .objects import *
from .parallel import DataParallel as DataParallel
from .parallel import ParallelEnv as ParallelEnv
from .parallel import get_rank as get_rank
from .parallel import get_world_size as get_world_size
from .parallel import in_auto_parallel_align_mode as in_auto_parallel_align_mode
from .parallel import init_parallel_env as init_parallel_env
from .peers import *
from .spawn import spawn as spawn
