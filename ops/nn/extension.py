"""Ops for beam search, video, sampled classifiers and embedding tables."""

from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ...devices.portable import require_range
from ..control.guards import require_axes
from ..core.axes import along
from ..core.samples import Input, Sample
from ..core.sizes import is_known, may_equal, may_match
from ..core.spec import Spec
from ..core.table import Operand, composite, primitive
from ..math.conversion import convert
from ..math.logic import where
from ..math.measures import vector_norm
from ..math.reduction import cumsum, sum
from ..math.sorting import argsort
from ..random import generator
from ..shape.creation import full, iota
from ..shape.indexing import INDEX, checked, gather, nonzero, positions, scatter
from ..shape.movement import WHOLE, concat, reshape, slice


def _tree_rule(ids: Spec, parents: Spec) -> Spec:
    if ids.ndim != 3 or not may_match(ids.shape, parents.shape):
        raise invalid_argument(
            f"got shapes {list(ids.shape)} and {list(parents.shape)}, expected "
            "[time, batch, beams] for both"
        )
    return ids


def _tree_reference(ids: np.ndarray, parents: np.ndarray) -> np.ndarray:
    out = ids.copy()
    for time, row, last in np.ndindex(ids.shape):
        beam = last
        for later in parents[:time:-1]:
            beam = later[row, beam]
        out[time, row, last] = ids[time, row, beam]
    return out


@primitive(
    dtypes=(dtypes.int32, dtypes.int64),
    operand_dtypes={"parents": INDEX},
    rule=_tree_rule,
    samples=[Sample(Input(s, 0, 9), positions(s, 3, 0)) for s in ((4, 2, 3), (0, 2, 3))],
    reference=_tree_reference,
)
def gather_tree(xp: Any, ids: Array, parents: Array) -> Array:
    """The whole sequence of each final beam, found by following `parents` back in time."""
    steps, batch, beams = ids.shape
    require_range(xp, "gather_tree", parents[1:], 0, beams, "parent")
    out, rows, beam = xp.empty(ids.shape, ids.dtype), xp.arange(batch)[:, None], xp.arange(beams)
    for step in reversed(range(steps)):
        out[step], beam = ids[step][rows, beam], parents[step][rows, beam]
    return out


def _shift_rule(x: Spec, *, segments: int, ratio: float, axis: int) -> Spec:
    is_positive = not is_known(segments) or segments > 0
    if x.ndim != 4 or not is_positive or not may_equal(x.shape[0] % segments, 0):
        raise invalid_argument(
            f"got shape {list(x.shape)} and seg_num {segments}, expected four axes, of which the "
            "first is a multiple of seg_num"
        )
    if not 0 <= ratio <= 0.5:
        raise invalid_argument(f"got shift_ratio {ratio}, expected 0 to 0.5")
    return x


def _shift_reference(x: np.ndarray, segments: int, ratio: float, axis: int = 1) -> np.ndarray:
    x = x.swapaxes(1, axis)
    out, channels = x.copy(), x.shape[1]
    for frame, channel in np.ndindex(len(x), int(channels * 2 * ratio)):
        source = frame + (-1 if channel < int(channels * ratio) else 1)
        out[frame, channel] = x[source, channel] if source // segments == frame // segments else 0
    return out.swapaxes(1, axis)


@composite(
    dtypes=dtypes.FLOAT,
    rule=_shift_rule,
    samples=[
        Sample((6, 5, 1, 2), segments=3, ratio=0.25),
        Sample((2, 1, 2, 4), segments=1, ratio=0.5, axis=3),
        Sample((0, 4, 1, 1), segments=2, ratio=0.25),
    ],
    reference=_shift_reference,
)
def temporal_shift(x: Operand, *, segments: int, ratio: float, axis: int = 1) -> Operand:
    """A share of the channels on `axis` comes from the frame before, and as many from the next."""
    clips = reshape(x, (x.dims[0] // segments, segments, *x.dims[1:]))
    first, second = (int(x.dims[axis] * ratio * n) for n in (1, 2))
    past, future, present = (
        slice(clips, along(axis + 1, 5, (*ends, None)))
        for ends in ((0, first), (first, second), (second, None))
    )

    def blank(part: Operand) -> Operand:
        return full(0, (part.dims[0], 1, *part.dims[2:]), x.dtype)

    past = concat(blank(past), slice(past, along(1, 5, (None, -1, None))), axis=1)
    future = concat(slice(future, along(1, 5, (1, None, None))), blank(future), axis=1)
    return reshape(concat(past, future, present, axis=axis + 1), x.dims)


def _centers_reference(label: np.ndarray, key: int, classes: int, count: int) -> Any:
    present, remapped = np.unique(label, return_inverse=True)
    others = [n for n in np.argsort(generator.unit_reference(key, (classes,))) if n not in present]
    return remapped, np.array([*present, *others[: max(count - len(present), 0)]])


@composite(
    dtypes=(dtypes.int32, dtypes.int64),
    operand_dtypes=generator.KEY,
    samples=[
        Sample(Input((size,), 0, 8), 7, classes=9, count=count)
        for size, count in ((4, 6), (7, 2), (0, 3))
    ],
    reference=_centers_reference,
)
def class_center_sample(label: Operand, key: Operand, *, classes: int, count: int) -> Any:
    """The labels as positions among the chosen classes, and those: all present, then others."""
    require_axes(label, 1)
    if not 0 < count <= classes:
        raise invalid_argument(f"got num_samples {count}, expected 1 to num_classes, {classes}")
    label, numbers = checked(label, classes, "label"), iota((classes,))
    present = scatter(full(0, (classes,), dtypes.int64), full(1, (), dtypes.int64), label)
    order = argsort(where(present == 1, numbers - classes, generator.random_bits(key, numbers, 63)))
    chosen = slice(nonzero((numbers < count) | (numbers < sum(present))), (WHOLE, 0))
    remapped = gather(cumsum(present), label) - 1
    return convert(remapped, label.dtype), convert(gather(order, chosen), label.dtype)


def _renorm_reference(index: Any, table: Any, max_norm: float, p: float = 2) -> np.ndarray:
    out = table.copy()
    for row in set(index.flat):
        out[row] *= min(1, max_norm / np.linalg.norm(table[row], p))
    return out


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"index": INDEX},
    gradient=False,
    samples=[
        Sample(positions((2, 3), 5, 0), (5, 3), max_norm=2.0),
        Sample(positions((), 5, 0), (5, 3), max_norm=1.0, p=1),
    ],
    reference=_renorm_reference,
)
def embedding_renorm(index: Operand, table: Operand, *, max_norm: float, p: float = 2) -> Operand:
    """The table, with the rows at `index` scaled down to a norm of at most `max_norm`."""
    require_axes(table, 2)
    index = checked(index, table.dims[0])
    rows = convert(gather(table, index), table.dtype.widened)
    norms = vector_norm(rows, p, -1, True)
    shrunk = where(norms > max_norm, rows * (max_norm / norms), rows)
    return scatter(table, convert(shrunk, table.dtype), index)
