"""Limits on gradients, for an optimizer's `grad_clip`."""

from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import mode

Pairs = Sequence[tuple[Any, Any]]


class ClipGradBase:
    def __call__(self, params_grads: Pairs) -> list[tuple[Any, Any]]:
        """The same pairs with new gradients, except for parameters whose `need_clip` is False."""
        return self._dygraph_clip(params_grads)

    def _dygraph_clip(self, params_grads: Pairs) -> list[tuple[Any, Any]]:
        """Libraries' subclasses define this. It serves both modes."""
        pairs = [(p, grad) for p, grad in params_grads if grad is not None]
        chosen = {p: grad for p, grad in pairs if getattr(p, "need_clip", True)}
        if chosen:
            with mode.uncast():
                chosen = dict(zip(chosen, self._clip(list(chosen.values())), strict=True))
        return [(p, chosen.get(p, grad)) for p, grad in pairs]

    def _clip(self, grads: list[Any]) -> Sequence[Any]:
        raise NotImplementedError


class ClipGradByValue(ClipGradBase):
    """Keeps each element from `min`, which defaults to `-max`, to `max`."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max, self.min = float(max), float(-max if min is None else min)
        if self.min > self.max:
            raise invalid_argument(
                f"ClipGradByValue: got min {self.min} and max {max}, expected min to be the lower"
            )

    def _clip(self, grads: list[Any]) -> Sequence[Any]:
        return ops.clip_each(self.min, self.max, *grads)


class _NormClip(ClipGradBase):
    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = float(clip_norm)
        if not self.clip_norm > 0:
            raise invalid_argument(
                f"{type(self).__name__}: got clip_norm {clip_norm}, expected a positive number"
            )


class ClipGradByNorm(_NormClip):
    """Scales each gradient down to an L2 norm of at most `clip_norm`."""

    def _clip(self, grads: list[Any]) -> Sequence[Any]:
        return ops.clip_by_norm(self.clip_norm, *grads, jointly=False)


class ClipGradByGlobalNorm(_NormClip):
    """Scales all gradients by one factor, to a joint L2 norm of at most `clip_norm`."""

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        super().__init__(clip_norm)
        self.group_name, self.auto_skip_clip = group_name, auto_skip_clip

    def _clip(self, grads: list[Any]) -> Sequence[Any]:
        return ops.clip_by_norm(self.clip_norm, *grads, jointly=True)


def clip_by_norm(x: Any, max_norm: float, name: str | None = None) -> Any:
    """`x`, scaled down if need be to an L2 norm of `max_norm`."""
    return ops.clip_by_norm(max_norm, x, jointly=False)[0]


def _squared_l2_norm(x: Any) -> Any:
    """The sum of the squares, with shape [1], in float32 at least."""
    return x.astype(x.dtype.widened).square().sum().reshape([1])
