"""From eager code to a compiled program, and to a file."""

from paddle.engine import FallbackWarning

from . import stand_ins as stand_ins
from .api import (
    enable_to_static,
    ignore_module,
    not_to_static,
    set_code_level,
    set_verbosity,
    to_static,
)
from .saving import load, save
from .translated_layer import TranslatedLayer

__all__ = [
    "FallbackWarning",
    "TranslatedLayer", "enable_to_static", "ignore_module", "load", "not_to_static", "save",
    "set_code_level", "set_verbosity", "to_static",
]  # fmt: skip
