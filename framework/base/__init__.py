"""Paddle's older home for names that now live elsewhere."""

import sys

from paddle import static
from paddle.devices.places import (
    CPUPlace,
    CUDAPinnedPlace,
    CUDAPlace,
    CustomPlace,
    IPUPlace,
    XPUPlace,
)
from paddle.engine import Tensor
from paddle.nn.param_attr import ParamAttr, WeightNormParamAttr
from paddle.static import (
    BuildStrategy,
    CompiledProgram,
    Executor,
    Scope,
    append_backward,
    cuda_places,
    device_guard,
    global_scope,
    gradients,
    scope_guard,
)
from paddle.utils import unique_name

from . import backward, core, data_feeder, dygraph, executor, framework
from .dygraph import disable_dygraph, enable_dygraph
from .framework import (
    Program,
    Variable,
    cpu_places,
    default_main_program,
    default_startup_program,
    get_flags,
    in_dygraph_mode,
    in_dynamic_or_pir_mode,
    in_pir_mode,
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    name_scope,
    program_guard,
    require_version,
    set_flags,
)

libpaddle = sys.modules[f"{__name__}.libpaddle"] = core

__all__ = [
    "CPUPlace", "CUDAPinnedPlace", "CUDAPlace", "CustomPlace", "Executor", "IPUPlace", "ParamAttr",
    "Program", "Scope", "Tensor", "Variable", "WeightNormParamAttr", "XPUPlace", "append_backward",
    "backward", "core", "cpu_places", "data_feeder", "default_main_program",
    "default_startup_program", "disable_dygraph", "dygraph", "enable_dygraph", "executor",
    "framework", "get_flags", "global_scope", "gradients", "in_dygraph_mode",
    "in_dynamic_or_pir_mode", "in_pir_mode", "is_compiled_with_cinn", "is_compiled_with_cuda",
    "is_compiled_with_rocm", "is_compiled_with_xpu", "name_scope", "program_guard",
    "require_version", "scope_guard", "set_flags", "static", "unique_name",
    "BuildStrategy", "CompiledProgram", "cuda_places", "device_guard", "libpaddle",
]  # fmt: skip
