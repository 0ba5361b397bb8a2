"""One direction of a recurrent layer, over a time-major sequence.

Only the recurrent product and the gates are inside the loop, forward and backward. The input's
product and every weight's gradient are single large products outside it.
"""

import functools
import math
from typing import Any

import numpy as np

from ...devices import dtypes
from ...devices.errors import invalid_argument
from ..core.promotion import promote_types
from ..core.samples import Input, Sample
from ..core.signature import spread
from ..core.sizes import is_known, may_match
from ..core.spec import Spec
from ..core.table import TABLE, Operand, composite
from ..linalg.matmul import batched_matmul, matmul
from ..math.conversion import convert
from ..math.logic import where
from ..math.reduction import sum
from ..shape.movement import concat, reshape, swap_last_axes
from .rnn_cells import CELLS, Operands, blocks, cell_reference


def _present(*values: Operand) -> list[Operand]:
    return [x for x in values if x is not None]


def _scan(
    step: Any, states: Operands, sequences: Operands, constants: Operands, cell: str, reverse: bool
) -> Any:
    """Operands that are None are left out, and the step is told which."""
    present = tuple(x is not None for x in (*states, *sequences, *constants))
    return TABLE["scan"](
        *_present(*states, *sequences, *constants),
        step=step,
        attrs=(("cell", cell), ("present", present)),
        carried=len(_present(*states)),
        sliced=len(_present(*sequences)),
        reverse=reverse,
    )


def _dense_transpose(x: Operand) -> Operand:
    """Laid out once, so that products read it along its rows."""
    return None if x is None else reshape(reshape(swap_last_axes(x), (x.size,)), x.dims[::-1])


def _stays_left(weight: Operand, state: Operand) -> bool:
    """Whether a step's product is transposed, so that a large weight is read in one stream."""
    size = math.prod(weight.dims)
    return is_known(size) and size > 1 << 17 and state.dims[0] % 16 == 0


def _step_weight(weight: Operand, state: Operand) -> Operand:
    """The same matrix, lying in memory as `_step_product` reads it."""
    if _stays_left(weight, state):
        return swap_last_axes(_dense_transpose(weight))
    return _dense_transpose(swap_last_axes(weight))


def _step_product(x: Operand, weight: Operand) -> Operand:
    if _stays_left(weight, x):
        return swap_last_axes(batched_matmul(swap_last_axes(weight), swap_last_axes(x)))
    return batched_matmul(x, weight)


def _advanced(
    h: Any,
    c: Any,
    given: Any,
    live: Any,
    weight: Any,
    bias_ih: Any,
    bias_hh: Any,
    projection: Any,
    cell: str,
) -> tuple[Any, ...]:
    """For references: one step."""
    old = _present(h, c)
    *new, z = cell_reference(given + bias_ih, h @ weight + bias_hh, *old, cell=cell)
    new[0] = new[0] if projection is None else new[0] @ projection
    return *(new if live is None else map(np.where, [live] * 2, new, old)), z


@composite(
    dtypes=dtypes.ALL,
    by_rows=True,
    tested_dtypes=dtypes.FLOAT[2:],
    samples=[
        Sample(
            (3, 2),
            (3, 6),
            (2, 6),
            (6,),
            (6,),
            cell="gru",
            present=(True, False, True, False, True, True, True, False),
        )
    ],
    reference=lambda *values, cell, present: _advanced(*spread(values, present), cell=cell),  # type: ignore[misc]
)
def recurrent_step(*values: Operand, cell: str, present: tuple[bool, ...]) -> tuple[Operand, ...]:
    """The next states and `z`. Rows that are not live keep their states."""
    h, c, given, live, weight, bias_ih, bias_hh, projection = spread(values, present)
    kind, old = CELLS[cell], _present(h, c)
    z = kind.mix(given + bias_ih, _step_product(h, weight) + bias_hh)
    new = list(kind.forward(z, *old))
    if projection is not None:
        new[0] = batched_matmul(new[0], projection)
    if live is not None:
        new = [where(live, *pair) for pair in zip(new, old, strict=True)]
    return *new, z


def _step_back_reference(
    later: Any, own: Any, by_z: Any, h: Any, z: Any, weight: Any, **_: Any
) -> Any:
    by_z = by_z + (later + own) / np.cosh(z) ** 2
    return by_z @ weight, by_z


@composite(
    dtypes=dtypes.ALL,
    by_rows=True,
    tested_dtypes=dtypes.FLOAT[2:],
    samples=[
        Sample(
            *[(3, 2)] * 5,
            (2, 2),
            cell="tanh",
            present=tuple(n in (0, 2, 4, 5, 7, 9) for n in range(11)),
        )
    ],
    reference=_step_back_reference,
)
def recurrent_step_back(
    *values: Operand, cell: str, present: tuple[bool, ...]
) -> tuple[Operand, ...]:
    """The gradients of the earlier states and of `z`, then what a projection's gradient needs."""
    *by_states, own_z, h, c, z, live, weight, projection = spread(values, present)
    kind, old = CELLS[cell], _present(h, c)
    total = [a + b for a, b in zip(by_states[:2], by_states[2:], strict=True) if a is not None]
    grads = total.copy() if live is None else [where(live, g, 0) for g in total]
    extra = []
    if projection is not None:
        extra, grads[0] = [kind.forward(z, *old)[0], grads[0]], batched_matmul(grads[0], projection)
    parts, direct = kind.backward(z, old, grads)
    by_z = concat(*(a + b for a, b in zip(parts, blocks(own_z, len(parts)), strict=True)), axis=1)
    by_h = _step_product(by_z[:, : weight.dims[0]], weight)
    earlier = [by_h if isinstance(direct[0], int) else by_h + direct[0], *direct[1:]]
    if live is not None:
        earlier = [a + where(live, 0, b) for a, b in zip(earlier, total, strict=True)]
    return *earlier, by_z, *extra


def _alike(*values: Operand) -> list[Operand]:
    dtype = functools.reduce(promote_types, (x.dtype for x in _present(*values)))
    return [None if x is None else convert(x, dtype) for x in values]


def _rows(x: Operand) -> Operand:
    return reshape(x, (x.dims[0] * x.dims[1], x.dims[2]))


def _summed_products(x: Operand, y: Operand) -> Operand:
    """x' y over every step. It is `y`, the narrower, that gets transposed."""
    return swap_last_axes(batched_matmul(_dense_transpose(_rows(y)), _rows(x)))


def _before(first: Operand, stacked: Operand, reverse: bool) -> Operand:
    """The state that each step started from."""
    return concat(stacked, first[None])[1:] if reverse else concat(first[None], stacked)[:-1]


def _gradient(g: Operands, out: Operands, *operands: Operand, cell: str, reverse: bool) -> Any:
    x, weight_ih, weight_hh, _, _, h, c, projection = _alike(*operands[:-1])
    count = len(_present(h, c))
    g, out = ([convert(y, x.dtype) for y in each] for each in (g, out))
    absent = [None] * (2 - count)
    before = [_before(*pair, reverse) for pair in zip(_present(h, c), out[count:], strict=False)]
    results = _scan(
        recurrent_step_back,
        [*g[:count], *absent],
        [*g[count:-1], *absent, g[-1], *before, *absent, out[-1], operands[-1]],
        [_step_weight(weight_hh, h), _dense_transpose(projection)],
        cell,
        not reverse,
    )
    by_z, *extra = results[2 * count :]
    by_given, by_recurrent = CELLS[cell].unmix(by_z), by_z[..., : weight_hh.dims[0]]
    return (
        matmul(by_given, weight_ih),
        _summed_products(by_given, x),
        _summed_products(by_recurrent, before[0]),
        sum(by_given, (0, 1)),
        sum(by_recurrent, (0, 1)),
        *results[:count],
        *absent,
        _summed_products(*extra) if extra else None,
        None,
    )


def _check(x: Spec, weight_ih: Spec, weight_hh: Spec, *rest: Any, cell: str, **_: Any) -> None:
    if x.ndim != 3 or not may_match(x.shape[2:], weight_ih.shape[1:]):
        raise invalid_argument(
            f"got shape {list(x.shape)}, expected [steps, batch, {weight_ih.shape[1]}]"
        )
    sizes = weight_hh.shape[1], weight_hh.shape[0] // CELLS[cell].gates
    for state, size in zip(rest[2:4], sizes, strict=True):
        if state and not may_match(state.shape, (x.shape[1], size)):
            raise invalid_argument(
                f"got a state of shape {list(state.shape)}, expected {[x.shape[1], size]}"
            )


def _reference(
    x: Any, weight_ih: Any, weight_hh: Any, *rest: Any, cell: str, reverse: bool = False
) -> Any:
    bias_ih, bias_hh, h, c, projection, live = (*rest, None, None, None)[:6]
    states = _present(h, c)
    z = np.zeros((*x.shape[:2], len(weight_ih) * (4 if cell == "gru" else 3) // 3))
    stacked = [np.zeros((len(x), *state.shape)) for state in states]
    for n in range(len(x))[:: -1 if reverse else 1]:
        h, c, rows = *[*states, None][:2], None if live is None else live[n]
        *states, z[n] = _advanced(
            h, c, x[n] @ weight_ih.T, rows, weight_hh.T, bias_ih, bias_hh, projection, cell
        )
        for each, state in zip(stacked, states, strict=True):
            each[n] = state
    return *states, *stacked, z


def _sample(steps: int, gates: int, *rest: Any, **attrs: Any) -> Sample:
    shapes = (steps, 2, 3), (gates, 3), (gates, 2), (gates,), (gates,), (2, 2)
    return Sample(*(Input(shape, -1, 1) for shape in shapes), *rest, **attrs)


@composite(
    dtypes=dtypes.FLOAT,
    operand_dtypes={"live": dtypes.BOOL},
    widens=True,
    normalize=_check,
    gradient=_gradient,
    amp="black",
    samples=[
        _sample(3, 12, (2, 3), (3, 2), Input((3, 2, 1), 0, 1, "bool"), cell="lstm", reverse=True),
        _sample(3, 6, cell="gru"),
        _sample(0, 2, cell="relu"),
    ],
    reference=_reference,
)
def recurrent_layer(
    x: Operand,
    weight_ih: Operand,
    weight_hh: Operand,
    bias_ih: Operand,
    bias_hh: Operand,
    h: Operand,
    c: Operand = None,
    projection: Operand = None,
    live: Operand = None,
    *,
    cell: str,
    reverse: bool = False,
) -> tuple[Operand, ...]:
    """The last states, the states after every step, and what the gates of every step were given.

    Where `live`, of shape [steps, batch, 1], is false, the states pass through.
    """
    x, weight_ih, weight_hh, bias_ih, bias_hh, h, c, projection = _alike(
        x, weight_ih, weight_hh, bias_ih, bias_hh, h, c, projection
    )
    given = matmul(x, weight_ih, transpose_y=True)
    constants = _step_weight(swap_last_axes(weight_hh), h), bias_ih, bias_hh, projection
    return _scan(recurrent_step, [h, c], [given, live], constants, cell, reverse)
