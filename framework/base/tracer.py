"""The state of eager mode, which libraries read to run a function again with its settings."""

import enum
from types import SimpleNamespace
from typing import Any

from paddle.amp.amp_lists import LEVELS
from paddle.devices import Place, current_place
from paddle.engine import GRAD_ENABLED, mode

AmpLevel = enum.Enum("AmpLevel", ["O0", *LEVELS])  # type: ignore[misc]


class Tracer:
    """A view of the settings of the present thread or task."""

    @property
    def _has_grad(self) -> bool:
        return GRAD_ENABLED.get()

    @_has_grad.setter
    def _has_grad(self, enabled: bool) -> None:
        _set_has_grad(enabled)

    @property
    def _amp_level(self) -> AmpLevel:
        return AmpLevel[policy.level if (policy := mode.amp_policy()) else "O0"]

    @property
    def _amp_dtype(self) -> str:
        return policy.dtype.label if (policy := mode.amp_policy()) else "float32"

    @property
    def _use_promote(self) -> bool:
        return policy.promote if (policy := mode.amp_policy()) else True

    @property
    def _expected_place(self) -> Place:
        return current_place()

    def _get_amp_op_list(self) -> tuple[set[str], set[str]]:
        """Return the white and black lists with which `auto_cast` makes the present choices."""
        policy = mode.amp_policy()
        return (set(policy.white), set(policy.black)) if policy else (set(), set())


_TRACER = Tracer()


def _dygraph_tracer() -> Tracer | None:
    """Return the tracer, or None in static mode."""
    return _TRACER if mode.is_eager() or mode.is_tracing() else None


def _set_has_grad(enabled: bool) -> None:
    """Turn the recording of gradients on or off."""
    GRAD_ENABLED.set(bool(enabled))


def amp_state() -> dict[str, Any] | None:
    """Return the arguments of the `auto_cast` that is on, or None."""
    if (policy := mode.amp_policy()) is None:
        return None
    white, black = _TRACER._get_amp_op_list()
    return {
        "enable": True,
        "custom_white_list": white,
        "custom_black_list": black,
        "level": policy.level,
        "dtype": policy.dtype.label,
        "use_promote": policy.promote,
    }


def amp_global_state() -> SimpleNamespace:
    """Return the dtype and the promotion of the `auto_cast` that is on."""
    return SimpleNamespace(amp_dtype=_TRACER._amp_dtype, use_promote=_TRACER._use_promote)
