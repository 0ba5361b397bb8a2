"""What a traced function returns and changes in Python, as recipes that each call follows.

A recipe sets what an object holds, and never calls the user's constructors or methods: those have
run in the trace, and the recipe is made from what they left.
"""

import collections
import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from paddle import ops
from paddle.ops.core.axes import along
from paddle.ops.core.sizes import Size, evaluate, symbols

from ..eager import custom
from ..eager.tape import Edge, Leaf
from ..eager.tensor import DETACHED, Tensor
from ..graph.nodes import Var
from ..graph.value import Value
from ..tensor.pytree import leaves, mapped
from ..tensor.settings import GRAD_ENABLED, setting
from .control import aliases
from .control.tensor_array import TensorArray
from .kinds import is_constant, is_immutable
from .recorder import Capture, Kept
from .refusal import NeedsPath, Unrecordable
from .stores import (
    MISSING,
    Binding,
    Holder,
    attributes_of,
    base_of,
    content,
    differs,
    read,
    refill,
    slots_of,
    write,
)
from .trust import is_compiled, is_library

#: Takes the things that the guard gave, the run's results, and what has been built in this call.
#: That has the tape's edge for each value that needs one.
Recipe = Callable[[Sequence[Any], Sequence[Any], dict[Any, Any]], Any]

#: The compiled classes whose objects are made from some attributes.
_MADE_FROM = {
    slice: ("start", "stop", "step"),
    types.MethodType: ("__func__", "__self__"),
}
_REBUILT = {
    *(object, dict, list, tuple, set, frozenset, types.SimpleNamespace),
    *(collections.OrderedDict, collections.defaultdict, collections.deque),
}


def attach(tensor: Tensor, edge: Edge) -> None:
    """Give a new tensor its place on the tape."""
    tensor._edge = edge
    if type(edge[0]) is Leaf:
        vars(tensor)["_leaf"], tensor._view = edge[0], tensor._view and DETACHED


def _once(make: Recipe) -> Recipe:
    """Return a recipe that gives one object however often a call follows it."""

    def once(things: Any, results: Any, built: dict[Any, Any]) -> Any:
        return (
            built[make] if make in built else built.setdefault(make, make(things, results, built))
        )

    return once


def _applying(function: Callable[..., Any], *parts: Recipe) -> Recipe:
    return lambda *given: function(*[part(*given) for part in parts])


def _keyed(kind: type, extra: Any, count: int, *items: Any) -> Any:
    """Return a new object of a class, with some items.

    Those of a dict are its keys, then its values.
    """
    base: Any = base_of(kind) or next(x for x in kind.__mro__ if x in _REBUILT)
    if base in (tuple, frozenset):
        return base.__new__(kind, items)
    thing = base.__new__(kind)
    if base is collections.deque:
        base.__init__(thing, (), extra)
    elif isinstance(thing, collections.defaultdict):
        write(thing, vars(collections.defaultdict)["default_factory"], extra)
    if items:
        refill(thing, _paired(items, count) if issubclass(base, dict) else items)
    return thing


def _listed(kind: type, stacked: Any) -> Any:
    """Return the items of a tensor array, each with memory of its own."""
    return kind(mapped(ops.copy, x, Tensor) for x in (() if stacked is None else stacked))


def _paired(items: Sequence[Any], count: int) -> dict[Any, Any]:
    return dict(zip(items[:count], items[count:], strict=True))


class Recipes:
    def __init__(self, capture: Capture, checked: Callable[[Any], Any]) -> None:
        self.capture, self.state, self._checked = capture, capture.state, checked
        #: The things that the guard has to give, and the values that the run has to, by position.
        self.things: list[Any] = list(capture.inputs)
        self.outputs: dict[Var, int] = {}
        #: The values that need an edge on the tape, since a tensor that leaves the call has them.
        self.leaving: dict[Var, None] = {}
        #: The recipe of each value that leaves.
        self.tensors: dict[Var, Recipe] = {}
        #: The values whose memory leaves, by the names that they had before any writes.
        self.roots: dict[Var, None] = {}
        self._positions = {id(x): n for n, x in enumerate(self.things)}
        self._recipes: dict[int, Any] = {}
        self._lists: list[Any] = []
        self._views: dict[Var, Any] = {}
        self._owners = {var: x for x, var in capture.inputs.items()}
        #: How many nodes with a history take each value.
        self._operands = collections.Counter(
            x for node in capture.nodes if node.tracked for x in set(node.inputs)
        )

    def position(self, thing: Any) -> int:
        if id(thing) not in self._positions:
            self._positions[id(thing)] = len(self.things)
            self.things.append(thing)
        return self._positions[id(thing)]

    def _output(self, var: Var) -> Recipe:
        position = self.outputs.setdefault(var, len(self.outputs))
        return lambda things, results, built: results[position]

    def of(self, item: Any) -> Recipe:
        if is_immutable(item) or is_constant(item) or item is MISSING:
            return lambda *_: item
        if id(item) in self.state.things:
            position = self.position(item)
            return lambda things, results, built: things[position]
        if isinstance(item, Size):
            return self._output(self.capture.identify(item))
        if id(item) not in self._recipes:
            self._recipes[id(item)] = None
            self._recipes[id(item)] = self._of_new(item), item
        if not self._recipes[id(item)]:
            raise Unrecordable("makes an object that holds itself")
        return self._recipes[id(item)][0]

    # New objects

    def _of_new(self, item: Any) -> Recipe:
        kind = type(item)
        if isinstance(item, Value):
            own = {k: v for k, v in vars(item).items() if k not in ("_var", "_recorder")}
            own |= {"name": own.pop("_name")} if "_name" in own else {}
            if found := own.keys() & vars(Tensor).keys() - {"name", "persistable"}:
                raise Unrecordable(f"sets a tensor's {min(found)}")
            recipe = self._of_value(self._checked(item)._var)
            return self._with_attributes(recipe, own, {}) if own else recipe
        if kind is TensorArray:
            self._lists.append(item.stacked)
            return _once(_applying(functools.partial(_listed, item.kind), self.of(item.stacked)))
        if kind is Kept:
            user = item.user
            return _applying(lambda x: custom.keep(x, user), self._of_root(item.var, True))
        if kind is np.ndarray and item.base is None and not item.dtype.hasobject:
            return _once(lambda *_: item.copy("K"))
        if kind in _MADE_FROM:
            return _once(_applying(kind, *(self.of(getattr(item, x)) for x in _MADE_FROM[kind])))
        if kind is types.CellType:
            return _once(_applying(kind, *map(self.of, content(item))))
        if kind is types.FunctionType and is_library(item.__globals__.get("__name__")):
            bare = functools.partial(
                types.FunctionType, item.__code__, item.__globals__, item.__name__
            )
            return _once(_applying(bare, self.of(item.__defaults__), self.of(item.__closure__)))
        if isinstance(item, type | Tensor) or any(
            x not in _REBUILT and is_compiled(x) for x in kind.__mro__
        ):
            raise Unrecordable(f"makes a {kind.__name__} that outlives the call")
        slots = {slot: read(item, slot) for slot in slots_of(kind).values()}
        slots = {slot: value for slot, value in slots.items() if value is not MISSING}
        recipe, own = self._of_container(item), attributes_of(item) or {}
        return self._with_attributes(recipe, own, slots) if own or slots else _once(recipe)

    def _of_container(self, item: Any) -> Recipe:
        kind = type(item)
        held = content(item) if base_of(kind) else []
        parts = self._of_all(held)
        if kind in (list, tuple):
            return lambda *given: kind([part(*given) for part in parts])
        extra: Any = item.maxlen if isinstance(item, collections.deque) else None
        extra = item.default_factory if isinstance(item, collections.defaultdict) else extra
        return _applying(_keyed, *map(self.of, (kind, extra, len(held))), *parts)

    def _of_all(self, held: Any) -> list[Recipe]:
        return list(map(self.of, [*held, *held.values()] if isinstance(held, dict) else held))

    def _with_attributes(self, bare: Recipe, own: dict[str, Any], slots: dict[Any, Any]) -> Recipe:
        parts = [(key, self.of(value)) for key, value in (own | slots).items()]

        def make(*given: Any) -> Any:
            thing = bare(*given)
            for key, part in parts:
                write(attributes_of(thing) if type(key) is str else thing, key, part(*given))
            return thing

        return _once(make)

    # Tensors

    def _current(self, var: Var) -> Var:
        if var not in self.capture.known:
            raise NeedsPath("lets a tensor out of a branch or a loop by a side way")
        return self.capture.current(var)

    def _of_value(self, var: Var) -> Recipe:
        """Return a value's recipe. A view is made again from its base, so the two share memory."""
        views, chain = self.capture._views, [var]
        while chain[-1] not in self._owners and chain[-1] in views:
            chain.append(views[chain[-1]].parent)
        *steps, root = chain
        if steps and self._is_own_step(var):
            self.leaving[self._current(var)] = None
        if root in self._owners:
            base = self.of(self._owners[root])
        elif root.constant is not None:
            base = self.of(root.constant)
        else:
            self.roots[root] = None
            base = self._of_root(self._current(root), not any(map(self._is_detached, steps)))
        makers = [self._of_view(step) for step in reversed(steps)]

        def make(*given: Any) -> Any:
            with setting(GRAD_ENABLED, True):
                return functools.reduce(lambda x, step: step(x, given), makers, base(*given))

        return self.tensors.setdefault(var, make if steps else base)

    def _of_root(self, var: Var, has_history: bool) -> Recipe:
        if var in self._owners and var not in self.capture.latest:
            return self.of(self._owners[var])
        if var in self._owners:  # the values that it had before the function wrote to it
            var = self.capture.snapshot(var)._var
        if has_history and not var.stop_gradient:
            self._refuse_split_history(var)
            self.leaving[var] = None
        return self._output(var)

    def _refuse_split_history(self, var: Var) -> None:
        """On the tape, a tensor is one step before and after a write that gradients do not see."""
        while (write := self.capture.makers.get(var)) and write.call.op is ops.overwrite:
            var = cast(Var, write.inputs[0])
            if self._operands[var] > write.tracked:
                raise Unrecordable("hands out a tensor that it used and then changed under no_grad")

    def _is_detached(self, var: Var) -> bool:
        view = self.capture._views[var]
        is_cut = self._current(var).stop_gradient and not self._current(view.parent).stop_gradient
        return view.is_detached or view.call.op is ops.detach or is_cut

    def _is_own_step(self, var: Var) -> bool:
        """Return whether a view needs an edge from the call, and not just the one from its base."""
        now = self._current(var)
        return not now.stop_gradient and (self._is_detached(var) or now in self._operands)

    def _of_view(self, var: Var) -> Callable[[Any, Any], Any]:
        if var in self._views:
            return self._views[var]
        view, current = self.capture._views[var], self._current(var)
        op, attrs = view.call.op, view.call.attrs
        # One that was made under `no_grad` has no history, but follows later writes to its base.
        is_detached = view.is_detached or op is ops.detach
        is_cut = self._is_detached(var) and not is_detached
        sizes = {symbol: self.of(Size.of(symbol)) for symbol in symbols(tuple(attrs.values()))}
        position = view.position and self._output(self.capture.snapshot(view.position)._var)
        if sizes or position:  # the run checks them, before anything has changed
            self._output(current)

        def make(base: Any, given: Any) -> Any:
            if make in (built := given[2]):
                return built[make]
            found = {symbol: size(*given) for symbol, size in sizes.items()}
            real = {name: evaluate(x, found) for name, x in attrs.items()} if sizes else attrs
            base = base.detach() if is_detached else base
            with setting(GRAD_ENABLED, not is_cut):
                if position:
                    base = ops.slice(base, along(attrs["axis"], base.ndim, int(position(*given))))
                elif op is not ops.detach:
                    base = op(base, **real)
            if current in built and current in leaving:
                attach(base, built[current])
            return built.setdefault(make, base)

        leaving = self.leaving
        return self._views.setdefault(var, make)

    def check_memory(self) -> None:
        """Refuse what shares memory in eager mode, and would be a copy here."""
        for var, (array, before) in self.capture.shared.items():
            if var in self.capture.latest or var in self.outputs or differs(before, array):
                raise Unrecordable("shares memory between a tensor and a NumPy array")
        for stacked in self._lists:
            own = aliases.roots_of(self.capture, stacked)
            others = (self.roots.keys() | self._owners.keys()) - own
            is_tracked = any(isinstance(x, Value) and x.requires_grad for x in leaves(stacked))
            if is_tracked or not others.isdisjoint(aliases.memory(self.capture, stacked)):
                raise NeedsPath("hands out a list whose length depends on a tensor")

    # Changes

    def changes(self) -> list[Recipe]:
        """Return a recipe for each change that the function has made to a Python object."""
        changed = [x for x in self.state.holders if differs(x.before, x.now())]
        return [recipe for holder in changed for recipe in self._of_change(holder)]

    def _of_change(self, holder: Holder | Binding) -> list[Recipe]:
        store, after = self.of(holder.store), holder.now()
        if isinstance(holder, Binding):
            return [_applying(write, store, self.of(holder.key), self.of(*after))]
        if isinstance(after, np.ndarray):
            raise Unrecordable("changes a NumPy array")
        if holder.counts:
            changes = holder.changes().items()
            return [_applying(write, store, self.of(key), self.of(x)) for key, x in changes]
        parts, count, is_dict = self._of_all(after), len(after), isinstance(after, dict)

        def change(*given: Any) -> None:
            items = [part(*given) for part in parts]
            refill(store(*given), _paired(items, count) if is_dict else items)

        return [change]
