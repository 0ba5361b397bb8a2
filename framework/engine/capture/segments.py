"""Cuts the history of a call into steps of the tape, at the tensors that leave the call.

A hook on such a tensor, or `paddle.grad` for it, needs its whole gradient, and a backward pass
from one result must not free what only another needs. So ops belong to one segment if the same
leaving tensors are the first that they lead to. With one result, that is one segment.

    hidden = net(x)          # first segment, if `hidden` is returned
    loss = head(hidden)      # second segment
"""

import collections
import graphlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from paddle import ops

from ..graph.blocks import blocks_of, wants_gradient
from ..graph.nodes import Node, Var
from .refusal import NeedsPath


class Segment(NamedTuple):
    nodes: list[Node]
    #: The values that its gradients go to, and those that they come from.
    sources: list[Var]
    outputs: list[Var]

    @property
    def is_custom(self) -> bool:
        return self.nodes[0].call.op is ops.custom_gradient


def sources_of(node: Node) -> list[Var]:
    return [var for var in node.inputs if var and wants_gradient(var)]


def partition(nodes: Sequence[Node], leaving: Collection[Var]) -> list[Segment]:
    """Return the segments behind some values, each after those that it takes from."""
    cuts = set(leaving)
    customs = [node for node in nodes if node.call.op is ops.custom_gradient]
    cuts.update(var for node in customs for var in sources_of(node))
    ahead: dict[Var, frozenset[Var]] = {var: frozenset([var]) for var in leaving}
    groups: dict[frozenset[Var], list[Node]] = collections.defaultdict(list)
    for node in reversed(nodes):
        key = frozenset[Var]().union(*(ahead[var] for var in node.outputs if var in ahead))
        if not (node.tracked and key):
            continue
        if blocks_of(node.call) and len({ahead[var] for var in node.outputs if var in ahead}) > 1:
            raise NeedsPath("hands out several tensors whose histories meet in one branch or loop")
        is_custom = node.call.op is ops.custom_gradient  # whose Python runs in a step of its own
        groups[frozenset([Var(node.outputs[0].spec)]) if is_custom else key].append(node)
        for var in sources_of(node):
            ahead[var] = frozenset([var]) if var in cuts else key.union(ahead.get(var, ()))
    parts = [group[::-1] for group in groups.values()]
    homes = {var: n for n, part in enumerate(parts) for node in part for var in node.outputs}
    sources = [
        list(dict.fromkeys(x for node in part for x in sources_of(node) if homes.get(x) != n))
        for n, part in enumerate(parts)
    ]
    wanted = set(leaving).union(*sources)
    needs = {n: {homes[x] for x in own if x in homes} for n, own in enumerate(sources)}
    return [
        Segment(parts[n], sources[n], [x for node in parts[n] for x in node.outputs if x in wanted])
        for n in graphlib.TopologicalSorter(needs).static_order()
    ]
