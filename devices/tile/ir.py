"""The tile IR: what templates are written in, and what each back end prints.

A function is a tree of statements on scalars and on vectors of a fixed number of lanes. Each value
is assigned once. Whatever a loop carries is a variable.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .expr import Expr

WORD, BYTE = np.dtype(np.int64), np.dtype(np.uint8)
#: The dtype of a value that is a place in memory, or that names a variable.
PLACE = np.dtype(object)


class Statement(NamedTuple):
    """An `Expr` here has a number as its `ref`, or an array if it is a constant.

    Besides the arithmetic of `Expr`, whose operands all have the same lanes, the opcodes are:

    splat x                 a scalar in every lane
    shuffle x, y            the lanes that the parameter picks from those of x followed by y's
    any mask                whether some lane is true
    dot x, y, total         adds to each lane the products of the narrower elements, of the
                            parameter's dtype, that x and y have in that lane
    variable x, get, set    a value that changes; the result of `variable` names it
    local                   memory for the parameter's (dtype, count)
    pointer, address        from a word to a place, and back
    offset place, n         n elements of the parameter's dtype further on
    load place, mask        adjacent elements, and zeros outside the mask, which may be left out;
    store place, x, mask    the parameter is a count if the mask is known to be the first lanes
    gather, scatter         the same, with a vector of offsets after the place
    prefetch place          the parameter has whether it is for writing, and a level of the cache
    when condition          runs its body or skips it
    for start, stop, step   runs its body with each index, which is its result
    repeat, while condition an endless loop, and the way out of the nearest one
    inline                  the parameter is code in the back end's own language
    """

    opcode: str
    result: Any
    operands: tuple[Expr, ...]
    parameter: Any = None
    body: Sequence[Statement] = ()


def _name(x: Expr) -> str:
    return f"v{x.ref}" if type(x.ref) is int else str(x.ref)


def listing(statements: Sequence[Statement], indent: str = "") -> Iterator[str]:
    """The lines that show statements to people."""
    for opcode, result, operands, parameter, body in statements:
        shown = [] if parameter is None or isinstance(parameter, Expr) else [str(parameter)]
        line = f"{opcode} {', '.join([*map(_name, operands), *shown])}".rstrip()
        if result is not None:
            kind = "place" if result.dtype == PLACE else result.dtype.name
            line = f"{_name(result)}: {kind}{f'x{result.lanes}' * (result.lanes > 1)} = {line}"
        yield indent + line
        yield from listing(body, indent + "  ")
