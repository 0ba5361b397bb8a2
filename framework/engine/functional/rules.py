"""How primitives and convolutions run on a batch. See `batching.py`."""

from typing import Any

from paddle import ops
from paddle.ops.shape.movement import WHOLE, swap_last_axes

from ..graph.nodes import Call
from .batching import RULES, Batch, Batched, tensor_of


def _of_rank(x: Any, rank: int) -> Any:
    """Return a tensor that broadcasts against batched ones whose items have so many axes."""
    if not isinstance(x, Batched):
        return x
    size, *shape = x.items.dims
    return ops.reshape(x.items, (size, *[1] * (rank - len(shape)), *shape))


def _rank(x: Any) -> int:
    return tensor_of(x).ndim - isinstance(x, Batched)


def _moved(x: Any, source: int, target: int) -> Any:
    order = [n for n in range(x.ndim) if n != source]
    return ops.transpose(x, (*order[:target], source, *order[target:])) if source != target else x


def _shifted(axis: Any) -> Any:
    return tuple(n + 1 for n in axis) if isinstance(axis, tuple) else axis + 1


@RULES.register(lambda op: op.kernel and op.elementwise)
def _elementwise(batch: Batch, call: Call, *operands: Any, **attrs: Any) -> Any:
    """A batch of Python numbers takes the dtype that one of them would be handed over in."""
    rank, given = call.outputs[0].ndim, []
    for x, spec, dtype in zip(operands, call.specs, call.handed, strict=True):
        x = _of_rank(x, rank)
        given.append(ops.convert(x, dtype) if spec and spec.weak and x.ndim and dtype else x)
    return call.op(*given, **attrs)


@RULES.register(
    ops.detach, ops.afresh, ops.packed, ops.copy, ops.checked, ops.as_real, ops.as_complex
)
@RULES.register(
    ops.inverse, ops.det, ops.slogdet, ops.adjugate, ops.cholesky, ops.qr, ops.matrix_exp
)
@RULES.register(ops.svd, ops.svdvals, ops.eigh, ops.eigvalsh, ops.eig, ops.lu)
def _on_last_axes(batch: Batch, call: Call, x: Batched, **attrs: Any) -> Any:
    return call.op(x.items, **attrs)


@RULES.register(ops.solve, ops.triangular_solve)
def _on_matrices(batch: Batch, call: Call, *operands: Any, **attrs: Any) -> Any:
    rank = call.outputs[0].ndim
    return call.op(*(_of_rank(Batched(batch.whole(x)), rank) for x in operands), **attrs)


@RULES.register(lambda op: op.kernel and (op.reduces or op.accumulates) and op.is_built_in)
@RULES.register(ops.argmax, ops.argmin, ops.sort, ops.argsort, ops.top_positions, ops.concat)
@RULES.register(ops.cumprod, ops.running_max, ops.running_min, ops.windows)
@RULES.register(ops.fft_c2c, ops.fft_r2c, ops.fft_c2r, ops.diagonal)
def _along_axes(batch: Batch, call: Call, *operands: Any, **attrs: Any) -> Any:
    if not all(map(_rank, operands)) or () in attrs.values():
        return None
    moved = {k: _shifted(x) for k, x in attrs.items() if k in ("axis", "axes", "axis1", "axis2")}
    return call.op(*map(batch.whole, operands), **attrs | moved)


@RULES.register(lambda op: op.kernel and op.reduces and op.is_built_in)
def _reduced_number(batch: Batch, call: Call, x: Batched, **_: Any) -> Any:
    return None if _rank(x) else ops.copy(x.items)


@RULES.register(ops.item)
def _item(batch: Batch, call: Call, x: Batched) -> Any:
    return ops.detach(x.items)


@RULES.register(ops.reshape)
def _reshape(batch: Batch, call: Call, x: Batched, *, shape: Any) -> Any:
    return ops.reshape(x.items, (batch.size, *shape))


@RULES.register(ops.broadcast_to)
def _broadcast_to(batch: Batch, call: Call, x: Batched, *, shape: Any) -> Any:
    return ops.broadcast_to(_of_rank(x, len(shape)), (batch.size, *shape))


@RULES.register(ops.transpose)
def _transpose(batch: Batch, call: Call, x: Batched, *, perm: Any) -> Any:
    return ops.transpose(x.items, (0, *_shifted(perm)))


@RULES.register(ops.channels_first, ops.channels_last)
def _channels(batch: Batch, call: Call, x: Batched) -> Any:
    ends = (2, _rank(x))
    return _moved(x.items, *ends[:: 1 if call.op is ops.channels_last else -1])


@RULES.register(ops.slice)
def _slice(batch: Batch, call: Call, x: Batched, *, index: Any) -> Any:
    return ops.slice(x.items, (WHOLE, *index))


@RULES.register(ops.set_slice)
def _set_slice(batch: Batch, call: Call, x: Any, value: Any, *, index: Any) -> Any:
    rank = sum(item is None or type(item) is tuple for item in index)
    if _rank(value) > rank:
        return None
    return ops.set_slice(batch.whole(x), _of_rank(value, rank), (WHOLE, *index))


@RULES.register(ops.assemble)
def _assemble(batch: Batch, call: Call, *parts: Any, shape: Any, indices: Any) -> Any:
    ranks = (sum(item is None or type(item) is tuple for item in index) for index in indices)
    parts = tuple(_of_rank(Batched(batch.whole(x)), n) for x, n in zip(parts, ranks, strict=True))
    indices = tuple((WHOLE, *index) for index in indices)
    return ops.assemble(*parts, shape=(batch.size, *shape), indices=indices)


def _points(batch: Batch, indices: Any) -> tuple[int, list[Any]]:
    """Return the axes that indices have together, and them after the position of each item."""
    rank = max(map(_rank, indices))
    return rank, [ops.iota((batch.size, *[1] * rank)), *(_of_rank(x, rank) for x in indices)]


@RULES.register(ops.gather)
def _gather(batch: Batch, call: Call, x: Any, *indices: Any, axis: int) -> Any:
    if not any(isinstance(index, Batched) for index in indices):
        return ops.gather(x.items, *indices, axis=axis + 1)
    _, (item, *rest) = _points(batch, indices)
    if isinstance(x, Batched):
        return _moved(ops.gather(_moved(x.items, 0, axis), item, *rest, axis=axis), axis, 0)
    return _moved(ops.gather(x, *rest, axis=axis), axis, 0)


@RULES.register(ops.scatter)
def _scatter(batch: Batch, call: Call, x: Any, value: Any, *indices: Any, accumulate: bool) -> Any:
    rank, points = _points(batch, indices)
    if _rank(value) > (rank := rank + _rank(x) - len(indices)):
        return None
    return ops.scatter(batch.whole(x), _of_rank(value, rank), *points, accumulate=accumulate)


@RULES.register(ops.batched_matmul)
def _matmul(batch: Batch, call: Call, x: Any, y: Any) -> Any:
    """A matrix that all items share meets them in one tall product."""
    rank = call.outputs[0].ndim
    if rank == 2 and not isinstance(x, Batched):
        return swap_last_axes(ops.matmul(swap_last_axes(y.items), x, transpose_y=True))
    return ops.matmul(_of_rank(x, rank), _of_rank(y, rank))


@RULES.register(ops.conv, ops.conv_transposed)
def _conv(batch: Batch, call: Call, x: Any, *weights: Any, **attrs: Any) -> Any:
    """Items that share their weights are more images."""
    if any(isinstance(weight, Batched) for weight in weights):
        return None
    size, images, *rest = x.items.dims
    y = call.op(ops.reshape(x.items, (size * images, *rest)), *weights, **attrs)
    return ops.reshape(y, (size, images, *y.dims[1:]))
