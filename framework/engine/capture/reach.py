"""Which values a gradient comes to. On the tape, those of a branch that is not taken get none."""

from collections.abc import Collection, Iterable, Sequence

from ..graph.blocks import Block, blocks_of
from ..graph.nodes import Node, Var
from ..runtime.branching import Ran, choose, repeat
from ..transforms.vjp import saves_values


def has_blocks(nodes: Sequence[Node]) -> bool:
    return any(node.call.op in (choose, repeat) for node in nodes)


def reached(nodes: Sequence[Node], ends: Iterable[Var], ran: Collection[Block] | None) -> set[Var]:
    """Return what gradients reach from the ends in a run of these blocks, or with None in all."""
    found = {var for var in ends if not var.stop_gradient}
    for node in reversed(nodes):
        results = {n for n, var in enumerate(node.outputs) if var in found}
        if node.tracked and results:
            inputs = (node.inputs[n] for n in _operands(node, results, ran))
            found.update(var for var in inputs if var and not var.stop_gradient)
    return found


def saves_in_run(nodes: Sequence[Node], ends: Iterable[Var], ran: Collection[Block]) -> bool:
    """Return whether the tape would have kept anything for the gradients from the ends."""
    found = reached(nodes, ends, ran)
    for node in nodes:
        if not node.tracked or found.isdisjoint(node.outputs):
            continue
        if not (blocks := blocks_of(node.call)) and saves_values(node):
            return True
        for _, inner, outputs in (block.graph for block in blocks if block in ran):
            if node.call.op is choose:
                outputs = [x for x, var in zip(outputs, node.outputs, strict=True) if var in found]
            if saves_in_run(inner, outputs, ran):
                return True
    return False


def before_saving(nodes: Sequence[Node]) -> set[Var | None]:
    """Return the values whose gradients come through a node that keeps something for them."""
    found: set[Var | None] = set()
    for node in reversed(nodes):
        if node.tracked and (not found.isdisjoint(node.outputs) or saves_values(node)):
            found.update(node.inputs)
    return found


def _through(block: Block, results: set[int], ran: Collection[Block] | None) -> set[int]:
    inputs, nodes, outputs = block.graph
    found = reached(nodes, (outputs[n] for n in results), ran)
    return {n for n, var in enumerate(inputs) if var in found}


def _iterated(body: Block, state: set[int], carried: set[int], count: int, ran: Ran) -> set[int]:
    """Return the inputs of a loop that gradients reach through exactly so many iterations."""
    states, constants = list[set[int]](), set[int]()
    while len(states) < count and state not in states:
        states.append(state)
        before = _through(body, state, ran)
        state, constants = before & carried, constants | (before - carried)
    if len(states) < count:  # they repeat from here on
        start = states.index(state)
        state = states[start + (count - start) % (len(states) - start)]
    return state | constants


def _operands(node: Node, results: set[int], ran: Collection[Block] | None) -> Iterable[int]:
    op, attrs = node.call.op, node.call.attrs
    if op is choose:
        branches = [_through(x, results, ran) for x in attrs["blocks"] if ran is None or x in ran]
        return set.intersection(*branches) if ran is None else set().union(*branches)
    if op is not repeat:
        return range(len(node.inputs))
    body, state = attrs["body"], {n + 1 for n in results}
    if ran is None:  # after any number of iterations
        while not state <= (before := _through(body, state, ran)):
            state &= before
        return state
    if body not in ran:
        return state
    carried, found = set(range(1, len(node.outputs) + 1)), set[int]()
    if isinstance(ran, Ran) and (counts := ran.iterations.get(body)):
        return set().union(*(_iterated(body, state, carried, count, ran) for count in counts))
    while not (before := _through(body, state | found & carried, ran)) <= found:
        found |= before
    return found
