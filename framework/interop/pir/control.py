"""Branches, loops and assertions."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.dtypes import bool_, int64
from paddle.engine import Block, Call, scan
from paddle.ops import Spec
from paddle.ops.core.sizes import Size, is_known

from .builder import Builder, Wire, translates
from .encoding import Json, attribute

_FLAG, _COUNT = Spec((), bool_), Spec((), int64)


def _may_be_empty(spec: Spec) -> bool:
    return not is_known(*spec.shape) or 0 in spec.shape


def _packed_specs(specs: Sequence[Spec]) -> list[Spec]:
    """Return the specs of what `_packed` makes of tensors."""
    packed = [_COUNT]
    for spec in specs:
        pair = spec.like([Size.unknown("size")]), Spec([spec.ndim], int64)
        packed += pair if _may_be_empty(spec) else [spec.like()]
    return packed


def _packed(g: Builder, count: Wire, xs: Sequence[Wire], specs: Sequence[Spec]) -> list[Wire]:
    """Return copies of a count and of tensors, to enter or leave a block.

    Paddle leaves a block's earlier result in the place of an empty one. So a tensor that may be
    empty goes as its elements with one more, and its shape.
    """
    kinds = iter(_packed_specs(specs))
    packed = [g("assign", next(kinds), count)]
    for x, spec in zip(xs, specs, strict=True):
        x, kind = g.cast(x, spec.dtype), next(kinds)
        if _may_be_empty(spec):
            parts = g("reshape", kind, x, [-1]), g("full", kind.like([1]), [1], 0.0, x.dtype)
            packed += g("concat", kind, parts), g("shape64", next(kinds), x)
        else:
            packed.append(g("assign", kind, x))
    return packed


def _unpacked(g: Builder, packed: Sequence[Wire], specs: Sequence[Spec]) -> list[Wire]:
    rest, tensors = iter(packed[1:]), []
    for spec in specs:
        x = next(rest)
        if _may_be_empty(spec):
            x = g("reshape", spec.like(), g("slice", x.spec, x, [0], [0], [-1], [1]), next(rest))
        tensors.append(x)
    return tensors


def _with_blocks(
    g: Builder, name: str, operands: Sequence[Wire], specs: Sequence[Spec], regions: list[Json]
) -> list[Wire]:
    """Add a branch or a loop whose results are packed.

    The predictor drops one whose results are unused, so an assertion inside needs one outside.
    """
    results = g.add(name, operands, _packed_specs(specs))
    g.ops[-1]["regions"] = regions
    if any(op["#"] == "1.assert" for region in regions for op in region["blocks"][0]["ops"]):
        _require_none(g, g("less_than", _FLAG, results[0], 0))
    return _unpacked(g, results, specs)


@translates("choose", keeps=dtypes.ALL)
def _choose(g: Builder, call: Call, index: Wire, *operands: Wire, blocks: Any, **attrs: Any) -> Any:
    g.note_inexact()
    index, sizes = g.cast(index, int64), list(map(g.size, attrs["sizes"]))

    def run(h: Builder, n: int) -> list[Wire]:
        return h.run_block(blocks[n], [h.size(0), *operands], sizes)

    def branch(outer: Builder, build: Callable[[Builder, int], list[Wire]], n: int) -> Json:
        h = Builder(outer)
        return h.close(_packed(h, h.size(0), build(h, n), call.outputs))

    def from_block(h: Builder, n: int) -> list[Wire]:
        if n == len(blocks) - 1:
            return run(h, n)
        is_chosen = h("equal", index.like(dtype=bool_), index, n)
        regions = [branch(h, run, n), branch(h, from_block, n + 1)]
        return _with_blocks(h, "1.if", [is_chosen], call.outputs, regions)

    return from_block(g, 0)


def _flag(g: Builder, x: Wire) -> Wire:
    return g("assign", _FLAG, g.reshape(g.cast(x, bool_), ()))


def _loop(
    g: Builder,
    starts: Wire,
    state: Sequence[Wire],
    specs: Sequence[Spec],
    iterate: Callable[..., Sequence[Wire]],
) -> list[Wire]:
    """Add a loop. `iterate(builder, iteration, *state)` gives whether to go on, and the state."""
    g.note_inexact()
    given, body = [_flag(g, starts), *_packed(g, g.size(0), state, specs)], Builder(g)
    arguments = list(map(body.argument, _packed_specs(specs)))
    again, *following = iterate(body, arguments[0], *_unpacked(body, arguments, specs))
    region = body.close([_flag(body, again), *_packed(body, arguments[0] + 1, following, specs)])
    return _with_blocks(g, "1.while", given, specs, [region])


@translates("repeat", keeps=dtypes.ALL)
def _repeat(
    g: Builder, call: Call, starts: Wire, *operands: Wire, body: Block, **attrs: Any
) -> Any:
    state, constants = scan.parts(operands, len(call.outputs))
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
