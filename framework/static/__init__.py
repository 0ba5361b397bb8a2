"""Static mode: record a Program once, then run it compiled."""

import importlib
from typing import TYPE_CHECKING, Any

from paddle.device.selection import cpu_places as cpu_places
from paddle.engine import Program as Program
from paddle.engine import Scope as Scope
from paddle.engine import Value
from paddle.utils.unique_name import name_scope as name_scope

from . import amp as amp
from . import nn as nn
from .backward import append_backward as append_backward
from .backward import gradients as gradients
from .compiler import BuildStrategy as BuildStrategy
from .compiler import CompiledProgram as CompiledProgram
from .compiler import device_guard as device_guard
from .executor import Executor as Executor
from .executor import global_scope as global_scope
from .executor import scope_guard as scope_guard
from .input import InputSpec as InputSpec
from .io import *
from .moving_average import ExponentialMovingAverage as ExponentialMovingAverage
from .nn import Print as Print
from .nn import create_global_var as create_global_var
from .nn import py_func as py_func
from .nn.metric import accuracy as accuracy
from .nn.metric import auc as auc
from .program import cuda_places as cuda_places
from .program import data as data
from .program import default_main_program as default_main_program
from .program import default_startup_program as default_startup_program
from .program import program_guard as program_guard

Variable = Value

# Imported on first use, since their modules import this one.
_HOMES = {
    "WeightNormParamAttr": "paddle.nn.param_attr",
    "ParamAttr": "paddle.nn.param_attr",
    "create_parameter": "paddle.nn.parameter",
}

if TYPE_CHECKING:
    from paddle.nn.param_attr import ParamAttr as ParamAttr
    from paddle.nn.param_attr import WeightNormParamAttr as WeightNormParamAttr
    from paddle.nn.parameter import create_parameter as create_parameter
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'paddle.static' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)
