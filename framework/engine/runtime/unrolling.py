"""Runs the steps of a `scan`, if it can as a few native calls.

Each call is a table of launches for a fixed number of steps. A length is split into its digits in
base 4, so that a few tables serve all lengths: 27 steps are 16, 8 and 3.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from paddle import ops
from paddle.devices import Array, Device
from paddle.devices.backend import Backend, Launch, Region

from ..compiler.function import Function, Native, Plan
from ..compiler.simplify import simplify
from ..graph.nodes import Call, Graph, Node, Var
from ..graph.recorder import resolve

MOST_STEPS = 256  # of one table
_MOST_STRANDS = 16
#: Bytes of constants that each strand's thread can keep in its own cache. A product with a larger
#: weight chooses its order of summation by its rows, which would let the threads change a result.
MOST_SHARED = 1 << 19
_TILE = 4  # rows that a product works on at a time

#: Of each array, in bytes.
Strides = tuple[tuple[int, ...], ...]


class Scan(NamedTuple):
    """Its arrays are the step's operands, and then one for each result.

    The operands are `carried` first states, `sliced` sequences and constants. The results are
    stacked by position, except for the last `summed` ones, which are added to.
    """

    step: Call
    order: range
    carried: int
    sliced: int
    summed: int
    device: Device

    def moves(self, position: int) -> bool:
        """Whether an array has a part for each step."""
        result = position - len(self.step.specs)
        is_stacked = 0 <= result < len(self.step.outputs) - self.summed
        return is_stacked or self.carried <= position < self.carried + self.sliced

    def is_constant(self, position: int) -> bool:
        return position >= self.carried and not self.moves(position)

    def source(self, position: int, n: int) -> tuple[int, int]:
        """The array and the part of it that step n takes. A state is the last step's result."""
        if position < self.carried and n != self.order[0]:
            return len(self.step.specs) + position, n - self.order.step
        return position, n


def _body(call: Call, summed: int, device: Device) -> Function:
    """A function of the step's operands, then of arrays that its results are put in or added to."""
    key = "scan", summed, device
    if key not in call.derived:
        inputs = tuple(Var(spec) for spec in call.specs if spec)
        results, slots = ([Var(spec) for spec in call.outputs] for _ in range(2))
        nodes = [Node(call, inputs, tuple(results))]
        for n in range(len(results) - summed, len(results)):
            add = resolve(ops.add, (slots[n].spec,) * 2, {})
            nodes.append(Node(add, (slots[n], results[n]), (Var(slots[n].spec),)))
            results[n] = nodes[-1].outputs[0]
        graph = Graph([*inputs, *slots], nodes, results)
        graph = simplify(graph, device, [var.spec for var in graph.inputs])
        updates = {n: len(inputs) + n for n in range(len(slots))}
        call.derived[key] = Function(graph, device, True, updates, is_scratch=True)
    return call.derived[key]


def _strands(loop: Scan, backend: Backend) -> dict[int, Call]:
    """Rows that go through all the steps by themselves: the first of each strand, and its step.

    A strand of very few rows takes other kernels. So that results do not depend on the threads,
    one thread gets two strands too, and more than two are made only of many rows.
    """
    step, specs = loop.step, list[Any](loop.step.specs)
    shared = sum(x.size * x.dtype.itemsize for n, x in enumerate(specs) if loop.is_constant(n))
    if not (step.op.by_rows and backend.threads) or loop.summed or shared > MOST_SHARED:
        return {0: step}
    batch = step.outputs[0].shape[0]
    if any(x.shape[:1] != (batch,) for n, x in enumerate(specs) if not loop.is_constant(n)):
        return {0: step}  # one is broadcast
    count = max(min(backend.threads, batch // (2 * _TILE), _MOST_STRANDS), 2)
    edges = sorted({n * -(-batch // _TILE) // count * _TILE for n in range(count)} | {batch})

    def of_rows(rows: int) -> Call:
        cut = (
            x if loop.is_constant(n) else x.like((rows, *x.shape[1:])) for n, x in enumerate(specs)
        )
        return resolve(step.op, tuple(cut), step.attrs)

    return {first: of_rows(stop - first) for first, stop in itertools.pairwise(edges)} or {0: step}


def _unrolled(
    loop: Scan, backend: Backend, strands: dict[int, Native], strides: Strides
) -> Callable[[Sequence[Array]], None]:
    natives, firsts = list(strands.values()), list(strands)
    pitch = max(native.arena_size for native in natives)
    per_step = [x[0] if loop.moves(n) else 0 for n, x in enumerate(strides)]
    has_rows = [len(firsts) > 1 and not loop.is_constant(n) for n in range(len(strides))]
    per_row = [x[loop.moves(n)] if has_rows[n] else 0 for n, x in enumerate(strides)]

    def locate(key: Any) -> tuple[int, int]:
        buffer, strand, n = key
        native = natives[strand]
        if buffer not in native.inputs:
            return len(strides), strand * pitch + native.offsets.get(buffer, 0)
        position, n = loop.source(native.inputs[buffer], n)
        return position, n * per_step[position] + firsts[strand] * per_row[position]

    def at(launch: Launch, *when: int) -> Launch:
        given = launch.arguments
        placed = [Region((x.buffer, *when), *x[1:]) if type(x) is Region else x for x in given]
        return launch._replace(arguments=placed)

    runs = [
        [at(launch, strand, n) for n in loop.order for launch in native.launches]
        for strand, native in enumerate(natives)
    ]
    sequence = backend.sequence(backend.abreast(runs) if len(runs) > 1 else runs[0], locate)
    numbers = [(n, x.dtype.numpy) for n, x in enumerate(loop.step.specs) if x and x.weak]

    def run(arrays: Sequence[Array]) -> None:
        given = [*arrays, backend.borrow(len(natives) * pitch)]
        for position, dtype in numbers:
            given[position] = backend.number(given[position], dtype)
        sequence(tuple(given))
        backend.give_back(given[-1])

    return run


@functools.lru_cache(maxsize=256)
def _runner(loop: Scan, strides: Strides) -> Callable[[Sequence[Array]], None]:
    """A function of the loop's arrays, which have these strides."""
    in_step = tuple(x[loop.moves(n) :] for n, x in enumerate(strides))

    def plan(step: Call) -> Plan:
        return _body(step, loop.summed, loop.device).plan_for_strides(in_step)

    backend = loop.device.backend()
    if backend:
        strands: Any = {first: plan(step).native for first, step in _strands(loop, backend).items()}
        if all(strands.values()):
            return _unrolled(loop, backend, strands, strides)
    run_step = plan(loop.step).run

    def run(arrays: Sequence[Array]) -> None:
        for n in loop.order:
            sources = (loop.source(position, n) for position in range(len(arrays)))
            run_step(*(arrays[k][at, ...] if loop.moves(k) else arrays[k] for k, at in sources))

    return run


def _pieces(length: int) -> Iterator[int]:
    while length:
        unit = 1 << ((length.bit_length() - 1) & -2)
        yield (piece := min(length - length % unit, MOST_STEPS))
        length -= piece


def run_steps(loop: Scan, arrays: Sequence[Array]) -> None:
    strides = tuple([getattr(x, "strides", ()) for x in arrays])
    order, given, first_result = loop.order, list(arrays), len(loop.step.specs)
    moving = [n for n in range(len(arrays)) if loop.moves(n)]
    for count in _pieces(len(order)):
        steps, order = order[:count], order[count:]
        start = min(steps[0], steps[-1])
        for n in moving:
            given[n] = arrays[n][start : start + count]
        _runner(loop._replace(order=range(count)[:: order.step]), strides)(given)
        given[: loop.carried] = [x[steps[-1], ...] for x in arrays[first_result:][: loop.carried]]
