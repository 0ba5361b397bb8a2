"""Guesses where a long list of nodes repeats itself, and where it is cheapest to cut.

a b c a b c a b c d, where only `a` hands on little      a | b c a | b c a | b c d
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from paddle.devices.symbolic import ceildiv, hint_of

from ..graph.nodes import Node
from .fuse import MOST_LOOPS
from .regions import Regions

#: The nodes of a block. Shorter ones would part loops that could have been fused.
SHORTEST = MOST_LOOPS
FEWEST = 3  # blocks that are worth the cuts, and that it takes to choose them


def _periods(nodes: Sequence[Node]) -> Iterator[range]:
    """The positions of each call, wherever they are evenly spaced."""
    positions = defaultdict(list)
    for n, node in enumerate(nodes):
        positions[node.call].append(n)
    for own in positions.values():
        for step, run in itertools.groupby(itertools.pairwise(own), lambda x: x[1] - x[0]):
            pairs = list(run)
            yield range(pairs[0][0], pairs[-1][1] + 1, step)


def _cheapest_cut(nodes: Sequence[Node], regions: Regions) -> int:
    """Of three periods, the place in the second at which the fewest elements are handed on."""
    period, made = len(nodes) // 3, {x: n for n, node in enumerate(nodes) for x in node.outputs}
    last_read = {}
    for n, node in enumerate(nodes):
        for var in filter(None, node.inputs):
            buffer = regions[var].buffer
            if buffer in made and n - made[buffer] <= period:
                last_read[buffer] = n
    changes = [0] * (len(nodes) + 1)
    for buffer, last in last_read.items():
        changes[made[buffer] + 1] += hint_of(buffer.spec.size)
        changes[last + 1] -= hint_of(buffer.spec.size)
    return min(range(period, 2 * period), key=list(itertools.accumulate(changes)).__getitem__)


def cuts(nodes: Sequence[Node], regions: Regions) -> list[int]:
    """Positions from the start to the end, between which the nodes are often alike."""
    found, is_taken = {0, len(nodes)}, bytearray(len(nodes))
    for run in sorted(_periods(nodes), key=lambda x: x[0] - x[-1]):
        first, period, length = run[0], run.step, ceildiv(SHORTEST, run.step) * run.step
        if run[-1] - first < FEWEST * length or is_taken[run[len(run) // 2]]:
            continue
        cut = first + _cheapest_cut(nodes[first : first + 3 * period], regions) - 2 * period
        for start in range(cut if cut >= 0 else cut + period, run[-1], length):
            if start + length <= len(nodes) and not any(is_taken[start : start + length]):
                is_taken[start : start + length] = b"\1" * length
                found |= {start, start + length}
    return sorted(found)
