"""Branches and loops on the values of tensors. Eager mode runs them; a recorder makes blocks.

A block's functions may use outer tensors, write to them in place and change tensor arrays. Such
*cells* become results of the block's op too.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.ops import Op, Spec
from paddle.ops.core.sizes import Size, Symbol, symbols
from paddle.ops.core.spec import SCALARS

from ... import mode
from ...graph.blocks import Block, BlockRecorder
from ...graph.nodes import Graph, Var
from ...graph.recorder import Recorder
from ...graph.value import Value
from ...runtime.branching import choose, repeat
from ...tensor.modes import current_mode
from ...tensor.operand import Operand, Trainable
from ...tensor.pytree import leaves
from ...tensor.settings import GRAD_ENABLED, setting
from . import aliases
from .joining import EMPTY, Form, common_form, conformed, join, realized
from .tensor_array import TensorArray

MOST_TRACES = 32  # of a loop's body, each of which may find that more of the state changes

Cell = Var | TensorArray


class _Trace:
    """One function, recorded as a block."""

    def __init__(self, outer: Recorder) -> None:
        self.recorder = BlockRecorder(outer)
        self._arrays: dict[TensorArray, Any] = {}

    def run(self, function: Callable[[], Any]) -> Any:
        try:
            recorder = self.recorder
            with (
                mode.using(recorder),
                recorder.outer.branching(),
            ):
                return function()
        finally:
            for array, before in self.recorder.arrays.items():
                self._arrays[array], array.stacked = array.stacked, before

    def cells(self) -> list[Cell]:
        return [*self.recorder.written(), *self._arrays]

    def content(self, cell: Cell, otherwise: Any) -> Any:
        if isinstance(cell, TensorArray):
            return TensorArray(self._arrays[cell]) if cell in self._arrays else otherwise
        own = self.recorder.captured.get(cell)
        return (
            Value(self.recorder.latest[own], self.recorder)
            if own in self.recorder.latest
            else otherwise
        )

    def plainly(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with mode.only(self.recorder):
            return function(*arguments)

    def memory(self, item: Any) -> set[Var]:
        return self.plainly(aliases.memory, self.recorder, item)

    def roots(self, item: Any) -> set[Var]:
        if type(item) in SCALARS or (isinstance(item, Operand) and item._spec.weak):
            return {aliases.NUMBER}
        return self.plainly(aliases.roots_of, self.recorder, item)

    def outputs(self, items: Sequence[Any], forms: Sequence[Form]) -> list[Var]:
        if _changes_kind(pair for pair in zip(items, forms, strict=True) if pair[1].weak):
            self.plainly(self.recorder.outermost.diverge)
        tensors = [self.plainly(conformed, *pair) for pair in zip(items, forms, strict=True)]
        return [self.recorder.current(self.recorder.identify(x)) for x in tensors]


def _changes_kind(pairs: Iterable[tuple[Any, Form]]) -> bool:
    """Return whether a number would change its kind, which it does not in eager mode."""
    return any(
        isinstance(x, Operand) and x._spec.weak and form.dtype.kind != "b"
        for x, form in pairs
        if not (form.weak and getattr(x, "dtype", None) is form.dtype)
    )


def _content(cell: Cell, outer: Recorder) -> Any:
    if isinstance(cell, TensorArray):
        return cell.copy()
    return Value(cell, outer)


def _store(cells: Sequence[Cell], contents: Sequence[Any], outer: Recorder) -> None:
    for cell, content in zip(cells, contents, strict=True):
        if isinstance(cell, TensorArray):
            cell.hold(content.stacked)
        else:
            outer.write(Value(cell, outer), content)


def _note_aliases(values: Sequence[Any], memories: Sequence[set[Var]]) -> None:
    """Note that each result may be what a branch gave for it, and so may be another result."""
    for x, memory in zip(values, memories, strict=False):
        others = [y._var for y, own in zip(values, memories, strict=False) if own & memory]
        aliases.note(x, [*memory, *others])


def _sizes(graphs: Sequence[Graph], inner: set[Symbol]) -> list[Symbol]:
    """Return the unknown sizes that blocks take from outside."""
    used: set[Symbol] = set()
    for inputs, nodes, outputs in graphs:
        used |= symbols((*(x.spec.shape for x in inputs), *(x.constant for x in outputs)))
        used = used.union(*(node.symbols() for node in nodes))
    return list(used - inner)


def _applied(op: Op, branches: Sequence[Sequence[Any]], *operands: Any, **attrs: Any) -> Any:
    """Apply an op. Gradients pass where its blocks hand a tensor on, under `no_grad` too."""
    with setting(GRAD_ENABLED, True):
        values = op(*operands, **attrs)
    for x, *given in zip(values, *branches, strict=True):
        if all(y.stop_gradient for y in given):
            x.stop_gradient = True
        elif any(y.stop_gradient for y in given) and x._recorder.aliases:
            x._recorder.aliases.has_mixed_flags = True
    return values


def outcome(x: Any) -> int:
    """Return the value of a condition or an index, where code runs at once or follows one path."""
    path = current_mode().path
    return path.decide(x) if path and isinstance(x, Operand) else int(x)


def select(index: Any, branches: Sequence[Callable[[], Any]]) -> Any:
    """Return the result of the branch that a 0-D tensor numbers.

    Any other number stands for the last.
    """
    outer = current_mode()
    if not isinstance(outer, Recorder) or outer.path:
        number = outcome(index)
        return branches[number if 0 <= number < len(branches) else -1]()
    index = outer.snapshot(outer.current(outer.identify(index)))
    traces = [_Trace(outer) for _ in branches]
    results = [trace.run(branch) for trace, branch in zip(traces, branches, strict=True)]
    cells = list(dict.fromkeys(cell for trace in traces for cell in trace.cells()))
    before = [_content(cell, outer) for cell in cells]
    after = [list(map(trace.content, cells, before)) for trace in traces]
    slots: list[Sequence[Any]] = []
    build_result = join(results, slots)
    count, build_contents = len(slots), join(after, slots)
    memories = [set().union(*map(_Trace.memory, traces, slot)) for slot in slots]
    if any(isinstance(x, Trainable) for x in leaves(slots[:count])):
        outer.outermost.need_path("chooses a parameter by a tensor")
    roots = [list(map(_Trace.roots, traces, slot)) for slot in slots]
    items = [[trace.plainly(realized, slot[n]) for slot in slots] for n, trace in enumerate(traces)]
    inner = set().union(*(trace.recorder.own_symbols() for trace in traces))
    forms = [common_form(slot, inner) for slot in zip(*items, strict=True)]
    # An op needs a result, also where it runs only for what its blocks print.
    spare = [] if forms else [Form((), index.dtype, False)]
    outputs = [
        trace.outputs(own or [EMPTY], forms + spare)
        for trace, own in zip(traces, items, strict=True)
    ]
    captured = list(dict.fromkeys(var for trace in traces for var in trace.recorder.captured))
    graphs = [
        trace.recorder.graph([], captured, own) for trace, own in zip(traces, outputs, strict=True)
    ]
    sizes = _sizes(graphs, inner)
    blocks = tuple(Block(graph, sizes) for graph in graphs)
    with mode.uncast():
        values = _applied(
            choose,
            outputs,
            index,
            *(Value(var, outer) for var in captured),
            blocks=blocks,
            sizes=tuple(map(Size.of, sizes)),
            results=tuple(map(tuple, forms + spare)),
        )
        result = build_result(iter(values))
        _store(cells, build_contents(iter(values[count:])), outer)
    arrays = list(leaves([cell.stacked for cell in cells if isinstance(cell, TensorArray)]))
    is_given = [n < count or any(x is y for y in arrays) for n, x in enumerate(values)]
    for x, own in itertools.compress(zip(values, roots, strict=False), is_given):
        for block, given_roots in zip(blocks, own, strict=True):
            aliases.note_passing(x, block, True, given_roots)
    _note_aliases(
        values, [x if given else set() for x, given in zip(memories, is_given, strict=False)]
    )
    return result


def _input_spec(form: Form) -> Spec:
    shape = (Size.unknown("size") if size is None else size for size in form.shape)
    return Spec(shape, form.dtype, weak=form.weak)


def _loop_memories(
    trace: _Trace,
    slots: Sequence[Any],
    inputs: Sequence[Value],
    contents: Any,
    cells: Sequence[Cell],
) -> list[set[Var]]:
    """Return what each result of a loop may be. No iteration may hand on what it writes to."""
    if not aliases.is_watched():
        return []
    recorder, outer = trace.recorder, trace.recorder.outer
    written = {id(x): cell for x, cell in zip(contents, cells, strict=True) if type(cell) is Var}
    memories = [
        set() if id(x) in written else aliases.memory(outer, first) | trace.memory([x, last])
        for x, (first, _, last) in zip(inputs, slots, strict=True)
    ]
    targets = {*written.values(), *(x._var for x in inputs if x._var in recorder.latest)}
    if any(memory & targets for memory in memories):
        raise aliases.refusal()
    carried = {x._var: memory for x, memory in zip(inputs, memories, strict=True)}
    for _ in inputs:  # a value may pass through every variable, one by one
        for memory in memories:
            memory.update(*(carried[var] for var in memory & carried.keys()))
    return memories


def loop(goes_on: Any, body: Callable[[Any], tuple[Any, Any]], state: Any) -> Any:
    """Return the state once `goes_on, state = body(state)` has made `goes_on` false."""
    outer = current_mode()
    if not isinstance(outer, Recorder) or outer.path:
        while outcome(goes_on):
            goes_on, state = body(state)
        return state
    goes_on = outer.snapshot(outer.current(outer.identify(goes_on)))
    # Tracing shows what changes from one iteration to the next. That becomes an input of the next
    # trace, until a trace shows nothing new.
    cells: list[Cell] = []
    forms: list[Form] = []
    build: Any = lambda _: (state, [])  # noqa: E731
    for _ in range(MOST_TRACES):
        trace = _Trace(outer)
        recorder = trace.recorder
        inputs = [recorder.new_input(_input_spec(f), not f.dtype.is_inexact) for f in forms]
        entering, contents = trace.plainly(build, iter(inputs))
        for cell, content in zip(cells, contents, strict=True):
            recorder.carry(cell, content.stacked if isinstance(cell, TensorArray) else content)
        own, _ = trace.plainly(build, iter(inputs))  # which the body may change
        again, leaving = trace.run(functools.partial(body, own))
        cells = list(dict.fromkeys([*cells, *trace.cells()]))
        first = [_content(cell, outer) for cell in cells]
        contents = [*contents, *first[len(contents) :]]
        slots: list[Sequence[Any]] = []
        last = list(map(trace.content, cells, contents))
        build = join([(state, first), (entering, contents), (leaving, last)], slots)
        with mode.uncast():
            starts = [realized(slot[0]) for slot in slots]
        items = [[trace.plainly(realized, x) for x in slot[1:]] for slot in slots]
        inner = recorder.own_symbols() | {
            symbol
            for x, form in zip(inputs, forms, strict=True)
            for size, said in zip(x.dims, form.shape, strict=True)
            for symbol in symbols(size if said is None else ())
        }
        found = [common_form([x, *rest], inner) for x, rest in zip(starts, items, strict=True)]
        if found == forms and all(x is own[0] for x, own in zip(inputs, items, strict=True)):
            break
        forms = found
    else:
        raise invalid_argument("the state of a loop takes another form at every iteration")
    if _changes_kind(zip(starts, forms, strict=True)):
        outer.outermost.need_path("has a loop in which a number changes its kind")
    memories = _loop_memories(trace, slots, inputs, contents, cells)
    roots = [(aliases.roots_of(outer, first), trace.roots(last)) for first, _, last in slots]
    again = trace.plainly(realized, again)
    outputs = [recorder.current(recorder.identify(again))]
    outputs += trace.outputs([own[1] for own in items], forms)
    carried = {x._var for x in inputs}
    captured = [var for var, own in recorder.captured.items() if own not in carried]
    graph = recorder.graph([x._var for x in inputs], captured, outputs)
    sizes = _sizes([graph], inner)
    if not forms:
        raise invalid_argument("the body of a loop changes nothing, so it would never end")
    with mode.uncast():
        starts, block = list(map(conformed, starts, forms)), Block(graph, sizes)
        values = _applied(
            repeat,
            [starts, outputs[1:]],
            goes_on,
            *starts,
            *(Value(var, outer) for var in captured),
            body=block,
            sizes=tuple(map(Size.of, sizes)),
            results=tuple(map(tuple, forms)),
        )
        result, contents = build(iter(values))
        _store(cells, contents, outer)
    for x, entering, (first_roots, last_roots) in zip(values, inputs, roots, strict=True):
        aliases.note_passing(x, block, False, first_roots)
        aliases.note_passing(x, block, True, last_roots)
        aliases.note_passing(entering, block, None, first_roots | last_roots)
    _note_aliases(values, memories)
    return result
