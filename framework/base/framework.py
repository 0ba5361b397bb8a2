"""Programs and modes under their older names."""

# ruff: noqa: F401

from paddle.device import (
    is_compiled_with_cinn,
    is_compiled_with_cuda,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
)
from paddle.devices import as_dtype as convert_np_dtype_to_dtype_
from paddle.devices import current_place as _current_expected_place
from paddle.engine import Parameter as EagerParamBase
from paddle.engine import ParameterValue as Parameter
from paddle.framework import (
    disable_signal_handler,
    get_flags,
    in_dynamic_or_pir_mode,
    in_pir_mode,
    set_flags,
    use_pir_api,
)
from paddle.framework import in_dynamic_mode as in_dygraph_mode
from paddle.static import (
    Program,
    Variable,
    cpu_places,
    default_main_program,
    default_startup_program,
    name_scope,
    program_guard,
)
from paddle.utils import require_version


def grad_var_name(var_name: str) -> str:
    """The customary name of a variable's gradient."""
    return f"{var_name}@GRAD"
