"""Collectives on tensors. They write in place, unseen by gradients.

`src` and `dst` are ranks of the job. A rank that is outside the group does nothing.
"""

import functools
import inspect
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import paddle
from paddle import ops
from paddle.devices import ranks
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor, mode, write_in_place
from paddle.ops.core.sizes import may_match
from paddle.ops.shape.movement import flat
from paddle.tensor.conventions import public

from ..collective import Group, world

__all__ = [
    "ReduceOp", "all_gather", "all_reduce", "alltoall", "alltoall_single", "barrier", "broadcast",
    "gather", "reduce", "reduce_scatter", "scatter",
]  # fmt: skip

F = TypeVar("F", bound=Callable[..., Any])


class ReduceOp:
    SUM, MAX, MIN, PROD, AVG = range(5)


class Task:
    """A call that has been made. Later ops see its result, so waiting for it takes no time."""

    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return self.wait()

    def synchronize(self) -> None:
        self.wait()


def among_members(function: F) -> F:
    """The function gets a `group` that this rank is in, and neither AMP nor gradients see it."""
    position = list(inspect.signature(function).parameters).index("group")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given = args[position] if len(args) > position else kwargs.get("group")
        group = world() if given is None else given
        if not isinstance(group, Group):
            raise invalid_type(f"got a {type(group).__name__} as the group, expected a Group")
        if len(args) > position:
            args = (*args[:position], group, *args[position + 1 :])
        else:
            kwargs["group"] = group
        with mode.uncast(), paddle.no_grad():
            return function(*args, **kwargs) if group.is_member() else None

    return public(call)  # type: ignore[return-value]


def _reduction(op: int) -> str:
    if op not in range(len(ranks.REDUCTIONS)):
        raise invalid_argument(f"got the op {op!r}, expected a member of ReduceOp")
    return ranks.REDUCTIONS[op]


def _store(target: Tensor, value: Tensor) -> Task:
    if target.dtype is not value.dtype or not may_match(target.dims, value.dims):
        raise invalid_argument(f"got a tensor of {target._spec} to hold {value._spec}")
    write_in_place(target, value)
    return Task()


def _deliver(targets: Any, parts: Sequence[Tensor]) -> Task:
    """Fill an empty list, the tensors of a list, or one tensor that holds all parts."""
    if not isinstance(targets, list):
        is_stacked = targets.ndim > parts[0].ndim
        return _store(targets, paddle.stack(parts) if is_stacked else paddle.concat(parts))
    if not targets:
        targets.extend(map(ops.copy, parts))
        return Task()
    for target, part in zip(_one_each(targets, len(parts)), parts, strict=True):
        _store(target, part)
    return Task()


def _one_each(tensors: Any, count: int) -> list[Tensor]:
    """A tensor for each rank: those of a list, or equal parts of one."""
    if tensors is not None and not isinstance(tensors, list | tuple):
        return paddle.split(tensors, count)
    tensors = list(tensors or ())
    if len(tensors) != count:
        raise invalid_argument(f"got {len(tensors)} tensors, expected {count}, one a rank")
    if len({x.dtype for x in tensors}) > 1:
        raise invalid_type(f"got tensors of {[x._spec for x in tensors]}, expected one dtype")
    return tensors


def split_flat(joined: Tensor, shapes: Sequence[Any]) -> list[Tensor]:
    """Views of these shapes, one after another from the start of a vector."""
    parts, start = [], 0
    for shape in shapes:
        parts.append(ops.reshape(joined[start : (start := start + math.prod(shape))], shape))
    return parts


def join_flat(tensors: Sequence[Tensor]) -> Tensor:
    return ops.concat(*map(flat, tensors))


def _exchange(parts: Sequence[Tensor], shapes: Sequence[Any], group: Group) -> list[Tensor]:
    """Give each rank its part, and take one of its shape from each."""
    sent, received = [math.prod(x.dims) for x in parts], list(map(math.prod, shapes))
    return split_flat(ops.all_to_all(join_flat(parts), sent, received, group.team), shapes)


@among_members
def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Any = None, sync_op: bool = True
) -> Task:
    """Replace a tensor with its reduction over the ranks, which has the same bits on each."""
    return _store(tensor, ops.all_reduce(tensor, _reduction(op), group.team))


@among_members
def reduce(
    tensor: Tensor, dst: int, op: int = ReduceOp.SUM, group: Any = None, sync_op: bool = True
) -> Task:
    """`all_reduce` that changes only the tensor of rank `dst`."""
    is_target = group.position(dst) == group.rank
    result = ops.all_reduce(tensor, _reduction(op), group.team)
    return _store(tensor, result) if is_target else Task()


@among_members
def broadcast(tensor: Tensor, src: int, group: Any = None, sync_op: bool = True) -> Task:
    """Replace a tensor with that of rank `src`."""
    return _store(tensor, ops.broadcast_from(tensor, group.position(src), group.team))


@among_members
def all_gather(
    tensor_list: list[Tensor] | Tensor, tensor: Tensor, group: Any = None, sync_op: bool = True
) -> Task:
    """Put every rank's tensor in a list, or in one tensor."""
    parts = list(ops.all_gather(tensor, group.team))
    if isinstance(tensor_list, list) and len(tensor_list) != len(parts):
        tensor_list.clear()
    return _deliver(tensor_list, parts)


@among_members
def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Put every rank's tensor in the list of rank `dst`."""
    target, nothing = group.position(dst), tensor.reshape([-1])[:0]
    if target == group.rank and gather_list is None:
        raise invalid_argument("got no gather_list on the rank that gathers")
    parts = [tensor if n == target else nothing for n in range(group.nranks)]
    shape = tensor.dims if target == group.rank else (0,)
    gathered = _exchange(parts, [shape] * group.nranks, group)
    return _deliver(gather_list, gathered) if target == group.rank else Task()


@among_members
def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Replace a tensor with this rank's item in the list of rank `src`."""
    source, count = group.position(src), group.nranks
    nothing = [tensor.reshape([-1])[:0]] * count
    parts = _one_each(tensor_list, count) if source == group.rank else nothing
    shapes = [tensor.dims if n == source else (0,) for n in range(count)]
    return _store(tensor, _exchange(parts, shapes, group)[source])


@among_members
def reduce_scatter(
    tensor: Tensor,
    tensor_list: list[Tensor] | Tensor,
    op: int = ReduceOp.SUM,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Replace a tensor with the reduction of this rank's items in every rank's list."""
    name, count = _reduction(op), group.nranks
    if name == "avg" and not tensor.dtype.is_inexact:
        raise invalid_type(f"got a tensor of dtype {tensor.dtype.label}, which has no avg")
    parts = _exchange(_one_each(tensor_list, count), [tensor.dims] * count, group)
    if parts[0].dtype is not tensor.dtype:
        raise invalid_type(f"got a tensor of {tensor._spec} to hold {parts[0]._spec}")
    result = getattr(paddle, "mean" if name == "avg" else name)(paddle.stack(parts), 0)
    return _store(tensor, ops.convert(result, tensor.dtype))


@among_members
def alltoall(
    out_tensor_list: list[Tensor],
    in_tensor_list: list[Tensor],
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """Send item n to rank n, and take item n from it. An empty list gets the shapes sent."""
    parts = _one_each(in_tensor_list, group.nranks)
    is_empty = isinstance(out_tensor_list, list) and not out_tensor_list
    like = parts if is_empty else _one_each(out_tensor_list, group.nranks)
    return _deliver(out_tensor_list, _exchange(parts, [x.dims for x in like], group))


@among_members
def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: list[int] | None = None,
    out_split_sizes: list[int] | None = None,
    group: Any = None,
    sync_op: bool = True,
) -> Task:
    """`alltoall` on the rows of tensors, which by default are shared equally."""
    sent, received = (
        [*map(operator.index, sizes)] if sizes else [x.dims[0] // group.nranks] * group.nranks
        for x, sizes in ((in_tensor, in_split_sizes), (out_tensor, out_split_sizes))
    )
    return _store(out_tensor, ops.all_to_all(in_tensor, sent, received, group.team))


def meet(team: ranks.Team) -> None:
    if len(team) > 1:
        ranks.on_host(team).agree("barrier")


@among_members
def barrier(group: Any = None) -> None:
    """Wait until every rank has come here."""
    ops.host_effect(action=functools.partial(meet, group.team))
