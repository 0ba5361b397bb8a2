"""Which values a gradient comes to. On the tape, those of a branch that is not taken get none."""

import functools
from collections.abc import Iterable, Sequence, Set

from ..graph.blocks import Block, blocks_of
from ..graph.nodes import Node, Var
from ..runtime.branching import Path, choose, repeat
from ..transforms.vjp import saves_values

#: The path of one run. A set stands for any run of its blocks, and None for every run at once.
Way = Path | Set[Block] | None
#: The same, with a path's runs filed by block.
Filed = dict[Block, list[tuple[Path, ...]]] | Set[Block] | None


def has_blocks(nodes: Sequence[Node]) -> bool:
    return any(node.call.op in (choose, repeat) for node in nodes)


def reached(nodes: Sequence[Node], ends: Iterable[Var], ran: Way) -> set[Var]:
    """Return what gradients reach from the ends."""
    found, filed = {var for var in ends if not var.stop_gradient}, _filed(ran)
    for node in reversed(nodes):
        results = {n for n, var in enumerate(node.outputs) if var in found}
        if node.tracked and results:
            inputs = (node.inputs[n] for n in _operands(node, results, filed))
            found.update(var for var in inputs if var and not var.stop_gradient)
    return found


def saves_in_run(nodes: Sequence[Node], ends: Iterable[Var], ran: Set[Block]) -> bool:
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


def _through(block: Block, results: Iterable[int], ran: Way) -> frozenset[int]:
    inputs, nodes, outputs = block.graph
    found = reached(nodes, (outputs[n] for n in results), ran)
    return frozenset(n for n, var in enumerate(inputs) if var in found)


def _filed(ran: Way) -> Filed:
    if not isinstance(ran, tuple):
        return ran
    runs: dict[Block, list[tuple[Path, ...]]] = {}
    for block, paths in ran:
        runs.setdefault(block, []).append(paths)
    return runs


def _through_branch(blocks: Sequence[Block], results: set[int], ran: Filed) -> frozenset[int]:
    if ran is None:
        return frozenset.intersection(*(_through(x, results, None) for x in blocks))
    taken: list[tuple[Block, Way]]
    if isinstance(ran, dict):
        taken = [(x, path) for x in blocks for (path,) in ran.get(x, ())]
    else:
        taken = [(x, ran) for x in blocks if x in ran]
    return frozenset[int]().union(*(_through(x, results, way) for x, way in taken))


def _through_loop(body: Block, state: frozenset[int], ran: Filed) -> frozenset[int]:
    carried, found = frozenset(range(1, len(body.graph.outputs))), frozenset[int]()
    if ran is None:  # after any number of iterations
        while not state <= (before := _through(body, state, ran)):
            state &= before
        return state
    if not isinstance(ran, dict):
        while body in ran and not (before := _through(body, state | found & carried, ran)) <= found:
            found |= before
        return found if body in ran else state
    iteration = functools.cache(functools.partial(_through, body))
    for paths in ran.get(body, [()]):
        before = state
        for path in reversed(paths):
            before = iteration(before & carried, path) | (before - carried)
        found |= before
    return found


def _operands(node: Node, results: set[int], ran: Filed) -> Iterable[int]:
    op, attrs = node.call.op, node.call.attrs
    if op is choose:
        return _through_branch(attrs["blocks"], results, ran)
    if op is repeat:
        return _through_loop(attrs["body"], frozenset(n + 1 for n in results), ran)
    return range(len(node.inputs))
