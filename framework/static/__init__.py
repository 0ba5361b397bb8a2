"""Static mode: record a Program once, then run it compiled."""

import importlib
from typing import TYPE_CHECKING, Any

from paddle.device.selection import cpu_places
from paddle.engine.compiler.scope import Scope
from paddle.engine.graph.program import Program
from paddle.engine.graph.value import Value as Variable
from paddle.utils.unique_name import name_scope

from . import amp, nn
from .backward import append_backward, gradients
from .compiler import BuildStrategy, CompiledProgram, device_guard
from .executor import Executor, global_scope, scope_guard
from .input import InputSpec
from .io import *
from .moving_average import ExponentialMovingAverage
from .nn import Print, create_global_var, py_func
from .nn.metric import accuracy, auc
from .program import cuda_places, data, default_main_program, default_startup_program, program_guard

# Imported on first use, since their modules import this one.
_HOMES = {
    "WeightNormParamAttr": "paddle.base.param_attr",
    "ParamAttr": "paddle.base.param_attr",
    "create_parameter": "paddle.nn.parameter",
}

if TYPE_CHECKING:
    from paddle.base.param_attr import ParamAttr, WeightNormParamAttr
    from paddle.nn.parameter import create_parameter
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'paddle.static' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)
