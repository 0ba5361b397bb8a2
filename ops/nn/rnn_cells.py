"""The gate maths of recurrent cells, and its derivatives. Weights are [gates * size, inputs]."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...devices import dtypes
from ..core.samples import Sample
from ..core.sizes import broadcast_shapes
from ..core.table import Operand, composite
from ..math.logic import where
from ..math.transcendental import sigmoid, tanh
from ..shape.movement import broadcast_to, concat
from .activation import relu

Operands = Sequence[Operand]


def blocks(x: Operand, count: int) -> list[Operand]:
    """Equal parts of the last axis."""
    size = x.dims[-1] // count
    return [x[..., n * size : (n + 1) * size] for n in range(count)]


class Cell(NamedTuple):
    """A step mixes the products of the input and of the hidden state into `z`, and then gates."""

    gates: int
    #: `forward(z, *states)` gives the next states.
    forward: Callable[..., Operands]
    #: `backward(z, states, grads)` gives the gradients of the blocks of `z` and of the states.
    backward: Callable[..., tuple[Operands, Operands]]
    #: `mix(given, recurrent)` gives `z`, which has the gradient of `recurrent` at its start.
    mix: Callable[[Operand, Operand], Operand] = lambda given, recurrent: given + recurrent
    #: The gradient of `given`, from that of `z`.
    unmix: Callable[[Operand], Operand] = lambda g: g


def _lstm_gates(z: Operand) -> Operands:
    admit, keep, news, emit = blocks(z, 4)
    return sigmoid(admit), sigmoid(keep), tanh(news), sigmoid(emit)


def _lstm(z: Operand, h: Operand, c: Operand) -> Operands:
    admit, keep, news, emit = _lstm_gates(z)
    c = keep * c + admit * news
    return emit * tanh(c), c


def _lstm_backward(z: Operand, states: Operands, grads: Operands) -> tuple[Operands, Operands]:
    (admit, keep, news, emit), c, (by_h, by_c) = _lstm_gates(z), states[1], grads
    squashed = tanh(keep * c + admit * news)
    by_c = by_c + by_h * emit * (1 - squashed * squashed)
    by_z = (
        by_c * news * (admit * (1 - admit)),
        by_c * c * (keep * (1 - keep)),
        by_c * admit * (1 - news * news),
        by_h * squashed * (emit * (1 - emit)),
    )
    return by_z, (0, by_c * keep)


def _gru_mix(given: Operand, recurrent: Operand) -> Operand:
    """The reset gate scales the last recurrent block alone, so that block is not added up."""
    shape = broadcast_shapes(given.dims, recurrent.dims)
    x, h = (blocks(broadcast_to(each, shape), 3) for each in (given, recurrent))
    return concat(x[0] + h[0], x[1] + h[1], h[2], x[2], axis=-1)


def _gru_unmix(g: Operand) -> Operand:
    reset, keep, _, given = blocks(g, 4)
    return concat(reset, keep, given, axis=-1)


def _gru_gates(z: Operand) -> Operands:
    reset, keep, recurrent, given = blocks(z, 4)
    reset = sigmoid(reset)
    return reset, sigmoid(keep), recurrent, tanh(given + reset * recurrent)


def _gru(z: Operand, h: Operand) -> Operands:
    _, keep, _, news = _gru_gates(z)
    return [(h - news) * keep + news]


def _gru_backward(z: Operand, states: Operands, grads: Operands) -> tuple[Operands, Operands]:
    (reset, keep, recurrent, news), (h,), (g,) = _gru_gates(z), states, grads
    by_news = g * (1 - keep) * (1 - news * news)
    by_z = (
        by_news * recurrent * (reset * (1 - reset)),
        g * (h - news) * (keep * (1 - keep)),
        by_news * reset,
        by_news,
    )
    return by_z, [g * keep]


CELLS = {
    "tanh": Cell(
        1, lambda z, h: [tanh(z)], lambda z, _, g: ([g[0] * (1 - tanh(z) * tanh(z))], [0])
    ),
    "relu": Cell(1, lambda z, h: [relu(z)], lambda z, _, g: ([where(z > 0, g[0], 0)], [0])),
    "lstm": Cell(4, _lstm, _lstm_backward),
    "gru": Cell(3, _gru, _gru_backward, _gru_mix, _gru_unmix),
}


def cell_reference(x: Any, y: Any, *states: Any, cell: str) -> tuple[Any, ...]:
    """The next states and `z`, from the two products with their biases."""
    z, opened = x + y, np.split((1 + np.tanh((x + y) / 2)) / 2, CELLS[cell].gates, -1)
    if cell == "lstm":
        c = opened[1] * states[1] + opened[0] * np.tanh(np.split(z, 4, -1)[2])
        return opened[3] * np.tanh(c), c, z
    if cell == "gru":
        n = 2 * z.shape[-1] // 3
        news = np.tanh(x[..., n:] + opened[0] * y[..., n:])
        z = np.concatenate([z[..., :n], y[..., n:], x[..., n:]], -1)
        return opened[1] * states[0] + (1 - opened[1]) * news, z
    return np.tanh(z) if cell == "tanh" else z.clip(0), z


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[
        Sample((3, 8), (3, 8), (8,), (8,), (3, 2), (3, 2), cell="lstm"),
        Sample((3, 6), (3, 6), (6,), (6,), (3, 2), cell="gru"),
        Sample((0, 2), (0, 2), (2,), (2,), (0, 2), cell="relu"),
    ],
    reference=lambda x, y, a, b, *states, cell: cell_reference(x + a, y + b, *states, cell=cell)[
        :-1
    ],
)
def cell_gates(
    given: Operand,
    recurrent: Operand,
    bias_ih: Operand,
    bias_hh: Operand,
    *states: Operand,
    cell: str,
) -> tuple[Operand, ...]:
    """The next states, from the products of the input and of the hidden state."""
    kind = CELLS[cell]
    return tuple(kind.forward(kind.mix(given + bias_ih, recurrent + bias_hh), *states))
