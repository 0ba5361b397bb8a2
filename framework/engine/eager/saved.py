"""How a tensor is kept for backward, which must get the values that forward saw."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from paddle.devices.errors import invalid_argument, permission_denied
from paddle.ops import Spec

from ..tensor.settings import GRAD_ENABLED, setting
from .tensor import DETACHED, Storage, Tensor, wrap

Hook = Callable[[Any], Any]
#: Functions that pack each saved tensor into anything, and unpack it again.
SAVE_HOOKS: ContextVar[tuple[Hook, Hook] | None] = ContextVar("save_hooks", default=None)

#: An array or its packed form, its storage, and the version that it had.
Saved = tuple[Any, Storage | None, int]


class Packed(NamedTuple):
    value: Any
    unpack: Hook
    spec: Spec


def save(x: Tensor) -> Saved:
    storage, hooks = x._storage or x._shared_storage(), SAVE_HOOKS.get()
    if hooks is None or x._spec.weak:
        return x._array, storage, storage.version
    alias = x.detach()
    alias._edge = x._edge  # a result has none yet, so its step and what that keeps form no cycle
    with setting(SAVE_HOOKS, None), setting(GRAD_ENABLED, False):
        return Packed(hooks[0](alias), hooks[1], x._spec), storage, storage.version


def saved_array(saved: Saved, user: str) -> Any:
    array, storage, version = saved
    if type(array) is Packed:
        with setting(GRAD_ENABLED, False):
            tensor, spec = array.unpack(array.value), array.spec
        if getattr(tensor, "_spec", None) is not spec:
            got = getattr(tensor, "_spec", type(tensor).__name__)
            raise invalid_argument(
                f"{user}: the unpack hook returned {got}, expected {spec} on {spec.place}"
            )
        array, storage = tensor._array, storage if tensor._storage is storage else None
    if storage is not None and storage.version != version:
        raise permission_denied(
            f"{user}: a tensor of shape {list(array.shape)} that its gradient needs has been "
            f"modified by an inplace operation: got version {storage.version}, not {version}"
        )
    return array


def restore(saved: Saved, spec: Spec, user: str) -> Tensor:
    """Return the saved tensor, without a history."""
    tensor = wrap(saved_array(saved, user), spec)
    if not spec.weak:
        tensor._storage, tensor._view = saved[1], DETACHED
    return tensor
