"""Tensors from one rank to another. Between two ranks they arrive in the order that they left."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, mode, write_in_place

from .collective import Group
from .communication.tensors import Task, among_members

__all__ = ["P2POp", "batch_isend_irecv", "irecv", "isend", "recv", "send", "wait"]


class _Receipt(Task):
    """A tensor that is received when it, or a later one from the same rank, is waited for."""

    def __init__(self, tensor: Tensor, source: int) -> None:
        self.tensor, self.source = tensor, source
        _awaited[source].append(self)

    def wait(self, timeout: Any = None) -> bool:
        queue = _awaited[self.source]
        with mode.uncast(), paddle.no_grad():
            while self in queue:
                tensor = queue.popleft().tensor
                write_in_place(tensor, ops.pass_between(tensor, source=self.source))
        return True


_awaited: dict[int, collections.deque[_Receipt]] = collections.defaultdict(collections.deque)


def _other(rank: Any, group: Group) -> int:
    if group.position(rank) == group.rank:
        raise invalid_argument(f"got this process's own rank {rank}, expected another")
    return int(rank)


@among_members
def send(tensor: Tensor, dst: int = 0, group: Any = None, sync_op: bool = True) -> Task:
    """Send a tensor to rank `dst`. Without `sync_op`, go on before it has been received."""
    ops.pass_between(tensor, target=_other(dst, group), waits=bool(sync_op))
    return Task()


@among_members
def recv(tensor: Tensor, src: int = 0, group: Any = None, sync_op: bool = True) -> Task:
    """Replace a tensor with one from rank `src`: now, or without `sync_op`, when waited for."""
    receipt = _Receipt(tensor, _other(src, group))
    if sync_op:
        receipt.wait()
    return receipt


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task:
    """`send` without `sync_op`."""
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: Tensor, src: Any = None, group: Group | None = None) -> Task:
    """`recv` without `sync_op`."""
    return recv(tensor, src, group, sync_op=False)


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Wait for what is being received into a tensor."""
    for receipt in [x for queue in _awaited.values() for x in queue if x.tensor is tensor]:
        receipt.wait()


class P2POp(NamedTuple):
    """A call of `isend` or `irecv`."""

    op: Callable[..., Task]
    tensor: Tensor
    peer: int
    group: Group | None = None


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Task]:
    """Start each call, in any order without deadlock."""
    return [op(*arguments) for op, *arguments in p2p_op_list]
