"""The ops that run blocks: `choose` runs one of several, and `repeat` runs one while it says so.

Their gradients run the blocks again, so that nothing but operands is kept for backward.
"""

import collections
import itertools
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from paddle.devices import Array, Device, dtypes
from paddle.devices.errors import precondition_not_met
from paddle.ops import Spec
from paddle.ops.core.sizes import Size, bind_sizes
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import primitive

from ..graph.blocks import Block, wants_gradient
from ..graph.nodes import prune
from .stages import Stages

#: For each branch and loop of one run of a graph: its block, and the path of each run of that.
Path = tuple[tuple[Block, tuple["Path", ...]], ...]


class Ran(set[Block]):
    """The blocks that have run, at any depth."""

    def __init__(self) -> None:
        #: That of the graph that is running, so far.
        self.path: list[Any] = []
        #: Iterations that go the same way share one path.
        self.distinct: dict[Path, Path] = {}


class _Log(threading.local):
    #: Gets each block that this thread runs.
    blocks: Ran | None = None


_LOG = _Log()


@contextmanager
def blocks_run() -> Iterator[Ran]:
    before, _LOG.blocks = _LOG.blocks, Ran()
    try:
        yield _LOG.blocks
    finally:
        _LOG.blocks = before


def blocks_so_far() -> set[Block]:
    """Inside `blocks_run`: those that have run."""
    return _LOG.blocks or set()


def _run(
    block: Block, device: Device, arrays: Sequence[Any], numbers: Sequence[int], paths: list[Path]
) -> tuple:
    """While runs are logged, the path of this one goes to the list."""
    if device not in block.derived:
        graph = block.graph._replace(nodes=prune(block.graph.nodes, block.graph.outputs)[0])
        block.derived[device] = Stages(graph, device, {}, 0)
    sizes = dict(zip(block.sizes, numbers, strict=True))
    for var, array in zip(block.graph.inputs, arrays, strict=True):
        bind_sizes(var.spec.shape, getattr(array, "shape", ()), sizes)
    if (ran := _LOG.blocks) is None:
        return block.derived[device].run(list(arrays), sizes)
    ran.add(block)
    outer, ran.path = ran.path, []
    results = block.derived[device].run(list(arrays), sizes)
    path, ran.path = tuple(ran.path), outer
    paths.append(ran.distinct.setdefault(path, path))
    return results


def _log(block: Block, paths: list[Path]) -> None:
    if _LOG.blocks is not None:
        _LOG.blocks.path.append((block, tuple(paths)))


def _dense(arrays: Sequence[Any]) -> list[Any]:
    return [x.copy() if hasattr(x, "flags") and not x.flags.c_contiguous else x for x in arrays]


def _number(device: Device, x: Any) -> Any:
    return device.to_host(x).item() if hasattr(x, "shape") else x


def _rule(*_: Spec, results: Any, **__: Any) -> tuple[Spec, ...]:
    return tuple(
        Spec((Size.unknown("size") if n is None else n for n in shape), dtype, weak=weak)
        for shape, dtype, weak in results
    )


def _described(operands: Sequence[Any]) -> tuple[Any, ...]:
    return tuple((x.dims, x.dtype, False) for x in operands)


def _inexact(tensors: Sequence[Any]) -> tuple[int, ...]:
    return tuple(n for n, x in enumerate(tensors) if x.dtype.is_inexact and not x._spec.weak)


def _wanted(blocks: Sequence[Block], count: int) -> tuple[int, ...]:
    """The operands that have a gradient, counted from the first: a block has the turn there."""
    return tuple(
        n for n in range(1, count) if any(wants_gradient(block.graph.inputs[n]) for block in blocks)
    )


def _spread(grads: Sequence[Any], wanted: Sequence[int], count: int) -> list[Any]:
    found = dict(zip(wanted, grads, strict=True))
    return [found.get(n) for n in range(count)]


def _choose_gradient(g: Any, out: Any, *operands: Any, blocks: Any, sizes: Any, **_: Any) -> Any:
    given, wanted = _inexact(out), _wanted(blocks, len(operands))
    grads = wanted and choose(
        *operands,
        *(g[n] for n in given),
        blocks=tuple(block.gradient(given, wanted) for block in blocks),
        sizes=sizes,
        results=_described([operands[n] for n in wanted]),
    )
    return _spread(grads, wanted, len(operands))


_FACTS: dict[str, Any] = {"dtypes": dtypes.ALL, "widens": False, "takes_device": True}


@primitive(
    **_FACTS,
    rule=_rule,
    gradient=_choose_gradient,
    stateful=lambda blocks, **_: any(block.has_effects for block in blocks),
)
def choose(
    device: Device, *arrays: Array, blocks: tuple[Block, ...], sizes: Any, results: Any
) -> tuple[Array, ...]:
    """The first operand is the number of the block to run. Any other number stands for the last."""
    index = int(_number(device, arrays[0]))
    block = blocks[index if 0 <= index < len(blocks) else -1]
    paths: list[Path] = []
    made = _run(block, device, [0, *_dense(arrays[1:])], sizes, paths)
    _log(block, paths)
    return made


def _turns(
    device: Device, arrays: Sequence[Any], body: Block, sizes: Any, paths: list[Path]
) -> Iterator[Sequence[Any]]:
    """The state before each turn, and after the last."""
    count, (goes_on, *rest) = len(body.graph.outputs) - 1, arrays
    state, constants = _dense(rest[:count]), _dense(rest[count:])
    for turn in itertools.count():
        yield state
        if not _number(device, goes_on):
            return
        goes_on, *state = _run(body, device, [turn, *state, *constants], sizes, paths)


def _repeat_gradient(g: Any, out: Any, *operands: Any, body: Block, sizes: Any, **_: Any) -> Any:
    carried = tuple(n + 1 for n in _inexact(out))
    wanted = (*carried, *(n for n in _wanted([body], len(operands)) if n > len(out)))
    grads = repeat_gradient(
        *operands,
        *(g[n - 1] for n in carried),
        body=body,
        back=body.gradient(carried, wanted),
        sizes=sizes,
        results=_described([operands[n] for n in wanted]),
    )
    return _spread(grads, wanted, len(operands))


@primitive(
    **_FACTS, rule=_rule, gradient=_repeat_gradient, stateful=lambda body, **_: body.has_effects
)
def repeat(device: Device, *arrays: Array, body: Block, sizes: Any, results: Any) -> tuple:
    """The operands are whether to start, the state and constants. The body gives the first two."""
    paths: list[Path] = []
    (last,) = collections.deque(_turns(device, arrays, body, sizes, paths), maxlen=1)
    _log(body, paths)
    return tuple(last)


def _no_second_gradient(*_: Any, **__: Any) -> Any:
    raise precondition_not_met("a while loop in a Program can be differentiated only once")


@primitive(**_FACTS, rule=_rule, gradient=_no_second_gradient)
def repeat_gradient(
    device: Device, *arrays: Array, body: Block, back: Block, sizes: Any, results: Any
) -> tuple:
    """The operands are those of `repeat`, and then the gradients of its inexact results."""
    operands, grads = arrays[: len(body.graph.inputs)], _dense(arrays[len(body.graph.inputs) :])
    constants, count = _dense(operands[len(body.graph.outputs) :]), len(grads)
    totals = [device.xp.zeros(shape, dtype.widened.numpy) for shape, dtype, _ in results[count:]]
    states = list(_turns(device, operands, body.without_effects(), sizes, []))[:-1]
    while states:
        found = _run(back, device, [len(states) - 1, *states.pop(), *constants, *grads], sizes, [])
        grads = list(found[:count])
        for total, part in zip(totals, found[count:], strict=True):
            total += part.astype(total.dtype, copy=False)
    return (*grads, *totals)


def _item_rule(x: Spec) -> Spec:
    return SCALARS[{"b": bool, "f": float, "c": complex}.get(x.dtype.widened.kind, int)]


@primitive(**_FACTS, rule=_item_rule, gradient=False)
def item(device: Device, x: Array) -> Any:
    """A 0-D tensor as a Python number."""
    return _number(device, x)


item.is_built_in = choose.is_built_in = repeat.is_built_in = repeat_gradient.is_built_in = True
