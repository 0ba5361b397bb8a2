"""Matrix products as generated code: C = A B, for operands of any strides."""

import math
from collections.abc import Sequence

import numpy as np

from ...backend import Chosen, Launch, Region, Slot
from ...dtypes import DType
from ...layout import Layout
from ...symbolic import computed
from ...target import Target
from .. import words
from ..loops import slot_launch
from ..walks import as_words
from .tiling import HALF_VECTOR, Kind, choose


def rearranged(position: int, operand: Region) -> Layout | None:
    """None if the template reads an operand as it lies, and else the layout to copy it to."""
    return words.rearranged(operand, -1 - position) if operand.dtype.itemsize < 4 else None


def _as_matrix(panels: Region, word: DType) -> Region:
    """Panels with the strides of a matrix of words, which hold for the first column of each."""
    (*batch, count, depth, width, terms), strides, offset = panels.layout
    strides = *(stride // terms for stride in strides[:-4]), width, depth
    return Region(
        panels.buffer, word, Layout((*batch, depth, count * width), strides, offset // terms)
    )


def launch(
    target: Target,
    a: Region,
    b: Region,
    c: Region,
    prologue: Slot | None = None,
    epilogue: Slot | None = None,
) -> Launch:
    """The three regions have the same batch axes, and a B with two more axes is in panels. C is
    dense, and so is an A that a prologue makes.

    Where A has `runs`, its strides are those of each axis's last run.
    """
    operand, form, width = a.dtype.numpy, None, 0
    if len(b.layout.shape) > len(a.layout.shape):
        b, form, width = (
            _as_matrix(b, c.dtype if a.dtype.itemsize < 4 else b.dtype),
            "panels",
            b.layout.shape[-2],
        )
    if a.dtype.itemsize < 4:
        a, b = words.as_words(a, -1), b if form else words.as_words(b, -2)
    return _launch(target, (a, b, c), (prologue, epilogue), operand, form, width)


def launch_quantized(
    target: Target,
    bits: int,
    a: Region,
    b: Region,
    scales: Region,
    c: Region,
    epilogue: Slot | None = None,
) -> Launch:
    """B is a stored weight, and it and its scales are dense."""
    made = _launch(target, (a, b, c), (None, epilogue), a.dtype.numpy, f"int{bits}", 0)
    group = a.layout.shape[-1] // scales.layout.shape[0]
    return made._replace(arguments=[*made.arguments, scales, group])


def _launch(
    target: Target,
    operands: Sequence[Region],
    given: Sequence[Slot | None],
    operand: np.dtype,
    form: str | None,
    width: int,
) -> Launch:
    (a, b, c), (prologue, epilogue), dtype = operands, given, operands[-1].dtype.numpy
    grains = HALF_VECTOR // operand.itemsize, target.vector_bytes // dtype.itemsize
    slots = [x and slot_launch(target, x, n) for x, n in zip(given, grains, strict=True)]
    (*batch, m, n), k = c.layout.shape, a.layout.shape[-1]
    ranks = max(len(batch), 1), max(3, *map(len, a.runs[-2:])) if a.runs else 0
    is_private = bool(epilogue and epilogue.is_private)
    half = b.dtype.numpy if b.dtype.is_half else None
    kind = Kind(
        target,
        dtype,
        operand,
        *ranks,
        bool(prologue),
        bool(epilogue),
        is_private,
        form,
        width,
        half,
        type(m) is not int,
    )
    sizes = math.prod(batch), m, k, n, *a.layout.strides[-2:], *b.layout.strides[-2:]
    tasks, cost, scratch, address, *chosen = computed(choose, kind, *sizes)
    arguments: list[int | Region] = [m, n, k, *chosen, *(batch or [1])]
    for region in (a, b, c):
        arguments += [region, *([] if batch else [0]), *region.layout.strides]
    for runs in a.runs[-2:]:
        arguments += as_words(runs, ranks[1])
    arguments += (word for slot in slots for word in target.nested(slot))
    return Launch(Chosen(address), arguments, tasks, cost, scratch).calling(*slots)
