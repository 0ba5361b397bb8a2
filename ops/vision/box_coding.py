"""Boxes as offsets from prior boxes. An `offset` of 1 counts a box's last pixel in its size."""

from typing import Any

import numpy as np

from ...devices import dtypes
from ..core.samples import Input, Sample
from ..core.table import Operand, composite
from ..math.arithmetic import abs, minimum
from ..math.transcendental import exp, log
from ..shape.movement import stack


def _extent(boxes: Operand, axis: int, offset: int) -> tuple[Operand, Operand]:
    """The centre and the size."""
    size = boxes[..., axis + 2] - boxes[..., axis] + offset
    return boxes[..., axis] + size / 2, size


def _encode_reference(priors: Any, boxes: Any, offset: int = 0) -> np.ndarray:
    sizes = priors[..., 2:] - priors[..., :2] + offset
    moved = (boxes[..., :2] + boxes[..., 2:]) / 2 - priors[..., :2] - sizes / 2
    grown = (boxes[..., 2:] - boxes[..., :2] + offset) / sizes
    return np.concatenate([moved / sizes, np.log(np.abs(grown))], -1)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[
        Sample(Input((3, 4), 0, 0.5), Input((count, 1, 4), 0, 0.5), offset=1) for count in (2, 0)
    ],
    reference=_encode_reference,
)
def encode_boxes(priors: Operand, boxes: Operand, *, offset: int = 0) -> Operand:
    moves, growths = [], []
    for axis in 0, 1:
        (origin, unit), (centre, size) = _extent(priors, axis, offset), _extent(boxes, axis, offset)
        moves.append((centre - offset / 2 - origin) / unit)
        growths.append(log(abs(size / unit)))
    return stack(*moves, *growths, axis=-1)


def _decode_reference(priors: Any, codes: Any, offset: int = 0, most: float = np.inf) -> Any:
    sizes = priors[..., 2:] - priors[..., :2] + offset
    centres = priors[..., :2] + sizes * (0.5 + codes[..., :2])
    halves = sizes * np.exp(codes[..., 2:].clip(None, most)) / 2
    return np.concatenate([centres - halves, centres + halves - offset], -1)


@composite(
    dtypes=dtypes.FLOAT,
    widens=True,
    samples=[Sample((3, 4), (2, 3, 4), offset=1, most=1.0), Sample((0, 4), (0, 4))],
    reference=_decode_reference,
)
def decode_boxes(
    priors: Operand, codes: Operand, *, offset: int = 0, most: float | None = None
) -> Operand:
    """`most` limits the logarithm of a box's growth."""
    lows, highs = [], []
    for axis in 0, 1:
        (origin, unit), growth = _extent(priors, axis, offset), codes[..., axis + 2]
        centre = origin + codes[..., axis] * unit
        half = exp(growth if most is None else minimum(growth, most)) * unit / 2
        lows.append(centre - half)
        highs.append(centre + half - offset)
    return stack(*lows, *highs, axis=-1)
