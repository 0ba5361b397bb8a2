"""Groups, under the names that libraries import."""

from ..collective import Group as Group
from ..collective import destroy_process_group as destroy_process_group
from ..collective import get_backend as get_backend
from ..collective import get_group as get_group
from ..collective import is_initialized as is_initialized
from ..collective import world
from ..peers import wait as wait
from .tensors import barrier as barrier

_get_global_group = world
