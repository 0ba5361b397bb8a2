"""Mixed precision for a Program that has been recorded. `paddle.amp.auto_cast` serves too."""

from . import bf16, debugging, decorator, fp16_lists, fp16_utils
from .decorator import decorate
from .fp16_lists import AutoMixedPrecisionLists, CustomOpLists
from .fp16_utils import cast_model_to_fp16, cast_parameters_to_fp16, fp16_guard

__all__ = [
    "AutoMixedPrecisionLists", "CustomOpLists", "bf16", "cast_model_to_fp16",
    "cast_parameters_to_fp16", "debugging", "decorate", "decorator", "fp16_guard", "fp16_lists",
    "fp16_utils",
]  # fmt: skip
