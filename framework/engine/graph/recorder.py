"""Records op calls as nodes. In-place ops become pure ones with the same effect."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple

import numpy as np

from paddle import ops
from paddle.devices import DType, Place, dtypes
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.layout import Layout
from paddle.devices.symbolic import FAMILY, NeedsValue, hint_of, is_symbolic
from paddle.ops import Op, Spec
from paddle.ops.core import signature
from paddle.ops.core.axes import along
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.promotion import RECORDED_FLOAT, default_float, default_of
from paddle.ops.core.signature import fingerprint
from paddle.ops.core.sizes import Size, bind_sizes, evaluate, is_assumed, is_known, symbols
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import CACHES
from paddle.ops.shape.creation import Data
from paddle.ops.shape.indexing import INDEX
from paddle.ops.shape.scattering import put_slices
from paddle.ops.shape.strided import reinterpreted_layout

from ..tensor.modes import CustomBackward, Mode
from ..tensor.operand import Operand, accept
from ..tensor.pytree import as_tuple, leaves
from ..tensor.settings import GRAD_ENABLED, setting
from .nodes import Call, Graph, Node, Origin, Var, interpret, prune
from .value import Value

#: Values that are computed again together, in the order in which they were made.
Segment = tuple[Var, ...]


class _View(NamedTuple):
    parent: Var
    root: Var
    call: Call
    #: What the root held when this view was last derived from it.
    seen: Var | None
    layout: Layout
    #: Its `stop_gradient` has been set, so it follows the root's values but not its history.
    is_detached: bool = False
    #: For `x[i]`, the value of `i`.
    position: Var | None = None


_TYPICAL = 5040  # neither 0 nor 1, and with many divisors


class _TypicalSizes(dict[Any, int]):
    def __missing__(self, symbol: Any) -> int:
        if symbol.name == "below":  # of a tensor that is used as a size; see `ops.as_size`
            return 0
        return _TYPICAL

    def of(self, value: Any) -> Any:
        """Evaluate sizes. One that has no value at the typical ones counts as typical itself."""
        if type(value) is tuple:
            return tuple(map(self.of, value))
        try:
            return hint_of(evaluate(value, self))
        except (ZeroDivisionError, ValueError):
            return _TYPICAL


class SameSizes(dict[Any, Any]):
    def __missing__(self, symbol: Any) -> Size:
        return Size.of(symbol)


class Recorder(Mode[Operand]):
    keeps_symbols = False
    why_unreadable = ""
    #: For a recorder of eager code: the class that its values pass for.
    imitates: type | None = None
    #: For the same: where its values would be.
    place: Place
    #: Hears of what is recorded, and may refuse it; see `capture/control/aliases.py`.
    aliases: Any = None

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[Node] = []
        self.named: dict[str, Var] = {}
        self.known: set[Var] = set()
        self.makers: dict[Var, Node] = {}
        #: The integers that values are known to hold; see `contents.py`.
        self.contents: dict[Var, Any] = {}
        #: What each value that has been written to holds now.
        self.latest: dict[Var, Var] = {}
        #: The values that gradients compute again, each with its segment.
        self.segments: dict[Var, Segment] = {}
        self._views: dict[Var, _View] = {}
        self._typical = _TypicalSizes()

    @property
    def outermost(self) -> Recorder:
        return self

    def adopt(self, x: Operand) -> Var:
        """Return the input that stands for a tensor which was not recorded here."""
        raise NotImplementedError

    def origin(self) -> Origin | None:
        return None

    def branching(self) -> AbstractContextManager[Any]:
        """Surrounds the recording of code that a run may skip or repeat."""
        return nullcontext()

    # The outermost recorder answers these for its blocks too.

    def note_call(self, call: Call) -> None:
        """Hear of an op that has been recorded."""

    def note_flag(self, x: Value) -> None:
        """Hear that eager code changes a value's `stop_gradient`."""

    def diverge(self) -> None:
        """Hear that a run which comes here would differ from eager mode."""

    def key_in_block(self) -> Value | None:
        """Return a random key for a block, or None to let the block derive its own."""
        return None

    def truth(self, x: Value) -> bool:
        """Return `bool(x)`."""
        x._unreadable()

    def member(self, x: Value, name: str) -> Any:
        """Return an attribute that values lack."""
        return object.__getattribute__(x, name)  # whose error says what a property lacked

    def detach(self, x: Operand) -> Any:
        return ops.detach(x) if self.imitates else super().detach(x)

    def new_input(self, spec: Spec, stop_gradient: bool = True) -> Value:
        var = Var(spec, stop_gradient=stop_gradient)
        self.known.add(var)
        return Value(var, self)

    def root_of(self, var: Var) -> Var:
        """Return the value that owns the memory of another."""
        return self._views[var].root if var in self._views else var

    def snapshot(self, var: Var) -> Value:
        """Return an operand for exactly this value, whatever is written to its tensor later."""
        if self.root_of(var) not in self.latest:
            return Value(var, self)
        with setting(GRAD_ENABLED, True):
            (copy,) = self._append(resolve(ops.copy, (var.spec,), {}), (var,))
        return Value(copy, self)

    def identify(self, x: Any) -> Var:
        if not isinstance(x, Operand):
            return Var(SCALARS[type(x)], x)
        is_own = isinstance(x, Value) and (x._var in self.known or x._var.constant is not None)
        var = x._var if is_own else self.adopt(x)
        if self.aliases:
            self.aliases.using(self, var)
        return var

    def current(self, var: Var) -> Var:
        """Return what a value holds now. A view whose root has been written to is derived again."""
        stale = []
        while (view := self._views.get(var)) and view.seen is not self.latest.get(view.root):
            stale.append((var, view))
            var = view.parent
        now = self.latest.get(var, var)
        for var, view in reversed(stale):
            was_cut = self.latest.get(var, var).stop_gradient and self._is_unseen_since(view)
            with setting(GRAD_ENABLED, view.is_detached or not was_cut):
                (now,) = self._append(view.call, (now, *filter(None, [view.position])))
                if view.is_detached:
                    now.stop_gradient = True
                    keep = resolve(ops.overwrite, (var.spec, var.spec), {})
                    (now,) = self._append(keep, (self.latest.get(var, var), now))
            self.latest[var] = now
            self._views[var] = view._replace(seen=self.latest.get(view.root))
        return now

    def _is_unseen_since(self, view: _View) -> bool:
        """Return whether gradients have seen none of the writes that a view has missed."""
        var: Any = self.latest[view.root]
        while var is not (view.seen or view.root):
            if not (node := self.makers.get(var)) or node.call.op is not ops.overwrite:
                return False
            var = node.inputs[0]
        return True

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        accepted, attrs = accept(op, operands, attrs)
        if any(isinstance(x, Operand) and x._spec.weak for x in accepted):
            accepted = self._without_numbers(op, accepted)
        handles = [None if x is None else self.identify(x) for x in accepted]
        call = resolve(op, tuple(var.spec if var else None for var in handles), attrs)
        if op.composition and not call.is_repeatable:
            return compose(op, accepted, call.attrs)
        outputs = self._append(call, tuple(var and self.current(var) for var in handles))
        if self.aliases:
            self.aliases.recorded(self, self.nodes[-1], handles)
        if (op.view or op.reinterprets) and handles[0]:
            self._note_view(outputs[0], handles[0], call)
        values = tuple(Value(var, self) for var in outputs)
        return values if call.returns_tuple else values[0]

    def _without_numbers(self, op: Op, operands: list[Any]) -> list[Any]:
        """Cast the weak operands that an op moves or indexes by, which a run holds as numbers."""
        if not op.kernel or op.elementwise or op.creates or op.takes_device or op is ops.as_size:
            return operands
        are_weak = [isinstance(x, Operand) and x._spec.weak for x in operands]
        is_data = all(are_weak) and not op.promotion
        return [
            self.apply(ops.cast, (x,), {"dtype": default_of(x.dtype)})
            if is_weak and (is_data or op.own_dtypes(n) == INDEX)
            else x
            for n, (x, is_weak) in enumerate(zip(operands, are_weak, strict=True))
        ]

    def _append(self, call: Call, inputs: tuple[Var | None, ...]) -> tuple[Var, ...]:
        tracked = (
            GRAD_ENABLED.get()
            and call.op.gradient is not False
            and any(var and not var.stop_gradient and var.spec.dtype.is_inexact for var in inputs)
        )
        outputs = tuple(
            Var(x, stop_gradient=x.weak or not (tracked and x.dtype.is_inexact))
            for x in call.outputs
        )
        self.known.update(outputs)
        self.nodes.append(Node(call, inputs, outputs, tracked, self.origin()))
        self.makers.update(dict.fromkeys(outputs, self.nodes[-1]))
        return outputs

    def pick(self, x: Operand, index: Operand, axis: int) -> Value:
        """Return a view of the slice along an axis at a 0-D tensor's value."""
        picked = self.apply(ops.gather, (x, index), {"axis": axis})
        call, (_, position), *_ = self.makers[picked._var]
        self._note_view(picked._var, self.identify(x), call, position)
        return picked

    def _note_view(self, var: Var, parent: Var, call: Call, position: Var | None = None) -> None:
        """Follow the strides too, since a reshape is a view only where it is one in eager mode."""
        above, sizes = self._views.get(parent), (parent.spec.shape, *call.attrs.values())
        real = (lambda x: x) if self.imitates and is_assumed(*sizes) else self._typical.of
        layout: Layout | None = Layout.dense(shape := real(var.spec.shape))
        source = Layout(*real((*above.layout,))) if above else Layout.dense(real(parent.spec.shape))
        if position:
            layout = source.slice(along(call.attrs["axis"], parent.spec.ndim, 0))
        elif call.op.reinterprets:
            old, new = parent.spec.dtype.itemsize, var.spec.dtype.itemsize
            layout = reinterpreted_layout(source, old, new, len(shape))
        elif call.op is not ops.reshape or math.prod(source.shape) == math.prod(shape):
            assert call.op.view
            with suppress(ValueError):  # the typical sizes need not fit each other
                layout = call.op.view(source, **{k: real(v) for k, v in call.attrs.items()})
        if layout:
            root = above.root if above else parent
            seen = self.latest.get(root)
            self._views[var] = _View(parent, root, call, seen, layout, position=position)

    def set_stop_gradient(self, var: Var, value: bool) -> None:
        if self.aliases:
            self.aliases.flagging(var)
        now = self.current(var)
        if now.stop_gradient != value and var in self._views:
            self._views[var] = self._views[var]._replace(is_detached=True)
        now.stop_gradient = value

    def has_history(self, var: Var) -> bool:
        """Return whether a value's flag bears on the gradients of ops that are recorded."""
        now = self.current(var)
        for node in reversed(self.nodes):
            if now in node.outputs:
                return node.tracked and now.stop_gradient
            if now in node.inputs:
                return True
        return False

    def is_dense(self, var: Var) -> bool:
        return var not in self._views or self._views[var].layout.is_dense

    def number(self, value: Any) -> Value:
        return Value(self.identify(value), self)

    def constant(self, array: np.ndarray, place: Place | None = None) -> Value:
        return self.apply(ops.constant, (), {"data": Data(array)})

    def _cuts_history(self, target: Operand, var: Var, value: Operand) -> bool:
        """Return whether a write would cut gradients off from the values that it replaces."""
        root = self.root_of(var)
        is_whole = var.spec.size == root.spec.size and not target.persistable
        return is_whole and value.stop_gradient and not self.current(var).stop_gradient

    def write(self, target: Operand, value: Operand) -> None:
        var, hidden = self.identify(target), not GRAD_ENABLED.get()
        with setting(CURRENT, self), setting(GRAD_ENABLED, True):
            if not hidden and self._cuts_history(target, var, value):
                value = ops.supplant(target, value)
            while view := self._views.get(var):
                var = view.parent
                parent, attrs = Value(var, self), view.call.attrs
                if view.position:
                    index = self.snapshot(view.position)
                    value = put_slices(parent, index, value, attrs["axis"], accumulate=False)
                else:
                    value = ops.write_back(parent, value, view.call.op, tuple(attrs.items()))
            root = Value(var, self)
            # Either op gives the root a value of its own, with a gradient flag of its own.
            if hidden and not self.current(self.identify(value)).stop_gradient:
                value = ops.detach(value)
            value = ops.overwrite(root, value) if hidden else ops.copy(value)
            self.latest[var] = value._var
        if self.aliases:
            self.aliases.wrote(self, var)

    def keep(self, x: Operand, user: str) -> Callable[[], Any]:
        var = self.current(self.identify(x))
        return lambda: self.snapshot(var)

    def with_gradient(
        self, forward: Callable[[], Sequence[Any]], inputs: Sequence[Any], backward: CustomBackward
    ) -> list[Any]:
        before = {x: self.current(self.identify(x)) for x in inputs}
        with setting(GRAD_ENABLED, False):
            made = forward()
        if not made:
            return []
        with setting(CURRENT, self):
            values = *map(ops.detach, made), *(self.snapshot(before[x]) for x in inputs)
            results = list(ops.custom_gradient(*values, count=len(made), backward=backward))
        for n, y in enumerate(made):
            if not backward.follows(y):
                results[n].stop_gradient = True
            elif y in before and before[y] is not self.current(self.identify(y)):
                self.write(y, results[n])
                results[n] = y
        return results

    def recompute(
        self, function: Callable[..., Any], args: Any, kwargs: Any, keeps_random: bool
    ) -> Any:
        start = len(self.nodes)
        results = function(*args, **kwargs)
        kept = {x._var for x in leaves(results, Value)}
        made = (var for x in self.nodes[start:] if x.call.can_rematerialize for var in x.outputs)
        # Later ops may keep the results anyway.
        segment = tuple(var for var in made if var not in kept and not var.spec.weak)
        self.segments.update(dict.fromkeys(segment, segment))
        return results

    def become(self, target: Operand, make: Callable[[Any], Any]) -> None:
        if not isinstance(target, Value) or target.persistable:
            raise invalid_argument(
                f"{target.name!r} outlives a run, so a Program cannot change its shape or dtype"
            )
        result = make(Value(self.identify(target), self))
        target._var, target._spec = result._var, result._spec

    def update(
        self, op: Op, operands: Sequence[Any], attrs: dict[str, Any], targets: Sequence[int]
    ) -> None:
        with setting(CURRENT, self), setting(GRAD_ENABLED, False):
            results = op(*operands, **attrs)
            for target, result in zip(targets, as_tuple(results), strict=True):
                self.write(operands[target], result)


class Tracer(Recorder):
    """Records what an op's composition or gradient does, given only its operands' specs."""

    keeps_symbols = True
    why_unreadable = (
        "an op's composition and gradient are recorded once for all values. Choose with "
        "paddle.where, or define the op by a kernel"
    )

    def __init__(self) -> None:
        super().__init__()
        self.captures = False

    def adopt(self, x: Operand) -> Var:
        self.captures = True
        return self.new_input(x._spec.on(None))._var

    def with_gradient(self, *arguments: Any, **more: Any) -> list[Any]:
        self.captures = True  # its backward function holds values of this trace
        return super().with_gradient(*arguments, **more)

    def run(
        self, function: Callable[..., Any], specs: Sequence[Spec | None]
    ) -> tuple[list[Any], Any]:
        """Call a function on new inputs; give them, and what it returns."""
        inputs = [spec and self.new_input(spec, stop_gradient=spec.weak) for spec in specs]
        with setting(CURRENT, self), setting(GRAD_ENABLED, True):
            return inputs, function(*inputs)

    def graph(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Graph:
        results = [self.current(self.identify(x)) for x in outputs]
        return Graph(
            [x._var for x in inputs if x is not None], prune(self.nodes, results)[0], results
        )


def widened(x: Any) -> Any:
    return ops.cast(x, dtypes.float32) if isinstance(x, Operand) and x.dtype.is_half else x


def compose(op: Op, operands: Sequence[Any], attrs: dict[str, Any]) -> Any:
    """Call an op's composition, in float32 if it widens half types."""
    assert op.composition
    specs = [getattr(x, "_spec", None) for x in operands]
    data = [
        operands[n].dtype for n in signature.data_positions(op, specs) if not operands[n]._spec.weak
    ]
    half = data[0] if op.widens and data and data[0].is_half else None
    operands = [CURRENT.get().mode.number(x) if type(x) in SCALARS else x for x in operands]
    results = op.composition(*(map(widened, operands) if op.widens else operands), **attrs)

    def finish(result: Any) -> Any:
        if not isinstance(result, Operand):
            raise invalid_type(
                f"its composition returned a {type(result).__name__}, expected Tensors"
            )
        dtype = default_of(result.dtype) if result._spec.weak else result.dtype
        return ops.convert(result, half if half and dtype is dtypes.float32 else dtype)

    return tuple(map(finish, results)) if isinstance(results, tuple | list) else finish(results)


def expand(
    op: Op, specs: tuple[Spec | None, ...], attrs: dict[str, Any]
) -> tuple[Graph | None, Any]:
    tracer = Tracer()
    inputs, results = tracer.run(lambda *operands: compose(op, operands, attrs), specs)
    graph = tracer.graph(inputs, as_tuple(results))
    calls = [node.call for node in graph.nodes]
    changes_operands = any(var in tracer.latest for var in graph.inputs)
    unrepeatable = tracer.captures or changes_operands or any(call.is_dynamic for call in calls)
    if op.gradient is None:  # backward runs the composition again, which must not draw new numbers
        return None if unrepeatable or any(call.is_stateful for call in calls) else graph, results
    if unrepeatable:
        raise invalid_argument(
            "a composition with a gradient of its own must take every tensor as an operand, leave "
            "its operands unchanged, and have result shapes that do not depend on the data"
        )
    return graph, results


def expansion_of(call: Call) -> Graph | None:
    """What a composition consists of. One that stays whole is traced when this is first asked."""
    if call.op.stays_whole and not (call.expansion or call.is_deferred):
        with signature.naming(call.op.name), setting(RECORDED_FLOAT, call.default_float):
            call.expansion = expand(call.op, call.specs, call.attrs)[0]
    return call.expansion


def _resolve(
    op: Op, specs: tuple[Spec | None, ...], items: tuple[Any, ...], default: DType, _types: Any
) -> Call:
    is_plain = op.is_built_in or (op.elementwise and op.kernel and not (op.rule or op.normalize))
    if not is_plain and FAMILY.get() and is_symbolic([items, *(x.shape for x in specs if x)]):
        raise NeedsValue(f"{op.name} may do anything with its sizes")
    with signature.naming(op.name):
        attrs = signature.check(op, specs, dict(items))
        given = symbols((*(spec.shape for spec in specs if spec), *attrs.values()))
        results = op.rule(*specs, **attrs) if op.composition and op.rule else None  # it checks too
        if results and (given or op.stays_whole):
            several, waits = not isinstance(results, Spec), bool(given)
            return Call(op, specs, attrs, as_tuple(results), several, default, is_deferred=waits)
        if op.composition:
            expansion, results = expand(op, specs, attrs)
            outputs = tuple(x._spec.on(None) for x in as_tuple(results))
            return Call(
                op, specs, attrs, outputs, isinstance(results, tuple), default, expansion=expansion
            )
        handed, results = signature.infer(op, specs, attrs)
        outputs = as_tuple(results)
        for spec in outputs:
            if is_known(*spec.shape) and spec.size >= 1 << 63:  # kernels count in 64 bits
                raise invalid_argument(f"got the result {spec}, expected under 2**63 elements")
    is_dynamic = not symbols(tuple(spec.shape for spec in outputs)) <= given
    return Call(
        op, specs, attrs, outputs, not isinstance(results, Spec), default, handed, is_dynamic
    )


_UNSHARED = ops.constant, ops.custom_gradient  # whose attributes a cache should not keep alive
_resolve_once = functools.lru_cache(maxsize=8192)(_resolve)
CACHES.append(_resolve_once.cache_clear)


def resolve(op: Op, specs: tuple[Spec | None, ...], attrs: dict[str, Any]) -> Call:
    """Check a call and work out its results. The specs have no place; the attributes are frozen."""
    key: Any = op, specs, tuple(attrs.items()), default_float(), fingerprint(attrs)
    if family := FAMILY.get():
        call = family.cache.get(key) or family.cache.setdefault(key, _resolve(*key))
    else:
        call = _resolve(*key) if op in _UNSHARED else _resolve_once(*key)
    # Each dynamic call has unknown sizes of its own.
    return _resolve(*key) if call.is_dynamic else call


def replay(
    graph: Graph,
    operands: Sequence[Any],
    resizes: bool = False,
    known: Mapping[Any, int] | None = None,
    apply: Callable[..., Any] | None = None,
) -> list[Any]:
    """Call a graph's ops on tensors of the current mode.

    With `resizes`, the graph's unknown sizes become those of the operands, or those that are
    `known`. `apply` takes the place of the mode's.
    """
    sizes = SameSizes(known or {})
    for var, x in zip(graph.inputs, operands, strict=True) if resizes else ():
        bind_sizes(var.spec.shape, getattr(x, "dims", ()), sizes)
    mode = CURRENT.get().mode  # AMP has had its say on the op that the graph belongs to

    def stopped(var: Var | None, x: Any) -> Any:
        is_stopped = var and var.stop_gradient and getattr(x, "requires_grad", False)
        return ops.detach(x) if is_stopped else x

    def run(node: Node, given: list[Any]) -> tuple[Any, ...]:
        call, inputs = node.call, map(stopped, node.inputs, given)
        tensors = tuple(mode.number(x) if type(x) in SCALARS else x for x in inputs)
        attrs = {k: evaluate(v, sizes) for k, v in call.attrs.items()} if sizes else call.attrs
        results = as_tuple((apply or mode.apply)(call.op, tensors, attrs))
        for var, x in zip(node.outputs, results, strict=True) if call.is_dynamic else ():
            bind_sizes(var.spec.shape, x.dims, sizes)
        return results

    outputs = interpret(graph, operands, run, lambda var: evaluate(var.constant, sizes))
    return list(map(stopped, graph.outputs, outputs))
