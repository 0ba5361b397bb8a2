"""Readies a graph for a back end that can replay a whole function, as CUDA graphs do.

A replay repeats the device's work and nothing else. So the numbers that change from run to run,
such as random keys and learning rates, are worked out on the host first, and handed in.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from paddle.devices import Device
from paddle.devices.symbolic import later

from ..compiler.function import Function
from ..graph.nodes import Graph


def _with_numbers(
    replay: Any, host: Callable[..., tuple], given: int, types: list[Any]
) -> Callable[..., tuple]:
    def run(*inputs: Any) -> tuple:
        numbers = zip(types, host(*inputs[:given]), strict=True)
        return replay(inputs[given:], [kind(value) for kind, value in numbers])

    return run


def replayed(
    graph: Graph, device: Device, updates: Mapping[int, int], passing: Iterable[int]
) -> Callable[..., tuple] | None:
    """None if the graph cannot be replayed. The inputs at `passing` are new at each call."""
    backend = device.backend()
    given = list(itertools.takewhile(lambda var: var.spec.weak, graph.inputs))
    count, arrays = len(given), graph.inputs[len(given) :]
    on_host = [node for node in graph.nodes if node.outputs[0].spec.weak]
    on_device = [node for node in graph.nodes if not node.outputs[0].spec.weak]
    if (
        not (backend and backend.replay and on_device)
        or any(var.spec.weak for var in (*arrays, *graph.outputs))
        or any(node.call.op.takes_device for node in on_host)
        # A user's kernel may do anything in Python, which a replay would skip.
        or any(node.call.is_stateful or not node.call.op.is_built_in for node in on_device)
    ):
        return None
    numbers = [*given, *(var for node in on_host for var in node.outputs)]
    host = Function(Graph(given, on_host, numbers), device, False).dense.run
    rest = Graph([*arrays, *numbers], on_device, graph.outputs)
    targets = {output: n - count for output, n in updates.items()}
    # An update of a copy would be lost.
    copied = {n - count for n in passing if n >= count}.difference(targets.values())
    replay = later(backend.replay, Function(rest, device, True, targets).dense.run, copied)
    types = [var.spec.dtype.numpy.type for var in numbers]
    return later(_with_numbers, replay, host, count, types)
