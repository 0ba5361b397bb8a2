"""The same tools for bfloat16, which needs no loss scaling."""

from collections.abc import Collection
from typing import Any

import numpy as np

from paddle.amp.amp_lists import OpNames
from paddle.devices import PlaceLike
from paddle.devices.dtypes import bfloat16
from paddle.engine import Program, Scope

from .decorator import OptimizerWithMixedPrecision, decorate
from .fp16_lists import AutoMixedPrecisionLists
from .fp16_utils import cast_parameters_to_fp16, cast_program, fp16_guard

bf16_guard = fp16_guard


class AutoMixedPrecisionListsBF16(AutoMixedPrecisionLists):
    """The AMP lists, with the white one as `bf16_list` and the black one as `fp32_list`."""

    def __init__(
        self,
        custom_bf16_list: OpNames = None,
        custom_fp32_list: OpNames = None,
        custom_fp32_varnames: Collection[str] | None = None,
    ) -> None:
        super().__init__(custom_bf16_list, custom_fp32_list, custom_fp32_varnames, bfloat16)
        self.bf16_list, self.fp32_list = self.white_list, self.black_list
        self.fp32_varnames = self.black_varnames


def decorate_bf16(
    optimizer: Any,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_pure_bf16: bool = False,
    use_bf16_guard: bool | None = None,
) -> OptimizerWithMixedPrecision:
    """Wrap an optimizer for level O1, or with `use_pure_bf16` for O2."""
    level = {"use_pure_fp16": use_pure_bf16, "use_fp16_guard": use_bf16_guard}
    return decorate(optimizer, amp_lists, use_bf16=True, **level)


def rewrite_program_bf16(
    main_prog: Program, amp_lists: AutoMixedPrecisionLists | None = None
) -> None:
    """Run a Program's ops at level O1."""
    cast_program(main_prog, amp_lists, bfloat16, "O1", False, True)


def cast_model_to_bf16(
    program: Program,
    startup_prog: Program | None = None,
    amp_lists: AutoMixedPrecisionLists | None = None,
    use_bf16_guard: bool = True,
) -> set[str]:
    """Run a Program's ops at level O2. Gives the parameters that they read as bfloat16."""
    return cast_program(program, amp_lists, bfloat16, "O2", use_bf16_guard, False)


def cast_parameters_to_bf16(
    place: PlaceLike,
    program: Program,
    scope: Scope | None = None,
    to_bf16_var_names: Collection[str] | None = None,
) -> None:
    """Round the named parameters to bfloat16, in the dtype they have."""
    cast_parameters_to_fp16(place, program, scope, to_bf16_var_names, bfloat16)


def convert_float_to_uint16(in_list: Any) -> np.ndarray:
    """The bits of the nearest bfloat16 values."""
    return np.asarray(in_list, np.float32).astype(bfloat16.numpy).view(np.uint16)
