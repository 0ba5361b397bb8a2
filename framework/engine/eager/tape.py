"""The history that eager tensors carry: a step for each op that gradients flow through.

Steps point only to earlier steps and to arrays, never to tensors. So there are no cycles, and a
history is freed with the last tensor that has it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, permission_denied, precondition_not_met
from paddle.devices.places import SCOPED_PLACE
from paddle.devices.threadsafe import fork_safe_lock
from paddle.ops import Spec
from paddle.ops.core.interpreter import CURRENT
from paddle.ops.core.spec import SCALARS

from ..tensor.settings import GRAD_ENABLED, setting
from ..tensor.subscripts import parse
from ..transforms.vjp import pullback
from .prepared import Prepared, prepare_for
from .saved import Saved, restore, save, saved_array
from .tensor import DETACHED, Tensor, wrap

_next_order = itertools.count().__next__
_accumulating = fork_safe_lock()  # threads that share a model add to the same gradients


class TapeStep:
    """See `transforms.vjp.Step`. The keys are edges."""

    __slots__ = ("hooks", "order", "sources")
    width = 1
    #: For a leaf: what averages its gradient over processes. See `paddle.distributed.reducer`.
    reducer: Any = None

    def __init__(self, sources: Sequence[Edge | None]) -> None:
        self.sources, self.order = sources, _next_order()
        #: For each result, functions of its gradient that may return another.
        self.hooks: dict[int, dict[Any, Callable[[Tensor], Any]]] | None = None

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def results(self) -> Sequence[Edge]:
        return [(self, n) for n in range(self.width)]

    def receive(self, grads: list[Any]) -> list[Any]:
        for n, hooks in (self.hooks or {}).items():
            for hook in list(hooks.values()) if grads[n] is not None else ():
                grads[n] = _run_hook(hook, grads[n])
        return grads

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        raise NotImplementedError

    def release(self) -> None:
        """Drop what was saved for backward."""


Edge = tuple[TapeStep, int]  # a step and one of its results


def _run_hook(hook: Callable[[Tensor], Any], grad: Tensor) -> Tensor:
    grad = ops.copy(grad)  # the hook may change or keep it, and other steps may share it
    result = hook(grad)
    if result is None:
        return grad
    if not isinstance(result, Tensor) or result._spec is not grad._spec:
        got = getattr(result, "_spec", type(result).__name__)
        raise invalid_argument(f"a gradient hook returned {got}, expected None or {grad._spec}")
    return result if result is grad else ops.copy(result)


class OpStep(TapeStep):
    __slots__ = ("prepared", "saved")

    def __init__(self, prepared: Prepared, sources: Sequence[Edge | None]) -> None:
        self.prepared = prepared
        self.sources = sources
        self.order = _next_order()
        self.hooks = None
        #: What backward reads, by position in the operands + results. None once released.
        self.saved: Any = {}

    @property
    def name(self) -> str:
        return self.prepared.op.name

    @property
    def width(self) -> int:  # type: ignore[override]
        return len(self.prepared.outputs)

    def release(self) -> None:
        for value, storage, _ in self.saved.values() if self.saved else ():
            if storage and type(value) not in SCALARS:  # numbers cost nothing to keep
                self.saved = None
                return

    def _saved(self, n: int) -> Saved:
        if self.saved is None:
            raise precondition_not_met(
                f"{self.name}: the tensors saved for its gradient were freed by "
                "an earlier backward pass; pass retain_graph=True to that one"
            )
        return self.saved[n]

    def _saved_tensor(self, n: int) -> Tensor:
        """Return a saved value with its history, for a gradient that is differentiated again."""
        prepared, count = self.prepared, len(self.sources)
        spec: Any = [*prepared.inputs, *prepared.outputs][n]
        tensor = restore(self._saved(n), spec, self.name)
        if spec.dtype.is_inexact:
            tensor._edge = self.sources[n] if n < count else (self, n - count)
        return tensor

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        prepared, given = self.prepared, tuple([g is not None for g in grads])
        first = len(needed) + len(grads)
        if GRAD_ENABLED.get():
            rule = pullback(prepared.call, needed, given)
            inputs = [self._saved_tensor(n) if n < first else grads[n - first] for n in rule.reads]
            with setting(SCOPED_PLACE, prepared.place):
                return rule.record(inputs)
        name = prepared.op.name
        arrays = [
            saved_array(self._saved(n), name) if n < first else grads[n - first]._array
            for n in prepared.reads(needed, given)
        ]
        (run, fills, owns), pulled = prepared.backward(needed, given, arrays), []
        for n, array, owned in zip(fills, prepared.device.run(run, *arrays), owns, strict=True):
            grad = wrap(array, prepared.inputs[n])
            if not owned:
                grad._view = DETACHED
            pulled.append((n, grad))
        return pulled


class Leaf(TapeStep):
    """Where a history begins. It holds the gradient of a tensor that the user made."""

    __slots__ = ("_grad", "_zeros", "reducer")
    #: Whether it holds the gradient of a half tensor in float32.
    is_wide = False

    def __init__(self) -> None:
        super().__init__(())
        self.reducer = None
        self._grad: Tensor | None = None
        #: The spec of a gradient that was cleared to zeros. They are made only if it is read.
        self._zeros: Spec | None = None

    @property
    def grad(self) -> Tensor | None:
        if (spec := self._zeros) and spec.place:
            device = spec.place.device
            with _accumulating:
                if self._zeros:
                    zeros = device.run(device.xp.zeros, spec.shape, spec.dtype.numpy)
                    self.grad = wrap(zeros, spec)
        return self._grad

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        self._grad, self._zeros = value, None

    def clear(self, to_zeros: bool, spec: Spec | None = None) -> None:
        spec = spec or (self._zeros if self._grad is None else self._grad._spec)
        self._grad, self._zeros = None, spec if to_zeros else None

    def accumulate(self, grad: Tensor) -> None:
        with _accumulating:
            if self._grad is None:  # a step's own new array can be kept as it is
                self.grad = grad if grad._view is None else ops.copy(grad)
            else:
                CURRENT.get().mode.update(ops.add, (self._grad, grad), {}, (0,))

    def pull(self, grads: list[Any], needed: tuple[bool, ...]) -> Iterable[tuple[int, Any]]:
        self.accumulate(grads[0])
        if self.reducer:
            self.reducer.note_complete(self)
        return ()


class WideLeaf(Leaf):
    """Holds the gradient of a half parameter, and adds to it, in float32."""

    __slots__ = ()
    is_wide = True

    @Leaf.grad.setter  # type: ignore[attr-defined]
    def grad(self, value: Tensor | None) -> None:
        wide = value if value is None else ops.convert(value, value.dtype.widened)
        self._grad, self._zeros = wide, None

    def clear(self, to_zeros: bool, spec: Spec | None = None) -> None:
        super().clear(to_zeros, spec and Spec(spec.shape, spec.dtype.widened, spec.place))


#: In `Tensor._view`, stands for a reshape from the parent, whatever its shape.
RESHAPE = object()


def view_call(view: Tensor) -> Prepared:
    """Return the call that makes a view from its parent."""
    assert view._view
    parent, how, _ = view._view
    if isinstance(how, Prepared):
        return how
    if how is RESHAPE:
        return prepare_for(ops.reshape, parent._spec, shape=view.dims)
    return prepare_for(ops.slice, parent._spec, index=parse(parent.dims, how, parent._tensor).basic)


def is_orphan(view: Tensor) -> bool:
    """Return whether the parent has changed its shape or dtype in place since the view was made."""
    parent, _, seen = view._view  # type: ignore[misc]
    return parent._storage is not view._storage or seen < parent._reshaped


def _orphan_error(view: Tensor) -> Exception:
    return permission_denied(
        f"a view of shape {view.shape} was taken before its base changed shape or dtype inplace, "
        "so gradients cannot follow writes to their memory; take the view again"
    )


def edge_of(tensor: Any) -> Edge | None:
    """Return where a tensor's gradient goes.

    After a write to their memory, views are derived again.
    """
    stale = []
    while (view := tensor._view) and view[0] is not None and view[2] != tensor._storage.rewrites:
        if is_orphan(tensor):
            if view[2] < tensor._storage.written:
                raise _orphan_error(tensor)
            break
        stale.append(tensor)
        tensor = view[0]
    edge = tensor._edge
    for tensor in reversed(stale):
        prepared = view_call(tensor)
        edge = edge and (OpStep(prepared, [edge]), 0)
        if edge and tensor._edge:
            edge[0].hooks = tensor._edge[0].hooks
        tensor._edge = edge
        tensor._view = tensor._view[0], prepared, tensor._storage.rewrites
    return edge


def track(prepared: Prepared, operands: tuple[Any, ...], results: tuple[Tensor, ...]) -> None:
    """Add a step to the tape, if a gradient could flow through this call."""
    if not (prepared.flows and GRAD_ENABLED.get()):
        return
    sources: list[Edge | None] = [None] * len(operands)
    mask = 0
    for n in prepared.flows:
        x = operands[n]
        edge = x._edge if x._view is None else edge_of(x)
        if edge is not None:
            sources[n] = edge
            mask |= 1 << n
    if mask:
        step = OpStep(prepared, sources)
        if (reads := prepared.saved.get(mask)) is None:
            reads = prepared.find_saved(mask)
        if reads:
            values, saved = operands + results, step.saved
            for n in reads:
                x = values[n]
                saved[n] = save(x) if isinstance(x, Tensor) else (x, None, 0)
        for n in prepared.inexact_outputs:
            results[n]._edge = step, n


def _is_leaf(x: Tensor) -> bool:
    return x._edge is not None and isinstance(x._edge[0], Leaf)


def _refuse_leaf(x: Tensor) -> None:
    if _is_leaf(x):
        raise invalid_argument(
            f"the leaf tensor {x.name!r} does not stop gradients, and cannot be changed inplace "
            "while they are recorded; use paddle.no_grad() or a clone"
        )


def rewrite_history(target: Tensor, value: Tensor) -> None:
    """Make gradients follow a write: the tensor that owns the memory gets a new last step."""
    views, root = [], target
    while root._view and root._view[0] is not None:
        views.append(root)
        root = root._view[0]
    edge = edge_of(value)
    if not (edge or root._edge):
        return
    _refuse_leaf(root)
    if orphans := list(filter(is_orphan, views)):
        raise _orphan_error(orphans[0])
    if edge:
        edge = OpStep(prepare_for(ops.copy, value._spec), [edge]), 0
    elif target._count == root._count:  # after a write to a part, `write_back` gives the zeros
        edge = OpStep(prepare_for(ops.supplant, *[target._spec] * 2), [edge_of(target), None]), 0
    for view in views:
        call, parent = view_call(view).call, view._view[0]  # type: ignore[index]
        attrs = tuple(call.attrs.items())
        prepared = prepare_for(ops.write_back, parent._spec, view._spec, view=call.op, attrs=attrs)
        edge = OpStep(prepared, [edge_of(parent), edge]), 0
    for view in views:  # their hooks stay with the values that are overwritten
        view._edge = None
    root._edge = edge
    storage = root._shared_storage()
    storage.written = storage.rewrites = storage.rewrites + 1


def become(target: Tensor, make: Callable[[Tensor], Tensor]) -> None:
    """See `Mode.become`. A leaf stays one, and a tensor that owned its memory still does."""
    if GRAD_ENABLED.get():
        _refuse_leaf(target)
    old = wrap(target._array, target._spec)
    old._edge, old._storage, old._view = edge_of(target), target._shared_storage(), target._view
    new = make(old)
    edge, view, storage = edge_of(new), new._view, new._shared_storage()
    if view and view[0] is old and not old._view and new.is_contiguous() and new.size == old.size:
        view = None
    if _is_leaf(target):
        edge, view = target._edge, view and DETACHED
    if new._spec is not old._spec and (leaf := vars(target).get("_leaf")):
        leaf.grad = None
    storage.rewrites += 1
    target._array, target._spec, target._storage = new._array, new._spec, storage
    target._edge, target._view, target._reshaped = edge, view, storage.rewrites
