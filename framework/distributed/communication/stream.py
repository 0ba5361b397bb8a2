"""The collectives with a choice of stream, which changes nothing: they run in the order written."""

from typing import Any

from paddle.engine import Tensor

from .. import peers
from ..collective import Group
from . import tensors
from .tensors import ReduceOp, Task


def all_gather(
    tensor_or_tensor_list: list[Tensor] | Tensor,
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.all_gather`."""
    return tensors.all_gather(tensor_or_tensor_list, tensor, group, sync_op)


def all_reduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.all_reduce`."""
    return tensors.all_reduce(tensor, op, group, sync_op)


def alltoall(
    out_tensor_or_tensor_list: Any,
    in_tensor_or_tensor_list: Any,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.alltoall`."""
    return tensors.alltoall(out_tensor_or_tensor_list, in_tensor_or_tensor_list, group, sync_op)


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    out_split_sizes: list[int] | None = None,
    in_split_sizes: list[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.alltoall_single`, which takes the sizes in the other order."""
    return tensors.alltoall_single(
        out_tensor, in_tensor, in_split_sizes, out_split_sizes, group, sync_op
    )


def broadcast(
    tensor: Tensor,
    src: int,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.broadcast`."""
    return tensors.broadcast(tensor, src, group, sync_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.gather`."""
    return tensors.gather(tensor, gather_list, dst, group, sync_op)


def recv(
    tensor: Tensor,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.recv`."""
    return peers.recv(tensor, src, group, sync_op)


def reduce(
    tensor: Tensor,
    dst: int = 0,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.reduce`."""
    return tensors.reduce(tensor, dst, op, group, sync_op)


def reduce_scatter(
    tensor: Tensor,
    tensor_or_tensor_list: list[Tensor] | Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.reduce_scatter`."""
    return tensors.reduce_scatter(tensor, tensor_or_tensor_list, op, group, sync_op)


def scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Any = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.scatter`."""
    return tensors.scatter(tensor, tensor_or_tensor_list, src, group, sync_op)


def send(
    tensor: Tensor,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """See `paddle.distributed.send`."""
    return peers.send(tensor, dst, group, sync_op)
