"""`scan`: a loop over the first axis whose body is an op. It is compiled once, however long.

    scan(*states, *sequences, *constants, step=op, carried=len(states), sliced=len(sequences))

At each position, `step(*states, *slices, *constants, **dict(attrs))` gives the next states, then
any other results. `scan` returns the last states, then every result of the step: stacked by
position, except for the last `summed` ones, which are added up. `reverse` walks from the end.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Array, Device, dtypes
from paddle.devices.errors import invalid_argument
from paddle.ops import Op, Sample, Spec
from paddle.ops.core.axes import along
from paddle.ops.core.sizes import may_equal, may_match
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import composite, primitive

from ..graph.nodes import Call
from ..graph.recorder import resolve
from ..tensor.pytree import as_tuple
from ..transforms.vjp import gradient_of
from .unrolling import Scan, run_steps


def parts(items: Sequence[Any], *counts: int) -> list[Any]:
    """Consecutive runs of these lengths, and then the rest."""
    edges = [*itertools.accumulate(counts, initial=0), len(items)]
    return [items[start:stop] for start, stop in itertools.pairwise(edges)]


def _step_call(specs: Sequence[Spec], step: Op, attrs: Any, carried: int, sliced: int) -> Call:
    states, sequences, constants = parts(specs, carried, sliced)
    lengths = [x.shape[:1] for x in sequences]
    if not lengths or not all(n and may_equal(n[0], lengths[0][0]) for n in lengths):
        raise invalid_argument(f"got sequences {list(sequences)}, expected one length for all")
    slices = (x.like(x.shape[1:]) for x in sequences)
    call = resolve(step, (*states, *slices, *constants), dict(attrs))
    if call.is_dynamic or call.is_stateful or (step.composition and not call.is_repeatable):
        raise invalid_argument(f"got the step {step.name}, expected a pure op of fixed shapes")
    following = call.outputs[:carried]
    if len(following) < carried or not all(
        new.dtype is old.dtype and may_match(new.shape, old.shape)
        for old, new in zip(states, following, strict=True)
    ):
        raise invalid_argument(f"{step.name} turns the states {states} into {following}")
    return call


def _rule(*specs: Spec, summed: int, reverse: bool, **loop: Any) -> tuple[Spec, ...]:
    results, carried = _step_call(specs, **loop).outputs, loop["carried"]
    stacked, totals = parts(results, len(results) - summed)
    length = specs[carried].shape[0]
    return (*specs[:carried], *(x.like((length, *x.shape)) for x in stacked), *totals)


def _gradient(
    g: Sequence[Any], out: Sequence[Any], *operands: Any, summed: int, reverse: bool, **loop: Any
) -> list[Any]:
    """The same loop in the other direction, over each step's own gradient."""
    carried, sliced = loop["carried"], loop["sliced"]
    states, sequences, constants = parts(operands, carried, sliced)
    stacked = len(out) - carried - summed
    before = []  # the states that each step started from
    for first, later in zip(states, out[carried:], strict=False):
        pair = (later, first[None]) if reverse else (first[None], later)
        span = (1, None, None) if reverse else (None, -1, None)
        before.append(ops.slice(ops.concat(*pair), along(0, later.ndim, span)))
    needed = [x.dtype.is_inexact and not x._spec.weak for x in operands]
    results = iter(
        scan(
            *g[: carried + stacked],
            *before,
            *sequences,
            *g[carried + stacked :],
            *constants,
            step=step_gradient,
            attrs=(*loop.items(), ("stacked", stacked), ("summed", summed)),
            carried=carried,
            sliced=stacked + carried + sliced,
            summed=sum(needed[carried + sliced :]),
            reverse=not reverse,
        )
    )
    by_states = list(itertools.islice(results, 2 * carried))[:carried]
    return by_states + [next(results) if need else None for need in needed[carried:]]


def _reference(*arrays: Any, step: Op, carried: int, sliced: int, reverse: bool = False) -> Any:
    (state,), (sequence,), constants = parts(arrays, carried, sliced)
    assert step.reference
    stacked = np.zeros((len(sequence), *state.shape), state.dtype)
    for n in range(len(sequence))[:: -1 if reverse else 1]:
        stacked[n] = state = step.reference(state, sequence[n], *constants)
    return state, stacked


@primitive(
    dtypes=dtypes.ALL,
    widens=False,
    takes_device=True,
    rule=_rule,
    gradient=_gradient,
    samples=[
        Sample((2,), (3, 2, 2), (2,), step=ops.linear, carried=1, sliced=1, reverse=True),
        Sample((3,), (0, 3), step=ops.multiply, carried=1, sliced=1),
    ],
    tested_dtypes=dtypes.FLOAT[2:],
    reference=_reference,
)
def scan(
    device: Device,
    *arrays: Array,
    step: Op,
    attrs: Any = (),
    carried: int,
    sliced: int,
    summed: int = 0,
    reverse: bool = False,
) -> tuple[Array, ...]:
    specs = [SCALARS.get(type(x)) or Spec(x.shape, x.dtype) for x in arrays]
    call = _step_call(specs, step, attrs, carried, sliced)
    states, sequences, constants = parts(arrays, carried, sliced)
    length, (each, whole) = len(sequences[0]), parts(call.outputs, len(call.outputs) - summed)
    stacked = [device.empty((length, *x.shape), x.dtype.numpy) for x in each]
    totals = [device.xp.zeros(x.shape, x.dtype.numpy) for x in whole]
    first, order = [x.copy(order="C") for x in states], range(length)[:: -1 if reverse else 1]
    if not length:
        return (*first, *stacked, *totals)
    arrays = (*first, *sequences, *constants, *stacked, *totals)
    run_steps(Scan(call, order, carried, sliced, summed, device), arrays)
    return (*(x[order[-1], ...].copy() for x in stacked[:carried]), *stacked, *totals)


_LOOP = {"step": ops.multiply, "attrs": (), "carried": 1, "sliced": 1}


@composite(
    dtypes=dtypes.ALL,
    samples=[Sample((3,), (3,), (3,), (3,), **_LOOP, stacked=1, summed=0)],
    tested_dtypes=dtypes.FLOAT[2:],
    reference=lambda later, own, x, y, **_: ((later + own) * y, (later + own) * x),
)
def step_gradient(
    *values: Any, step: Op, attrs: Any, carried: int, sliced: int, stacked: int, summed: int
) -> tuple[Any, ...]:
    """The step of a scan's gradient. It gives the gradients of the states and inexact operands."""
    later, own, moving, by_totals, constants = parts(
        values, carried, stacked, carried + sliced, summed
    )
    operands = *moving, *constants
    results = as_tuple(step(*operands, **dict(attrs)))
    grads = [*map(ops.add, later, own), *own[carried:], *by_totals]
    grads = [g if g.dtype.is_inexact else None for g in grads]
    needed = tuple(x.dtype.is_inexact and not x._spec.weak for x in operands)
    spread = *operands, *results, *grads
    found = iter(
        gradient_of(
            *(x for x in spread if x is not None),
            op=step,
            attrs=attrs,
            present=tuple(x is not None for x in spread),
            needed=needed,
        )
    )
    by_states = [next(found) if need else g for g, need in zip(later, needed, strict=False)]
    return (*by_states, *found)


scan.is_built_in = step_gradient.is_built_in = True
