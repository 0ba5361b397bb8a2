"""Collectives on Python objects, which are pickled. They run at once, in either mode."""

import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle

from paddle.devices import ranks
from paddle.devices.errors import invalid_argument
from paddle.engine import Unrecordable, mode

from .collective import Group
from .communication.tensors import among_members

__all__ = ["all_gather_object", "broadcast_object_list", "scatter_object_list"]


def _exchange(parts: Sequence[bytes], group: Group) -> Sequence[bytes]:
    if mode.is_tracing():
        raise Unrecordable("sends Python objects to other ranks")
    return parts if group.nranks == 1 else ranks.on_host(group.team).exchange_bytes(parts)


@among_members
def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """Append every rank's object to a list."""
    parts = _exchange([cloudpickle.dumps(obj)] * group.nranks, group)
    object_list.extend([pickle.loads(part) for part in parts])


@among_members
def broadcast_object_list(object_list: list[Any], src: int, group: Any = None) -> None:
    """Replace a list's items with those of rank `src`."""
    source = group.position(src)
    data = cloudpickle.dumps(object_list) if source == group.rank else b""
    parts = _exchange([data] * group.nranks, group)
    if source != group.rank:
        object_list[:] = pickle.loads(parts[source])


@among_members
def scatter_object_list(
    out_object_list: list[Any],
    in_object_list: list[Any] | None = None,
    src: int = 0,
    group: Any = None,
) -> None:
    """Make a list hold this rank's item in the list of rank `src`."""
    source, parts = group.position(src), [b""] * group.nranks
    if source == group.rank:
        parts = list(map(cloudpickle.dumps, in_object_list or ()))
        if len(parts) != group.nranks:
            raise invalid_argument(f"got {len(parts)} objects, expected {group.nranks}, one a rank")
    out_object_list[:] = [pickle.loads(_exchange(parts, group)[source])]
