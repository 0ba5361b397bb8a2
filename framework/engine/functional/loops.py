"""Makes a recorded graph the step of a `scan`."""

import functools
from collections.abc import Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import CACHES, composite

from ..graph.blocks import Block
from ..graph.nodes import Graph, Var
from ..graph.recorder import replay
from ..runtime.scan import scan


@composite(dtypes=dtypes.ALL)
def run_block(*values: Any, body: Block) -> tuple[Any, ...]:
    """Runs a graph as one op."""
    return tuple(map(ops.copy, replay(body.graph, [0, *values], resizes=True)))


run_block.is_built_in = True


@functools.lru_cache(maxsize=64)
def _shared(_form: tuple[Any, ...]) -> list[Block]:
    return []


CACHES.append(_shared.cache_clear)


def _as_block(graph: Graph) -> Block:
    """Return one Block for all graphs that are alike, so that a loop is compiled only once."""
    values = [*graph.inputs, *(var for node in graph.nodes for var in node.outputs)]
    numbers = {var: n for n, var in enumerate(values)}

    def named(xs: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(x and (numbers[x] if x.constant is None else repr(x.constant)) for x in xs)

    flags = tuple((var.spec, var.stop_gradient) for var in values)
    calls = tuple((node.call, named(node.inputs)) for node in graph.nodes)
    found = _shared((flags, calls, named(graph.outputs)))
    found += [] if found else [Block(graph._replace(inputs=[Var(SCALARS[int]), *graph.inputs]), ())]
    return found[0]


def scanned(
    graph: Graph, operands: Sequence[Any], carried: int, sliced: int, reverse: bool = False
) -> tuple[Any, ...]:
    """Run `scan` with a graph for its step."""
    attrs = (("body", _as_block(graph)),)
    return scan(
        *operands, step=run_block, attrs=attrs, carried=carried, sliced=sliced, reverse=reverse
    )
