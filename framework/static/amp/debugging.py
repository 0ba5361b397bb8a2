"""Seeing which dtypes a Program's ops run in."""

from paddle.amp.debugging import OperatorStats
from paddle.engine import Program, mode


def collect_operator_stats(program: Program | None = None, print_subblocks: bool = False) -> None:
    """Print how many of each op a Program has, by dtype, with its branches and loop bodies.

    With `print_subblocks`, each block's own table comes first.
    """
    blocks = (program or mode.programs().main).blocks
    total = OperatorStats()
    for n, block in enumerate(blocks):
        stats = OperatorStats()
        for node in block.nodes:
            stats.note(node.call.op.name, [*node.call.specs, *node.call.outputs])
        total.update(stats)
        if print_subblocks and len(blocks) > 1:
            print(f"Block {n}")
            stats.show()
    if print_subblocks and len(blocks) > 1:
        print("All blocks")
    total.show()
