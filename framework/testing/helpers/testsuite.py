"""The op that `op_test.get_numeric_gradient` takes."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any


def create_op(
    scope: Any,
    op_type: str,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    attrs: Mapping[str, Any] | None,
) -> SimpleNamespace:
    """An op's type, attributes and outputs. It gets its inputs when it runs."""
    return SimpleNamespace(type=op_type, attrs=attrs or {}, outputs=outputs)
