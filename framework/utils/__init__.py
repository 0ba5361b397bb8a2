"""Small helpers."""

from . import dlpack, download, unique_name
from .install_check import run_check
from .layers_utils import (
    assert_same_structure,
    flatten,
    is_sequence,
    map_structure,
    pack_sequence_as,
)
from .requirements import deprecated, require_version, try_import

__all__ = [
    "assert_same_structure", "deprecated", "dlpack", "download", "flatten", "is_sequence",
    "map_structure", "pack_sequence_as", "require_version", "run_check", "try_import",
    "unique_name",
]  # fmt: skip
