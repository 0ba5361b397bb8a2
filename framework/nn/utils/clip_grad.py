"""Clipping the gradients that `backward` has left, in place."""

import math
from collections.abc import Iterable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Operand, Tensor, current_mode, mode
from paddle.ops import Op
from paddle.ops.core.promotion import default_float
from paddle.tensor.conventions import public


def _gradients(parameters: Any) -> list[Any]:
    distinct = dict.fromkeys([parameters] if isinstance(parameters, Operand) else parameters)
    return [p.grad for p in distinct if p.grad is not None]


def _rewrite(op: Op, settings: tuple[Any, ...], grads: list[Any]) -> None:
    operands = (*settings, *grads)
    current_mode().update(op, operands, {}, tuple(range(len(settings), len(operands))))


@public
def clip_grad_norm_(
    parameters: Iterable[Tensor] | Tensor,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scale all gradients by one factor, to a joint norm of at most `max_norm`.

    Returns the norm that they had.
    """
    if not max_norm >= 0:
        raise invalid_argument(f"got max_norm {max_norm}, expected at least 0")
    if not (grads := _gradients(parameters)):
        return ops.full(0, (), default_float())
    with mode.uncast():
        norm = ops.global_norm(*grads, p=float(norm_type))
        if error_if_nonfinite and not math.isfinite(norm):
            raise RuntimeError(
                f"clip_grad_norm_: the gradients' norm of order {norm_type} is non-finite, so they "
                "cannot be clipped"
            )
        _rewrite(ops.scale_each, (ops.minimum(max_norm / (norm + 1e-6), 1),), grads)
    return norm


@public
def clip_grad_value_(parameters: Iterable[Tensor] | Tensor, clip_value: float) -> None:
    """Keep each element of each gradient from `-clip_value` to `clip_value`."""
    if not (limit := float(clip_value)) >= 0:
        raise invalid_argument(f"got clip_value {clip_value}, expected at least 0")
    if grads := _gradients(parameters):
        _rewrite(ops.clip_each, (-limit, limit), grads)
