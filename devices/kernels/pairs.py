"""Matrices of bfloat16 as words, for processors that multiply and add two pairs in one lane.

Two neighbours along the summed axis are one 32-bit word. So their product is the float32 tile at
half the depth, with another `dot` at its heart.
"""

from ..backend import Region
from ..dtypes import float32
from ..layout import Layout, Runs


def _runs(x: Region) -> list[Runs]:
    return list(x.runs or (((n, step),) for n, step in zip(*x.layout[:2], strict=True)))


def rearranged(x: Region, axis: int) -> Layout | None:
    """None if each pair along the summed axis is a word. Else a layout in which it is."""
    runs, shape = _runs(x), x.layout.shape
    *outer, (length, step) = runs.pop(axis)
    others = [stride for each in (outer, *runs) for size, stride in each if size > 1]
    if step == 1 and not any(n % 2 for n in (length, x.layout.offset, *others)):
        return None
    order = (*range(len(shape) - 2), *((-2, -1) if axis == -1 else (-1, -2)))
    return Layout.dense(tuple(shape[n] for n in order)).transpose(order)


def as_words(x: Region, axis: int) -> Region:
    runs = [tuple((size, stride // 2) for size, stride in each) for each in _runs(x)]
    runs[axis] = (*runs[axis][:-1], (runs[axis][-1][0] // 2, 1))
    shape = list(x.layout.shape)
    shape[axis] //= 2
    strides = tuple(each[-1][1] if each else 0 for each in runs)
    layout = Layout(tuple(shape), strides, x.layout.offset // 2)
    return x._replace(dtype=float32, layout=layout, runs=tuple(runs) if x.runs else ())
