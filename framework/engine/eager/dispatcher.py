"""Runs op calls at once. The first call with given specs prepares a shortcut for all later ones."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Place, current_place
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.layout import Layout
from paddle.devices.places import SCOPED_PLACE
from paddle.ops import Op, Spec
from paddle.ops.core.interpreter import CURRENT, Interpreter, call_key
from paddle.ops.core.signature import fingerprint, naming
from paddle.ops.core.sizes import Size
from paddle.ops.core.spec import SCALARS
from paddle.ops.core.table import CACHES
from paddle.ops.shape.movement import as_subscript
from paddle.ops.shape.strided import reinterpreted_layout, reinterpreted_view

from ..compiler.function import Function, compile_alone, graph_of
from ..graph.recorder import compose, resolve
from ..graph.value import Value
from ..tensor.modes import Mode
from ..tensor.operand import accept
from ..tensor.pytree import as_tuple
from ..tensor.settings import GRAD_ENABLED, setting
from .autograd import EagerTape
from .custom import keep, with_gradient
from .eviction import MOST, Eviction
from .pending import PENDING, settle
from .prepared import Prepared, prepare, settled
from .recomputation import JOURNALS, recompute
from .tape import RESHAPE, OpStep, become, rewrite_history, track
from .tensor import DETACHED, Tensor, wrap
from .transfer import is_pinned, transfer, unpinned


def _any_call(prepared: Prepared) -> Callable[..., Any]:
    def run(*operands: Any) -> Any:
        arrays = prepared.forward([x._array if isinstance(x, Tensor) else x for x in operands])
        ran = prepared
        if prepared.is_dynamic:
            ran = settled(prepared, tuple([getattr(array, "shape", ()) for array in arrays]))
        results = tuple(map(wrap, arrays, ran.outputs))
        track(ran, operands, results)
        return results if prepared.returns_tuple else results[0]

    return run


# `_any_call` for one result and dense operands, written out for one kind of operand list.
_DENSE_CALL = """
def make(prepared, kernel, spec, any_call, context):
    def run({operands}):
        if {none_is_a_view}:
            may_have_history = {some_edge}
        elif {all_are_dense}:
            may_have_history = True
        else:
            return any_call({operands})
        out = new(Tensor)
        out._array = context().run(kernel, {arrays})
        out._spec = spec
        out._edge = out._storage = out._view = None
        if may_have_history:
            track(prepared, ({operands}), (out,))
        return out
    return run
"""


@functools.lru_cache(maxsize=256)
def _dense_call_maker(kinds: str) -> Callable[..., Any]:
    """Each operand is a tensor (t), a weak tensor (w), a number (n) or None (-)."""
    tensors = [f"x{n}" for n, kind in enumerate(kinds) if kind == "t"]
    source = _DENSE_CALL.format(
        operands="".join(f"x{n}, " for n in range(len(kinds))),
        arrays=", ".join(
            f"x{n}" + "._array" * (kind in "tw") for n, kind in enumerate(kinds) if kind != "-"
        ),
        none_is_a_view=" and ".join(f"{x}._view is None" for x in tensors) or "True",
        some_edge=" or ".join(f"{x}._edge" for x in tensors) or "False",
        all_are_dense=" and ".join(f"{x}._array.flags.c_contiguous" for x in tensors) or "True",
    )
    namespace: dict[str, Any] = {"track": track, "new": object.__new__, "Tensor": Tensor}
    exec(compile(source, "<eager call>", "exec"), namespace)
    return namespace["make"]


def _view_call(prepared: Prepared, attrs: dict[str, Any]) -> Callable[..., Any]:
    (spec,), xp = prepared.outputs, prepared.device.xp
    may_copy, new, on_device = prepared.op is ops.reshape, object.__new__, prepared.device.run
    how = RESHAPE if may_copy else prepared
    if may_copy:
        kernel: Any = operator.methodcaller("reshape", spec.shape)
    elif prepared.op is ops.slice:
        kernel = operator.itemgetter(as_subscript(attrs["index"]))
    else:
        kernel = prepared.kernel

    def run(x: Tensor) -> Tensor:
        out = new(Tensor)
        out._array = kernel(x._array) if x._view is None else on_device(kernel, x._array)
        out._spec = spec
        out._edge = out._storage = out._view = None
        if x._view is None or not may_copy or xp.may_share_memory(out._array, x._array):
            storage = out._storage = x._storage or x._shared_storage()
            out._view = x, how, storage.rewrites
            if how is RESHAPE and x._view and x._view[1] is RESHAPE and x._edge is None:
                out._view = x._view  # so that reshaping in a loop builds no chain
        if x._view is not None:
            track(prepared, (x,), (out,))
        elif x._edge and prepared.flows and GRAD_ENABLED.get():  # a view's gradient reads nothing
            out._edge = OpStep(prepared, (x._edge,)), 0
        return out

    return run


def _reinterpreting_call(prepared: Prepared) -> Callable[..., Any]:
    (spec,), copying = prepared.outputs, _any_call(prepared)

    def run(x: Tensor) -> Tensor:
        old, new = x.dtype.itemsize, spec.dtype.itemsize
        layout = Layout(x.dims, tuple(x.strides), x._address() // old)
        if reinterpreted_layout(layout, old, new, spec.ndim) is None:
            return copying(x)
        array = prepared.device.run(reinterpreted_view, x._array, spec.dtype.numpy, spec.ndim)
        out = wrap(array, spec)
        storage = out._storage = x._shared_storage()
        out._view = (x, prepared, storage.rewrites) if prepared.flows else DETACHED
        track(prepared, (x,), (out,))
        return out

    return run


def _shortcut(
    op: Op, specs: Sequence[Any], attrs: dict[str, Any], kinds: str, place: Place
) -> Callable[..., Any]:
    prepared = prepare(op, specs, attrs, place, [kind == "p" for kind in kinds])
    if prepared.runs_afresh:
        call = prepared.call

        def run_afresh(*operands: Any) -> Any:
            with setting(CURRENT, EAGER), setting(SCOPED_PLACE, place):
                return compose(op, operands, call.attrs)

        return run_afresh
    if op.view:
        return _view_call(prepared, attrs)
    if op.reinterprets:
        return _reinterpreting_call(prepared)
    any_call = _any_call(prepared)
    if not prepared.dense or len(kinds) > 16:
        return any_call
    return _dense_call_maker(kinds.replace("p", "t"))(
        prepared, prepared.dense, prepared.outputs[0], any_call, prepared.device.context
    )


def _kind(x: Any) -> str:
    """Return an operand's letter, as for `_dense_call_maker`. A parameter or a buffer is a p."""
    if isinstance(x, Value | Size):
        raise invalid_type(
            f"got {x!r} from a Program, expected a Tensor: eager mode is on. Call "
            "paddle.enable_static(), or use the Program's program_guard"
        )
    if x is None or type(x) in SCALARS:
        return "-" if x is None else "n"
    return "w" if x._spec.weak else "p" if x.persistable else "t"


def common_place(operands: Sequence[Any]) -> Place | None:
    places = list(
        {x._spec.place: None for x in operands if isinstance(x, Tensor) and not x._spec.weak}
    )
    if len(places) > 1:
        raise invalid_argument(
            f"got tensors on {places[0]} and {places[1]}, expected one place; move one with .to()"
        )
    return places[0] if places else None


def described(op: Op, operands: Sequence[Any]) -> tuple[list[Any], Place | None, str]:
    with naming(op.name):
        kinds, place = "".join(map(_kind, operands)), common_place(operands)
    specs = [x._spec if isinstance(x, Tensor) else SCALARS.get(type(x)) for x in operands]
    return specs, place, kinds


class _Dispatcher(Interpreter):
    def __init__(self) -> None:
        super().__init__()
        self._eviction = Eviction(self.prepared)
        CACHES.append(self._eviction.clear)

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        accepted, attrs = accept(op, operands, attrs)
        if not (op.view or op.reinterprets) and any(map(is_pinned, accepted)):
            accepted = unpinned(accepted)
        key = call_key(op, accepted, attrs)
        if not op.is_built_in and any(type(x) is tuple or x == 0 for x in attrs.values()):
            key += (fingerprint(attrs),)  # more than an op's entry looks at, so calls come here
        run = self.prepared.get(key)
        if run is None:
            specs, place, kinds = described(op, accepted)
            if place:
                run = _shortcut(op, specs, attrs, kinds, place)
            else:  # an op that has no tensor to follow goes to the current place, whichever it is
                on = functools.cache(functools.partial(_shortcut, op, specs, attrs, kinds))
                run = lambda *numbers: on(current_place())(*numbers)  # noqa: E731
            self._eviction.add(key, run)
        return run(*accepted)


#: Gets the `apply` of the interpreter below, and then the op, its operands and its attributes.
Around = Callable[[Callable[..., Any], Op, tuple[Any, ...], dict[str, Any]], Any]


class _Observer(Interpreter):
    """Hands each call to a function, which may look at it and at its results."""

    def __init__(self, around: Around, below: Interpreter) -> None:
        super().__init__()
        self.around, self.below = around, below

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        return self.around(self.below.apply, op, operands, attrs)


class Eager(Mode[Tensor]):
    """Has a stack of its own, which all threads share: any observers, and then a dispatcher."""

    tape: EagerTape

    def __init__(self) -> None:
        super().__init__()
        # Ops look for shortcuts in the first dispatcher, so observed calls go to the second.
        self._direct, self._observed = _Dispatcher(), _Dispatcher()
        self._top: Interpreter = self._direct
        self.prepared, self.tape = self._direct.prepared, EagerTape(self)
        #: The observers' functions, by their roles.
        self.observers: dict[str, Around] = {}
        self._updates: dict[Any, Function] = {}
        CACHES.append(self._updates.clear)

    def observe(self, role: str, around: Around | None) -> None:
        """Send every op call through a function, or with None stop doing so."""
        self.observers.pop(role, None)
        if around:
            self.observers[role] = around
        top: Interpreter = self._observed if self.observers else self._direct
        for each in self.observers.values():
            top = _Observer(each, top)
        self._top = top
        if self.observers:
            self.prepared.clear()

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        return self._top.apply(op, operands, attrs)

    def number(self, value: Any) -> Tensor:
        return wrap(value, SCALARS[type(value)])

    def constant(self, array: np.ndarray, place: Place | None = None) -> Tensor:
        place = place or current_place()
        return wrap(place.device.from_host(array), Spec(array.shape, array.dtype, place))

    def borrowed(self, array: np.ndarray, place: Place | None = None) -> Tensor:
        return self.constant(array.copy() if PENDING.is_on else array, place)

    def write(self, target: Tensor, value: Tensor) -> None:
        _kind(target), _kind(value)
        settle(target)
        if is_pinned(target) or is_pinned(value):
            value = transfer(value, target.place)
        common_place([target, value])
        if GRAD_ENABLED.get() and target.dtype.is_inexact:
            rewrite_history(target, value)
        for journal in JOURNALS.get():
            journal.note(target)
        if target.persistable:  # a plain copy, unlike an update, is not skipped on the device
            value.place.device.raise_pending(value._array)
        target.place.device.run(target._array.__setitem__, ..., value._array)
        target._note_write()

    keep, with_gradient = staticmethod(keep), staticmethod(with_gradient)
    recompute = staticmethod(recompute)

    def become(self, target: Tensor, make: Callable[[Tensor], Tensor]) -> None:
        _kind(target)
        settle(target)
        become(target, make)

    def update(
        self, op: Op, operands: Sequence[Any], attrs: dict[str, Any], targets: Sequence[int]
    ) -> None:
        if segment := PENDING.segment:
            if segment.takes_update(op, operands, attrs, targets):
                return
            for target in targets:
                settle(operands[target])
        key: list[Any] = [op, *attrs.values(), *targets]
        arrays, is_plain = [], True
        for x in operands:
            if isinstance(x, Tensor):
                key.append(x._spec)
                is_plain = is_plain and x._view is None
                arrays.append(x._array)
            else:
                key.append(type(x))
                arrays += () if x is None else (x,)
        function = self._updates.get(tuple(key)) or self._updater(key, op, operands, attrs, targets)
        for journal in JOURNALS.get():
            for target in targets:
                journal.note(operands[target])
        if function and is_plain and len(set(map(id, arrays))) == len(arrays):
            function.device.run(function.dense.run, *arrays)
        elif function and not _may_overlap(operands):
            function.device.run(function.plan_for(arrays).run, *arrays)
        else:  # every operand is read before any is written
            with setting(CURRENT, self), setting(GRAD_ENABLED, False):
                for target, result in zip(targets, as_tuple(op(*operands, **attrs)), strict=True):
                    self.write(operands[target], result)
            return
        for target in targets:
            operands[target]._note_write()

    def _updater(
        self,
        key: list[Any],
        op: Op,
        operands: Sequence[Any],
        attrs: dict[str, Any],
        targets: Sequence[int],
    ) -> Function | None:
        if any(map(is_pinned, operands)):
            return None
        specs, place, _ = described(op, operands)
        call = resolve(op, tuple(spec and spec.on(None) for spec in specs), attrs)
        if [call.specs[target] for target in targets] != list(call.outputs) or not place:
            raise invalid_argument(
                f"{op.name}: its results {call.outputs} do not fit their targets"
            )
        if len(self._updates) >= MOST:
            self._updates.clear()
        updates = dict(enumerate(sum(map(bool, specs[:target])) for target in targets))
        function = compile_alone(graph_of(call), place.device, updates=updates)
        return self._updates.setdefault(tuple(key), function)


def _may_overlap(operands: Sequence[Any]) -> bool:
    memories = [x._storage or id(x) for x in operands if isinstance(x, Tensor)]
    return len(set(memories)) < len(memories)


EAGER: Eager = Eager()
