"""Losses that sum over every alignment of two sequences: CTC and the RNN transducer.

Both are paths through a lattice. A path starts in state 0, and each step moves it 0, 1, ... states
on. Weights have the shape [steps, moves, batch, states], and are indexed by the state moved to.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...devices import Array, dtypes
from ...devices.errors import invalid_argument
from ..control.guards import require_axes, require_shape
from ..core.samples import Input, Sample
from ..core.table import Operand, primitive
from ..math.arithmetic import maximum
from ..math.conversion import convert
from ..math.logic import where
from ..math.reduction import all, logsumexp
from ..nn.softmax import softmax, softmax_reference
from ..shape.creation import full, iota
from ..shape.indexing import INDEX, checked, gather, positions
from ..shape.movement import WHOLE, concat, flat, reshape, slice, stack
from .basic import loss, reduce_loss, steeper

_NEVER = -math.inf


def _moved(x: Operand, distance: int, fill: float) -> Operand:
    """`x` shifted on along its last axis."""
    edge = full(fill, (*x.dims[:-1], distance), x.dtype)
    padded = concat(edge, x, axis=-1) if distance else x
    return reshape(slice(padded, (*(WHOLE,) * (x.ndim - 1), (0, x.dims[-1], None))), x.dims)


def _origins(x: Operand, moves: int, fill: float) -> Operand:
    """For each step, move and state, the element of `x` at which that move starts."""
    before = slice(x, ((None, -1, None), WHOLE, WHOLE))
    return stack(*(_moved(before, move, fill) for move in range(moves)), axis=1)


def _destinations(x: Operand) -> Operand:
    return slice(x, ((1, None, None), None, WHOLE, WHOLE))


def _edges(weights: np.ndarray) -> Iterator[tuple[int, int, int]]:
    steps, moves, _, states = weights.shape
    edges = itertools.product(range(steps), range(moves), range(states))
    return (edge for edge in edges if edge[1] <= edge[2])


def _flow_reference(x: np.ndarray, shares: np.ndarray, back: bool = False) -> np.ndarray:
    out = x.copy()
    for step, move, state in sorted(_edges(shares), reverse=back):
        start, end = out[step, :, state - move], out[step + 1, :, state]
        (start if back else end)[:] += shares[step, move, :, state] * (end if back else start)
    return out


def _flow_gradient(g: Operand, out: Operand, x: Operand, shares: Operand, *, back: bool) -> Any:
    returned = lattice_flow(g, shares, not back)
    starts, ends = (returned, out) if back else (out, returned)
    return returned, _origins(starts, shares.dims[1], 0) * _destinations(ends)


@primitive(
    dtypes=dtypes.FLOAT,
    gradient=_flow_gradient,
    samples=[Sample((4, 2, 5), Input((3, 2, 2, 5), 0, 1), back=back) for back in (False, True)],
    reference=_flow_reference,
)
def lattice_flow(xp: Any, x: Array, shares: Array, *, back: bool = False) -> Array:
    """`x`, plus all that flows to each state along the moves, or `back` against them."""
    out, (steps, moves, _, states) = x.copy(), shares.shape
    for step in range(steps)[:: -1 if back else 1]:
        for move in range(min(moves, states)):
            start, end = out[step, :, : states - move], out[step + 1, :, move:]
            source, target = (end, start) if back else (start, end)
            target += shares[step, move, :, move:] * source
    return out


def _scores_gradient(g: Operand, out: Operand, weights: Operand) -> Operand:
    unreached = _destinations(out) == _NEVER
    arrivals = where(unreached, 0, _origins(out, weights.dims[1], _NEVER) + weights)
    shares = where(unreached, 0, softmax(arrivals, 1))
    return shares * _destinations(lattice_flow(g, shares, True))


def _scores_reference(weights: np.ndarray) -> np.ndarray:
    start = np.zeros((len(weights) + 1, *weights.shape[2:]))
    start[0, :, 0] = 1
    return np.log(_flow_reference(start, np.exp(weights)))


@primitive(
    dtypes=dtypes.FLOAT,
    rule=lambda weights: weights.like((weights.shape[0] + 1, *weights.shape[2:])),
    gradient=_scores_gradient,
    samples=[Sample((3, 2, 2, 1)), Sample((0, 2, 2, 1))],
    reference=_scores_reference,
)
def lattice_scores(xp: Any, weights: Array) -> Array:
    """After 0, 1, ... steps, the log of the summed exp(weight) of the paths to each state."""
    steps, moves, batch, states = weights.shape
    out = xp.full((steps + 1, batch, states), _NEVER, weights.dtype)
    out[0, :, 0] = 0
    arrivals = xp.full((moves, batch, states), _NEVER, weights.dtype)
    lowest = xp.finfo(weights.dtype).min
    for step in range(steps):
        for move in range(min(moves, states)):
            start = out[step, :, : states - move]
            xp.add(start, weights[step, move, :, move:], out=arrivals[move, :, move:])
        peak = xp.maximum(arrivals.max(0), lowest)
        out[step + 1] = xp.log(xp.exp(arrivals - peak).sum(0)) + peak
    return out


def _prepared(
    label: Operand, frames: Operand, lengths: Operand, sizes: tuple[Any, ...], blank: int
) -> tuple[Operand, Operand, Operand]:
    """Checked int64 labels, whose padding has become blanks, and both lengths as columns."""
    batch, most_frames, classes = sizes
    require_axes(label, 2)
    require_shape(label, (batch, label.dims[1]), "labels")
    if isinstance(classes, int) and not 0 <= blank < classes:
        raise invalid_argument(f"got blank {blank}, expected 0 to {classes - 1}")
    frames, lengths = (
        checked(reshape(convert(x, dtypes.int64), (batch, 1)), most + 1, what)
        for x, most, what in (
            (frames, most_frames, "input length"),
            (lengths, label.dims[1], "label length"),
        )
    )
    label = where(iota(label.dims[1:]) < lengths, convert(label, dtypes.int64), blank)
    return checked(label, classes, "label"), frames, lengths


def _ctc_reference(x: Any, label: Any, frames: Any, lengths: Any, blank: int = 0) -> np.ndarray:
    def likelihood(p: np.ndarray, wanted: list[int]) -> float:
        paths = itertools.product(range(p.shape[1]), repeat=len(p))
        return math.fsum(
            p[range(len(p)), path].prod()
            for path in paths
            if [c for c, _ in itertools.groupby(path) if c != blank] == wanted
        )

    p = softmax_reference(x)
    rows = enumerate(zip(label.tolist(), frames, lengths, strict=True))
    return -np.log([likelihood(p[:t, n], row[:size]) for n, (row, t, size) in rows])


_SEQUENCES = dict.fromkeys(["label", "frames", "lengths"], INDEX)


def _sequence_samples(shape: Any) -> list[Sample]:
    return [
        Sample(
            shape(batch),
            positions((batch, 2), 3, 1),
            positions((batch,), 5, 3),
            positions((batch,), 3, 0),
            reduction=reduction,
        )
        for batch, reduction in ((5, "none"), (0, "sum"))
    ]


@loss(
    _ctc_reference,
    *_sequence_samples(lambda batch: (4, batch, 3)),
    operand_dtypes=_SEQUENCES,
)
def ctc_loss(
    x: Operand,
    label: Operand,
    frames: Operand,
    lengths: Operand,
    *,
    blank: int = 0,
    norm_by_times: bool = False,
    zero_infinity: bool = False,
    reduction: str = "mean",
) -> Operand:
    """For logits of shape [time, batch, classes]. The states are the labels, between blanks."""
    require_axes(x, 3)
    time, batch, classes = x.dims
    label, frames, lengths = _prepared(label, frames, lengths, (batch, time, classes), blank)
    woven = stack(full(blank, label.dims, label.dtype), label, axis=2)
    woven = reshape(woven, (batch, 2 * label.dims[1]))
    states = concat(woven, full(blank, (batch, 1), label.dtype), axis=1)
    x = where(iota((time, 1, 1)) < frames, x, 0)
    emitted = gather(flat(x), iota((time, batch, 1)) * classes + states) - logsumexp(x, -1, True)
    skips = where(states == _moved(states, 2, blank), _NEVER, emitted)
    scores = lattice_scores(stack(emitted, emitted, skips, axis=1))
    last = 2 * lengths - iota((2,))  # a path ends on the last label or on the blank after it
    ends = where(last < 0, _NEVER, gather(scores, frames, iota((batch, 1)), last))
    unaligned = all(ends == _NEVER, 1, True)
    losses = -logsumexp(where(unaligned, 0, ends), 1, True)
    losses = where(unaligned, 0 if zero_infinity else math.inf, losses)
    if norm_by_times:
        losses = steeper(losses, 1 / convert(maximum(frames, 1), x.dtype))
    if reduction == "mean":
        losses = losses / convert(maximum(lengths, 1), x.dtype)
    return reduce_loss(reshape(losses, (batch,)), reduction)


def _rnnt_reference(x: Any, label: Any, frames: Any, lengths: Any, blank: int = 0) -> np.ndarray:
    @functools.cache
    def likelihood(n: int, t: int, u: int) -> float:
        if t == frames[n]:
            return float(u == lengths[n])
        p = np.exp(x[n, t, u])
        said = p[label[n, u]] * likelihood(n, t, u + 1) if u < lengths[n] else 0
        return said + p[blank] * likelihood(n, t + 1, u)

    return -np.log([likelihood(n, 0, 0) for n in range(len(x))])


@loss(
    _rnnt_reference,
    *_sequence_samples(lambda batch: (batch, 4, 3, 3)),
    operand_dtypes=_SEQUENCES,
)
def rnnt_loss(
    x: Operand,
    label: Operand,
    frames: Operand,
    lengths: Operand,
    *,
    blank: int = 0,
    fastemit: float = 0.0,
    reduction: str = "mean",
) -> Operand:
    """For log-probabilities of shape [batch, time, labels + 1, classes].

    A state counts the labels said. A step says the next one, or a blank, which ends the frame.
    """
    require_axes(x, 4)
    batch, time, states, classes = x.dims
    require_shape(label, (batch, states - 1), "labels")
    label, frames, lengths = _prepared(label, frames, lengths, (batch, time, classes), blank)
    said = iota((states,))
    frame = iota((time + states - 1, 1, 1)) - said
    exists = (frame >= 0) & (frame < frames) & (said <= lengths)
    start = ((iota((batch, 1)) * time + where(exists, frame, 0)) * states + said) * classes
    following = concat(label, full(blank, (batch, 1), label.dtype), axis=1)
    picked = gather(flat(x), stack(start + blank, start + following))
    waits, says = (where(exists, slice(picked, (n, *(WHOLE,) * 3)), _NEVER) for n in range(2))
    says = steeper(says, 1 + fastemit) if fastemit else says
    scores = lattice_scores(stack(waits, _moved(says, 1, _NEVER), axis=1))
    ends = gather(scores, frames + lengths, iota((batch, 1)), lengths)
    return reduce_loss(-reshape(ends, (batch,)), reduction)
