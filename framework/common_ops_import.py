"""The names that libraries built on Paddle import to define functions of their own."""

from typing import Any

from paddle import ParamAttr, base, create_parameter
from paddle.base import Variable, core, default_main_program, device_guard, in_dygraph_mode
from paddle.base.core import VarDesc
from paddle.base.data_feeder import check_dtype, check_type, check_variable_and_dtype, convert_dtype
from paddle.base.framework import convert_np_dtype_to_dtype_

__all__ = [
    "LayerHelper", "ParamAttr", "VarDesc", "Variable", "base", "check_dtype", "check_type",
    "check_variable_and_dtype", "convert_dtype", "convert_np_dtype_to_dtype_", "core",
    "default_main_program", "device_guard", "in_dygraph_mode",
]  # fmt: skip


class LayerHelper:
    """Makes a function's parameters. It cannot append ops, which only the legacy IR allowed."""

    def __init__(self, layer_type: str, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs

    def create_parameter(
        self,
        attr: Any,
        shape: Any,
        dtype: Any = "float32",
        is_bias: bool = False,
        default_initializer: Any = None,
    ) -> Any:
        return create_parameter(shape, dtype, None, attr, is_bias, default_initializer)

    def append_op(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(
            f"{self.layer_type}: LayerHelper cannot append an op of the legacy IR; call the "
            "function of paddle that does the same, or add one with paddle.register_op"
        )

    create_variable_for_type_inference = append_op
