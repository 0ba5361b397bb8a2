"""Seeing which dtypes a Program's ops run in."""

from paddle.amp.debugging import OperatorStats
from paddle.engine import mode
from paddle.engine.graph.program import Program


def collect_operator_stats(program: Program | None = None, print_subblocks: bool = False) -> None:
    """Print how many of each op a Program has, by dtype. It has no blocks but itself."""
    stats = OperatorStats()
    for node in (program or mode.programs().main).nodes:
        stats.note(node.call.op.name, [*node.call.specs, *node.call.outputs])
    stats.show()
