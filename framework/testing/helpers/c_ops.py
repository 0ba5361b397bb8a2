"""`paddle._C_ops` for the wrappers in test files: each name is the function of that op."""

from typing import Any

from ..legacy_ops import KERNELS, public_function


def __getattr__(name: str) -> Any:
    kernel = name.removeprefix("final_state_")
    function = KERNELS.get(kernel) or public_function(kernel)
    if function is None:
        raise AttributeError(f"module 'paddle._C_ops' has no attribute {name!r}")
    return function
