"""Cutting a tensor into parts."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor
from paddle.ops.core import sizes
from paddle.ops.core.axes import along, as_shape
from paddle.ops.core.sizes import Shape, can_compare, may_equal

from .arguments import (
    Ints,
    ints,
    real_axis,
    with_size,
)
from .conventions import public, public_with

__all__ = ["chunk", "dsplit", "hsplit", "split", "tensor_split", "unbind", "unstack", "vsplit"]
METHODS = ["split_with_sizes"]

_MOST_PARTS = 16  # that one call makes, since its plan has a loop for each
_BRANCHES = 4


def _section_sizes(size: Any, num_or_sections: Ints) -> Shape:
    if isinstance(num_or_sections, list | tuple) or getattr(num_or_sections, "shape", None):
        sections = as_shape(ints(num_or_sections), least=-1)
        if sections.count(-1) == 1:
            rest = size - sum(sections) - 1
            sections = tuple(rest if section == -1 else section for section in sections)
    else:
        (count,) = as_shape(ints(num_or_sections), least=1)
        sections = (size // count,) * count
    if not may_equal(sum(sections), size) or any(can_compare(n) and n < 0 for n in sections):
        raise invalid_argument(
            f"got {num_or_sections} for an axis of size {size}, expected a number that divides it, "
            "or sizes that add up to it with one -1 at most"
        )
    return sections


def _views(x: Tensor, axis: int, edges: Iterable[Any]) -> list[Tensor]:
    return [ops.slice(x, index) for index in _between(x, axis, edges)]


def _between(x: Tensor, axis: int, edges: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(along(axis, x.ndim, (*span, None)) for span in itertools.pairwise(edges))


def _copies(x: Tensor, axis: int, edges: list[Any]) -> list[Tensor]:
    """Copies of the parts between edges that rise from one end of the axis to the other."""
    if x.stop_gradient or not 2 < len(edges) <= _MOST_PARTS + 1:
        return list(map(ops.copy, _views(x, axis, edges)))
    return list(ops.unconcat(x, _between(x, axis, edges), axis))


def _sections(
    x: Tensor, num_or_sections: Ints, axis: Any, cut: Callable[..., list[Tensor]]
) -> list[Tensor]:
    axis = real_axis(x, axis)
    sections = _section_sizes(x.dims[axis], num_or_sections)
    x = with_size(x, axis, sum(sections))
    parts = cut(x, axis, list(itertools.accumulate(sections, initial=0)))
    return [with_size(part, axis, size) for part, size in zip(parts, sections, strict=True)]


@public
def split(
    x: Tensor, num_or_sections: Ints, axis: int | Tensor = 0, name: str | None = None
) -> list[Tensor]:
    """Copies of equal parts along an axis, or of parts of given sizes, one of which may be -1."""
    return _sections(x, num_or_sections, axis, _copies)


@public
def chunk(x: Tensor, chunks: int, axis: int | Tensor = 0, name: str | None = None) -> list[Tensor]:
    """Copies of `chunks` equal parts along an axis."""
    return split(x, chunks, axis)


@public
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """A view for each position along an axis, without that axis."""
    axis = real_axis(input, axis)
    if (size := len(range(input.dims[axis]))) <= _MOST_PARTS or input.stop_gradient:
        return [ops.slice(input, along(axis, input.ndim, n)) for n in range(size)]
    # A slice's gradient is as large as what it was cut from, so many are cut from a tree of blocks.
    blocks = _views(input, axis, (_even_edge(size, _BRANCHES, n) for n in range(_BRANCHES + 1)))
    return [part for block in blocks for part in unbind(block, axis)]


@public
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """`unbind` with copies. `num` gives the size of the axis where a Program does not know it."""
    axis = real_axis(x, axis)
    if num is not None and not may_equal(num, x.dims[axis]):
        raise invalid_argument(f"got num {num}, expected the size {x.dims[axis]} of axis {axis}")
    return list(map(ops.copy, unbind(x if num is None else with_size(x, axis, num), axis)))


@public
def split_with_sizes(x: Tensor, split_sizes: Ints, dim: int = 0) -> list[Tensor]:
    """Views of parts of the given sizes along an axis."""
    return _sections(x, as_shape(ints(split_sizes)), dim, _views)


def _even_edge(size: int, parts: int, part: int) -> int:
    return part * (size // parts) + min(part, size % parts)


@public_with(
    indices_or_sections="num_or_indices", indices="num_or_indices", sections="num_or_indices"
)
def tensor_split(
    x: Tensor, num_or_indices: Ints, axis: int | Tensor = 0, name: str | None = None
) -> list[Tensor]:
    """Copies of a number of nearly equal parts along an axis, or of those between positions."""
    axis = real_axis(x, axis)
    if isinstance(num_or_indices, list | tuple) or getattr(num_or_indices, "shape", None):
        return list(map(ops.copy, _views(x, axis, [None, *ints(num_or_indices), None])))
    (count,) = as_shape(ints(num_or_indices), least=1)
    edges = [sizes.apply(_even_edge, x.dims[axis], count, n) for n in range(1, count)]
    return _copies(x, axis, [None, *edges, None])


def _having(x: Tensor, least: int) -> Tensor:
    if len(x.dims) < least:
        raise invalid_argument(f"got shape {list(x.dims)}, expected at least {least} axes")
    return x


@public_with(indices="num_or_indices", sections="num_or_indices")
def hsplit(x: Tensor, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
    """`tensor_split` along the second axis, or along the only one."""
    return tensor_split(_having(x, 1), num_or_indices, min(x.ndim - 1, 1))


@public_with(indices="num_or_indices", sections="num_or_indices")
def vsplit(x: Tensor, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
    """`tensor_split` along the first of two axes or more."""
    return tensor_split(_having(x, 2), num_or_indices, 0)


@public_with(indices="num_or_indices", sections="num_or_indices")
def dsplit(x: Tensor, num_or_indices: Ints, name: str | None = None) -> list[Tensor]:
    """`tensor_split` along the third axis."""
    return tensor_split(_having(x, 3), num_or_indices, 2)
