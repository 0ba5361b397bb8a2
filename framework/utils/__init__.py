"""Small helpers."""

from . import dlpack, unique_name
from .install_check import run_check
from .layers_utils import (
    assert_same_structure,
    flatten,
    is_sequence,
    map_structure,
    pack_sequence_as,
)
from .requirements import deprecated, require_version, try_import
