"""What a traced function returns and changes in Python, as recipes that each call follows."""

import copy
import functools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from paddle.ops.sizes import Size, evaluate, symbols

from ..eager.tensor import Tensor
from ..graph.nodes import Var
from ..graph.structure import children, rebuilt
from ..graph.value import Value
from ..tensor_array import TensorArray
from .recorder import Capture
from .refusal import Unrecordable
from .state import MISSING, differs, is_immutable, refill

#: Takes the things that the guard gave, the run's results, and what has been built in this call.
Recipe = Callable[[Sequence[Any], Sequence[Any], dict[int, Any]], Any]


class Recipes:
    def __init__(self, capture: Capture, checked: Callable[[Any], Any]) -> None:
        self.capture, self.state, self._checked = capture, capture.state, checked
        #: The things that the guard has to give, and the values that the run has to, by position.
        self.things = {self.state.numbers[id(x)]: n for n, x in enumerate(capture.inputs)}
        self.outputs: dict[Var, int] = {}
        self._recipes: dict[int, Any] = {}
        self._owners = {var: x for x, var in capture.inputs.items()}

    def position(self, number: int) -> int:
        return self.things.setdefault(number, len(self.things))

    def thing(self, number: int) -> Recipe:
        position = self.position(number)
        return lambda things, results, built: things[position]

    def output(self, var: Var) -> int:
        return self.outputs.setdefault(var, len(self.outputs))

    def of(self, item: Any) -> Recipe:
        if id(item) in self.state.numbers:
            return self.thing(self.state.numbers[id(item)])
        if isinstance(item, Value):
            return self._of_value(self._checked(item)._var)
        if isinstance(item, Size):
            position = self.output(self.capture.identify(item))
            return lambda things, results, built: results[position]
        if is_immutable(item) or isinstance(item, type):
            return lambda *_: item
        key = id(item)
        if key not in self._recipes:
            self._recipes[key] = None
            self._recipes[key] = self._of_container(item), item
        if not self._recipes[key]:
            raise Unrecordable("makes an object that holds itself")
        make = self._recipes[key][0]

        def once(things: Any, results: Any, built: dict[int, Any]) -> Any:
            return (
                built[key] if key in built else built.setdefault(key, make(things, results, built))
            )

        return once

    def _of_value(self, var: Var) -> Recipe:
        """A view is made again from its base, so that the two share memory as in eager mode."""
        capture, views = self.capture, []
        while (
            var not in self._owners and (view := capture._views.get(var)) and not view.is_detached
        ):
            views.append(var)
            var = view.parent
        root = self._of_root(var)
        if not views:
            return root
        steps = list(map(self._of_view, reversed(views)))
        return lambda *given: functools.reduce(lambda x, step: step(x, given), steps, root(*given))

    def _of_root(self, var: Var) -> Recipe:
        if var in self._owners:
            return self.of(self._owners[var])
        if var.constant is not None:
            return self.of(var.constant)
        position = self.output(self._current(var))
        return lambda things, results, built: results[position]

    def _current(self, var: Var) -> Var:
        if var not in self.capture.known:
            raise Unrecordable("lets a tensor out of a branch or a loop by a side way")
        return self.capture.current(var)

    def _of_view(self, var: Var) -> Callable[[Any, Any], Any]:
        call, current = self.capture._views[var].call, self._current(var)
        op, attrs = call.op, call.attrs
        sizes = {symbol: self.of(Size.of(symbol)) for symbol in symbols(tuple(attrs.values()))}
        if sizes:  # the run checks them, before anything has changed
            self.output(current)
        is_detached = current.stop_gradient

        def make(base: Any, given: Any) -> Any:
            found = {symbol: size(*given) for symbol, size in sizes.items()}
            real = {name: evaluate(x, found) for name, x in attrs.items()} if sizes else attrs
            return op(base.detach() if is_detached else base, **real)

        return make

    def _of_container(self, item: Any) -> Recipe:
        if isinstance(item, TensorArray):
            stacked = self.of(item.stacked)
            return lambda *given: list(() if item.stacked is None else stacked(*given))
        if (parts := children(item)) is not None:
            recipes = [self.of(part) for part in parts.values()]
            return lambda *given: rebuilt(item, [recipe(*given) for recipe in recipes])
        is_plain = type(item).__new__ is object.__new__ or type(item) is types.SimpleNamespace
        if not (is_plain and hasattr(item, "__dict__")) or isinstance(item, Tensor):
            raise Unrecordable(f"makes a {type(item).__name__} that outlives the call")
        attributes = self.of(dict(vars(item)))

        def make(*given: Any) -> Any:
            twin = copy.copy(item)
            vars(twin).update(attributes(*given))
            return twin

        return make

    def changes(self) -> list[Recipe]:
        """A recipe for each change that the function has made to a Python object."""
        recipes = []
        for holder in self.state.holders:
            number, store, before = holder
            if differs(before, after := self.state.now(holder)):
                recipes.append(self._of_change(self.thing(number), store, before, after))
        return recipes

    def _of_change(self, owner: Recipe, store: Any, before: Any, after: Any) -> Recipe:
        if isinstance(after, list):
            items = self.of(after)
            return lambda *given: refill(owner(*given), items(*given))
        if not isinstance(store, dict):
            raise Unrecordable("changes a NumPy array, a class or a slot")
        gone = self.of([key for key in before if key not in after])
        changed = self.of(
            [item for item in after.items() if before.get(item[0], MISSING) is not item[1]]
        )

        def change(*given: Any) -> None:
            target = owner(*given)
            for key in gone(*given):
                del target[key]
            target.update(changed(*given))

        return change


def roll_back(capture: Capture) -> None:
    """Undo what a trace has done to Python objects and to tensors' flags."""
    state = capture.state
    for holder in state.holders:
        number, store, before = holder
        if not differs(before, after := state.now(holder)):
            continue
        if isinstance(store, dict):  # in place, since it may be a module that other threads use
            for key in after.keys() - before.keys():
                del store[key]
            store.update(
                item for item in before.items() if after.get(item[0], MISSING) is not item[1]
            )
            if list(store) != list(before) and "__builtins__" not in store:
                refill(store, before)
        elif isinstance(store, Mapping):
            owner = state.things[number]
            for key in after.keys() | before.keys():
                if (value := before.get(key, MISSING)) is not after.get(key, MISSING):
                    delattr(owner, key) if value is MISSING else setattr(owner, key, value)
        else:
            refill(store, before)
    for x, fields in state.tensors.items():
        x._edge, x._view, x._array, x._spec = fields
