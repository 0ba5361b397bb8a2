"""Runs op calls at once. The first call with given specs prepares a shortcut for all later ones."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Place, current_place
from paddle.devices.device import QUIET
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.places import SCOPED_PLACE
from paddle.ops import Op, Spec
from paddle.ops.interpreter import CURRENT, call_key
from paddle.ops.signature import naming
from paddle.ops.sizes import Size
from paddle.ops.spec import SCALARS
from paddle.ops.table import CACHES

from ..graph.nodes import Call
from ..graph.operand import Mode, accept
from ..graph.recorder import as_tuple, compose, resolve
from ..graph.state import GRAD_ENABLED, setting
from ..graph.value import Value
from .prepared import Prepared, prepare
from .tape import rewrite_history, track
from .tensor import Tensor, wrap

SHORTCUTS = 8192  # kept at most


def _any_call(prepared: Prepared) -> Callable[..., Any]:
    call = prepared.call

    def run(*operands: Any) -> Any:
        arrays = prepared.forward([x._array if isinstance(x, Tensor) else x for x in operands])
        specs = prepared.outputs
        if call.is_dynamic:
            specs = [Spec(array.shape, array.dtype, prepared.place) for array in arrays]
        results = tuple(map(wrap, arrays, specs))
        track(prepared, operands, results)
        return results if call.returns_tuple else results[0]

    return run


# `_any_call` for one result and dense operands, written out for one kind of operand list.
_DENSE_CALL = """
def make(prepared, kernel, spec, any_call, track, quiet, new, Tensor):
    def run({operands}):
        if {none_is_a_view}:
            may_have_history = {some_edge}
        elif {all_are_dense}:
            may_have_history = True
        else:
            return any_call({operands})
        out = new(Tensor)
        out._array = quiet().run(kernel, {arrays})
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
    namespace: dict[str, Any] = {}
    exec(compile(source, "<eager call>", "exec"), namespace)
    return namespace["make"]


def _view_call(prepared: Prepared) -> Callable[..., Any]:
    (spec,), kernel, xp = prepared.outputs, prepared.kernel, prepared.device.xp
    may_copy, new = prepared.call.op is ops.reshape, object.__new__
    if may_copy:
        kernel = operator.methodcaller("reshape", spec.shape)

    def run(x: Tensor) -> Tensor:
        out = new(Tensor)
        out._array = kernel(x._array)
        out._spec = spec
        out._edge = out._storage = out._view = None
        if x._view is None or not may_copy or xp.may_share_memory(out._array, x._array):
            storage = out._storage = x._storage or x._shared_storage()
            out._view = x, prepared, storage.rewrites
        if x._edge or x._view:
            track(prepared, (x,), (out,))
        return out

    return run


def _shortcut(call: Call, place: Place, kinds: str) -> Callable[..., Any]:
    op = call.op
    if op.composition and not call.expansion:

        def run_afresh(*operands: Any) -> Any:
            with setting(CURRENT, EAGER), setting(SCOPED_PLACE, place):
                return compose(op, operands, call.attrs)

        return run_afresh
    prepared = prepare(call, place)
    if op.view:
        return _view_call(prepared)
    any_call = _any_call(prepared)
    if not prepared.dense or len(kinds) > 16:
        return any_call
    return _dense_call_maker(kinds)(
        prepared,
        prepared.dense,
        prepared.outputs[0],
        any_call,
        track,
        QUIET.copy,
        object.__new__,
        Tensor,
    )


def _kind(x: Any) -> str:
    if isinstance(x, Value | Size):
        raise invalid_type(
            f"got {x!r} from a Program, expected a Tensor: eager mode is on. Call "
            "paddle.enable_static(), or use the Program's program_guard"
        )
    return "-" if x is None else "n" if type(x) in SCALARS else "w" if x._spec.weak else "t"


def common_place(operands: Sequence[Any]) -> Place | None:
    places = list(
        {x._spec.place: None for x in operands if isinstance(x, Tensor) and not x._spec.weak}
    )
    if len(places) > 1:
        raise invalid_argument(
            f"got tensors on {places[0]} and {places[1]}, expected one place; move one with .to()"
        )
    return places[0] if places else None


def _resolve(
    op: Op, operands: Sequence[Any], attrs: dict[str, Any]
) -> tuple[Call, Place | None, str]:
    with naming(op):
        kinds, place = "".join(map(_kind, operands)), common_place(operands)
    specs = [x._spec.on(None) if isinstance(x, Tensor) else SCALARS.get(type(x)) for x in operands]
    return resolve(op, tuple(specs), attrs), place, kinds


class Eager(Mode):
    def __init__(self) -> None:
        super().__init__()
        self._updates: dict[Any, Prepared] = {}
        CACHES.extend([self.prepared.clear, self._updates.clear])

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        accepted, attrs = accept(op, operands, attrs)
        key = call_key(op, accepted, attrs)
        run = self.prepared.get(key)
        if run is None:
            call, place, kinds = _resolve(op, accepted, attrs)
            if place:
                run = _shortcut(call, place, kinds)
            else:  # an op that has no tensor to follow goes to the current place, whichever it is
                on = functools.cache(lambda place: _shortcut(call, place, kinds))
                run = lambda *numbers: on(current_place())(*numbers)  # noqa: E731
            if len(self.prepared) >= SHORTCUTS:
                self.prepared.clear()
            self.prepared[key] = run
        return run(*accepted)

    def number(self, value: Any) -> Tensor:
        return wrap(value, SCALARS[type(value)])

    def constant(self, array: np.ndarray, place: Place | None = None) -> Tensor:
        place = place or current_place()
        return wrap(place.device.from_host(array), Spec(array.shape, array.dtype, place))

    def write(self, target: Tensor, value: Tensor) -> None:
        _kind(target), _kind(value), common_place([target, value])
        if GRAD_ENABLED.get() and target.dtype.is_inexact:
            rewrite_history(target, value)
        target._array[...] = value._array
        target._note_write()

    def update(
        self, op: Op, operands: Sequence[Any], attrs: dict[str, Any], targets: Sequence[int]
    ) -> None:
        key = call_key(op, operands, attrs)
        prepared = self._updates.get(key)
        if prepared is None:
            call, place, _ = _resolve(op, operands, attrs)
            if [call.specs[target] for target in targets] != list(call.outputs) or not place:
                raise invalid_argument(
                    f"{op.name}: its results {call.outputs} do not fit their targets"
                )
            if len(self._updates) >= SHORTCUTS:
                self._updates.clear()
            prepared = self._updates[key] = prepare(call, place)
        storages = [x._storage for x in operands if isinstance(x, Tensor) and x._storage]
        if len(set(storages)) < len(storages):  # operands that overlap must all be read first
            with setting(CURRENT, self), setting(GRAD_ENABLED, False):
                for target, result in zip(targets, as_tuple(op(*operands, **attrs)), strict=True):
                    self.write(operands[target], result)
            return
        prepared.update(
            [x._array if isinstance(x, Tensor) else x for x in operands], tuple(targets)
        )
        for target in targets:
            operands[target]._note_write()


EAGER = Eager()
