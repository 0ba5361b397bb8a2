"""Convolution and attention through the cuDNN Frontend, where that is installed.

A call is planned when it is compiled, and the plan is kept and dropped with that call. Declining
leaves the call to the op's composition.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .attention import plan_attention, plan_gradient
from .convolution import plan_convolution
from .plans import Kernel, borrowed_handle, frontend

Planner = Callable[..., Kernel | None]
_PLANNERS: dict[str, Planner] = {
    **dict.fromkeys(["conv", "conv_transposed", "conv_weight"], plan_convolution),
    "attention": plan_attention,
}


def planner(op: str, attrs: Mapping) -> Planner | None:
    if op == "gradient_of" and attrs["op"].name == "attention":
        return plan_gradient
    return _PLANNERS.get(op)


def kernel_for(plan: Planner, op: str, specs: Sequence[Any], attrs: Mapping) -> Kernel | None:
    """On the current device."""
    if not (cudnn := frontend()):
        return None
    try:
        with borrowed_handle() as handle:
            return plan(op, handle, specs, attrs)
    except (cudnn.cudnnGraphNotSupportedError, RuntimeError, ValueError, ImportError):
        return None  # the frontend refuses with any of these, also when a library of its is missing
