"""Paddle's older home for names that now live elsewhere."""

from paddle.devices.places import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    CustomPlace,
    IPUPlace,
    XPUPlace,
)
from paddle.static import Executor, Scope, append_backward, global_scope, gradients, scope_guard
from paddle.utils import unique_name

from . import core, dygraph, framework
from .framework import (
    Program,
    Variable,
    cpu_places,
    default_main_program,
    default_startup_program,
    in_dygraph_mode,
    is_compiled_with_cuda,
    is_compiled_with_xpu,
    name_scope,
    program_guard,
)
from .param_attr import ParamAttr
