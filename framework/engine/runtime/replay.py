"""Readies a graph for a back end that can replay a whole function, as CUDA graphs do.

A replay repeats the device's work and nothing else. So the numbers that change from run to run,
such as random keys and learning rates, are worked out on the host first, and handed in.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from paddle.devices import Device
from paddle.devices.symbolic import later

from ..compiler.function import Function
from ..graph.nodes import Graph


def _with_numbers(replay: Any, host: Callable[[], tuple], types: list[Any]) -> Callable[..., tuple]:
    def run(*arrays: Any) -> tuple:
        return replay(arrays, [kind(value) for kind, value in zip(types, host(), strict=True)])

    return run


def replayed(
    graph: Graph, device: Device, updates: Mapping[int, int], passing: Iterable[int]
) -> Callable[..., tuple] | None:
    """None if the graph cannot be replayed. The inputs at `passing` are new at each call."""
    backend = device.backend()
    on_host = [node for node in graph.nodes if node.outputs[0].spec.weak]
    on_device = [node for node in graph.nodes if not node.outputs[0].spec.weak]
    if (
        not (backend and backend.replay and on_device)
        or any(var.spec.weak for var in (*graph.inputs, *graph.outputs))
        or any(node.call.op.takes_device for node in on_host)
        # A user's kernel may do anything in Python, which a replay would skip.
        or any(node.call.is_stateful or not node.call.op.is_built_in for node in on_device)
    ):
        return None
    numbers = [var for node in on_host for var in node.outputs]
    host = Function(Graph([], on_host, numbers), device, False).dense.run
    rest = Graph([*graph.inputs, *numbers], on_device, graph.outputs)
    copied = set(passing).difference(updates.values())  # an update of a copy would be lost
    replay = later(backend.replay, Function(rest, device, True, updates).dense.run, copied)
    return later(_with_numbers, replay, host, [var.spec.dtype.numpy.type for var in numbers])
