"""Matrices of narrow dtypes as words, for processors that multiply and add several terms in a lane.

Two or four neighbours along the summed axis are one 32-bit word. So their product is the float32
tile at a part of the depth, with another `dot` at its heart.
"""

from ..backend import Region
from ..dtypes import float32
from ..layout import Layout, Runs


def _runs(x: Region) -> list[Runs]:
    return list(x.runs or (((n, step),) for n, step in zip(*x.layout[:2], strict=True)))


def rearranged(x: Region, axis: int) -> Layout | None:
    """None if the terms along the summed axis lie in words. Else a layout in which they do."""
    runs, shape, terms = _runs(x), x.layout.shape, 4 // x.dtype.itemsize
    *outer, (length, step) = runs.pop(axis)
    others = [stride for each in (outer, *runs) for size, stride in each if size > 1]
    if step == 1 and not any(n % terms for n in (length, x.layout.offset, *others)):
        return None
    order = (*range(len(shape) - 2), *((-2, -1) if axis == -1 else (-1, -2)))
    return Layout.dense(tuple(shape[n] for n in order)).transpose(order)


def as_words(x: Region, axis: int) -> Region:
    terms = 4 // x.dtype.itemsize
    runs = [tuple((size, stride // terms) for size, stride in each) for each in _runs(x)]
    *outer, (length, _) = runs[axis]
    runs[axis] = (*outer, *[(length // terms, 1)] * (not outer or length != terms))
    shape = list(x.layout.shape)
    shape[axis] //= terms
    strides = tuple(each[-1][1] if each else 0 for each in runs)
    layout = Layout(tuple(shape), strides, x.layout.offset // terms)
    return x._replace(dtype=float32, layout=layout, runs=tuple(runs) if x.runs else ())
