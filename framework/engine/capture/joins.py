"""Has each run see that the path which it took through the blocks gives eager mode's results.

Joining the paths through a branch is not always exact: one may give a number and another a tensor,
or give an argument itself, or give no gradient. A run that takes such a path stops with `Diverged`.
"""

import functools
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from paddle import ops

from ..graph.blocks import Block, blocks_of, calls_in
from ..graph.nodes import Var, prune
from ..runtime.branching import blocks_so_far
from .control.aliases import NUMBER
from .reach import reached
from .recorder import Capture
from .refusal import Diverged, Revocable
from .segments import Segment


def check_joins(
    capture: Capture,
    roots: Collection[Var],
    tracked: Collection[Var],
    outputs: Sequence[Var],
    segments: Sequence[Segment],
) -> None:
    """Record the check. The `roots` leave the call as new tensors, the `tracked` with a history."""
    analysis, nodes = capture.aliases, list(capture.nodes)
    roots = [var for var in roots if not var.spec.weak]
    every = {block for call in calls_in(nodes) for block in blocks_of(call)}
    told = [x for x in analysis.told if NUMBER in analysis.memory_in_run(x, every)]
    told = [x for x in told if x.spec.dtype.kind != "b"]  # a tensor is tested as a bool is
    if not (told or (analysis.has_mixed_flags and tracked) or analysis.may_pass(roots)):
        return
    # A copy of a value that several ops read would lack a part of its gradient.
    uses = Counter(x for part in segments for node in part.nodes for x in set(node.inputs))
    shared = {x for x, count in uses.items() if x and count > 1 and not x.stop_gradient}
    # A copy of a leaf would be none.
    leaves = set(map(capture.root_of, filter(capture.is_leaf, capture.known)))
    others = {NUMBER, *capture.inputs.values(), *(shared | leaves).difference(roots)}
    made = {var for node in nodes if node.tracked for var in node.outputs}

    @functools.lru_cache(maxsize=256)
    def is_exact(ran: frozenset[Block]) -> bool:
        taken = set(others)
        for var in roots:
            if not taken.isdisjoint(own := analysis.memory_in_run(var, ran)):
                return False
            taken |= own
        are_tensors = all(NUMBER not in analysis.memory_in_run(var, ran) for var in told)
        return are_tensors and all(reached(nodes, [var], ran) - made for var in tracked)

    def check(*_: Any) -> None:
        if not is_exact(frozenset(blocks_so_far())):
            raise Diverged

    used = prune(nodes, [*outputs, *tracked, *told, *capture.latest.values()])[0]
    joins = [capture.snapshot(x.outputs[0]) for x in used if blocks_of(x.call)]
    # It waits for the blocks by taking a part of their results that has no elements.
    ops.host_effect(*(x if x._spec.weak else x[None][:0] for x in joins), action=Revocable(check))
