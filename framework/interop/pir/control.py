"""Branches, loops and assertions."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.dtypes import bool_, int64
from paddle.engine import Block, Call, scan
from paddle.ops import Spec
from paddle.ops.core.sizes import is_known

from .builder import Builder, Wire, translates
from .encoding import Json, attribute

_FLAG, _COUNT = Spec((), bool_), Spec((), int64)


def _allocated(g: Builder, x: Wire) -> Wire:
    """An empty tensor leaves or enters a block with no memory, which `concat` does not survive."""
    if is_known(*x.shape) and 0 not in x.shape:
        return x
    return g("expand", x.spec, x, [-1] * len(x.shape))


def _with_blocks(
    g: Builder, name: str, operands: Sequence[Wire], specs: Sequence[Spec], regions: list[Json]
) -> list[Wire]:
    """Add a branch or a loop whose first result is a count, and return the others.

    The predictor drops one whose results are unused, so an assertion inside needs one outside.
    """
    count, *results = g.add(name, operands, specs)
    g.ops[-1]["regions"] = regions
    if any(op["#"] == "1.assert" for region in regions for op in region["blocks"][0]["ops"]):
        _require_none(g, g("less_than", _FLAG, count, 0))
    return [_allocated(g, x) for x in results]


@translates("choose", keeps=dtypes.ALL)
def _choose(g: Builder, call: Call, index: Wire, *operands: Wire, blocks: Any, **attrs: Any) -> Any:
    g.note_inexact()
    index, sizes = g.cast(index, int64), list(map(g.size, attrs["sizes"]))

    def from_block(h: Builder, n: int) -> list[Wire]:
        if n == len(blocks) - 1:
            return h.run_block(blocks[n], [h.size(0), *operands], sizes)
        is_chosen, first = h("equal", index.like(dtype=bool_), index, n), Builder(h)
        results = first.run_block(blocks[n], [first.size(0), *operands], sizes)
        chosen, second = first.close([first.size(0), *results]), Builder(h)
        other = second.close([second.size(0), *from_block(second, n + 1)])
        return _with_blocks(h, "1.if", [is_chosen], [_COUNT, *call.outputs], [chosen, other])

    return from_block(g, 0)


def _loop(
    g: Builder,
    starts: Wire,
    state: Sequence[Wire],
    specs: Sequence[Spec],
    iterate: Callable[..., Sequence[Wire]],
) -> list[Wire]:
    """Add a loop. `iterate(builder, iteration, *state)` gives whether to go on, and the state."""
    g.note_inexact()
    specs = [_COUNT, *(spec.like() for spec in specs)]
    given = [g("assign", spec, x) for x, spec in zip([g.size(0), *state], specs, strict=True)]
    starts, body = g("assign", _FLAG, g.reshape(g.cast(starts, bool_), ())), Builder(g)
    iteration, *carried = (_allocated(body, body.argument(spec)) for spec in specs)
    again, *following = iterate(body, iteration, *carried)
    region = body.close([body.reshape(body.cast(again, bool_), ()), iteration + 1, *following])
    return _with_blocks(g, "1.while", [starts, *given], specs, [region])


@translates("repeat", keeps=dtypes.ALL)
def _repeat(
    g: Builder, call: Call, starts: Wire, *operands: Wire, body: Block, **attrs: Any
) -> Any:
    state, constants = scan.parts(operands, len(call.outputs))
    state = [g.cast(x, spec.dtype) for x, spec in zip(state, call.outputs, strict=True)]
    sizes = list(map(g.size, attrs["sizes"]))
    return _loop(
        g, starts, state, call.outputs, lambda h, *xs: h.run_block(body, [*xs, *constants], sizes)
    )


@translates("scan", keeps=dtypes.ALL)
def _scan(g: Builder, call: Call, *operands: Wire, summed: int, reverse: bool, **loop: Any) -> Any:
    """The loop carries the stacks of results too, and writes a row of each at every step."""
    specs: Any = call.specs
    step, carried = scan._step_call(specs, **loop), loop["carried"]
    states, sequences, constants = scan.parts(operands, carried, loop["sliced"])
    length, stacked = specs[carried].shape[0], len(step.outputs) - summed
    zeros = [g.record(lambda x=x: ops.full(0, x.shape, x.dtype)) for x in call.outputs[carried:]]

    def iterate(h: Builder, iteration: Wire, *state: Wire) -> list[Wire]:
        before, stacks, totals = scan.parts(state, carried, stacked)
        at = h.record(lambda n: length - 1 - n, iteration) if reverse else iteration
        slices = [h.record(ops.gather, x, at) for x in sequences]
        results = h.apply(step, [*before, *slices, *constants], range(len(step.outputs)))
        rows, terms = scan.parts(results, stacked)
        stacks = [h.record(ops.scatter, *pair, at) for pair in zip(stacks, rows, strict=True)]
        totals = [h.record(ops.add, *pair) for pair in zip(totals, terms, strict=True)]
        return [h.record(lambda n: n + 1 < length, iteration), *rows[:carried], *stacks, *totals]

    states = [g.cast(x, spec.dtype) for x, spec in zip(states, call.outputs, strict=False)]
    return _loop(g, g.size(length), [*states, *zeros], call.outputs, iterate)


def _require_none(g: Builder, bad: Wire) -> None:
    """Paddle's assertion has no message."""
    g.note_inexact()
    holds = g.record(lambda flags: ~ops.any(flags), g.cast(bad, bool_))
    data = g.add("0.combine", [], [[]])[0]
    g.add("1.assert", [holds, data], [], {"summarize": attribute("i64", -1)})


@translates("raise_if host_effect", keeps=dtypes.ALL)
def _raise_if(g: Builder, call: Call, *operands: Wire, **attrs: Any) -> Wire:
    """The one effect that a saved model may have is a `raise`."""
    _require_none(g, operands[0] if call.op is ops.raise_if else g.cast(True, bool_))
    return g("full", Spec([0], bool_), [0], 0.0, bool_)


@translates("unless refusal", keeps=dtypes.ALL)
def _unless(g: Builder, call: Call, x: Wire, *bad: Wire, message: str) -> Wire:
    _require_none(g, bad[0] if bad else x)
    return x


@translates("validated", keeps=dtypes.ALL)
def _validated(g: Builder, call: Call, x: Wire, valid: Wire, _: Wire, **__: str) -> Wire:
    _require_none(g, g.record(ops.logical_not, valid))
    return x


@translates("checked")
def _checked(g: Builder, call: Call, x: Wire, *, size: Any, what: str, ignored: Any) -> Wire:
    def is_bad(index: Any) -> Any:
        is_outside = (index < 0) | (index >= size)
        return is_outside if ignored is None else is_outside & (index != ignored)

    _require_none(g, g.record(is_bad, g.cast(x, int64)))
    return x
