"""One trace of a function: a guard, a program, and what to do in Python after it."""

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle.devices import Place, current_place
from paddle.ops.interpreter import CURRENT
from paddle.ops.promotion import default_float

from .. import aliases, mode
from ..compiler.stages import Stages
from ..eager.autograd import leaf_of
from ..eager.dispatcher import EAGER
from ..eager.tensor import Tensor
from ..graph.blocks import Block
from ..graph.nodes import Graph, Var, prune
from ..graph.state import GRAD_ENABLED, setting
from ..graph.structure import leaves
from .effects import Recipe, Recipes, roll_back
from .recorder import ZEROS, Capture
from .refusal import Raise, Unrecordable
from .runner import Differentiable, dense, wrapper
from .state import State
from .watcher import Watcher

#: The function, its positional arguments and its keyword arguments.
Arguments = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


def context() -> tuple[Any, ...]:
    """The settings that change what ops do."""
    amp = getattr(CURRENT.get(), "amp", None)
    return amp, GRAD_ENABLED.get(), default_float(), current_place().device


def _has_drawn(state: State, before: Any) -> bool:
    """Whether the function has used NumPy's generator. Other threads may use it meanwhile."""
    if all(map(np.array_equal, before, np.random.get_state())):
        return False
    is_held = any(isinstance(x, np.random.RandomState) for x in state.things)
    return is_held or any(map(state.is_named, np.random.mtrand.__all__))


def _place(arguments: Arguments) -> Place:
    given = (x for x in leaves(arguments[1:]) if isinstance(x, Tensor))
    return next((x.place for x in given), None) or current_place()


def _has_effects(graph: Graph) -> bool:
    """Other than raising an exception."""
    for call in (node.call for node in graph.nodes if node.call.is_stateful):
        blocks = [x for x in leaves(call.attrs) if isinstance(x, Block)]
        is_raise = isinstance(call.attrs.get("action"), Raise)
        if any(_has_effects(block.graph) for block in blocks) or not (blocks or is_raise):
            return True
    return False


class Entry:
    #: Why the function cannot be compiled in this state, if it cannot.
    failure: BaseException | None = None

    def __init__(self, arguments: Arguments, run: Callable[..., Any]) -> None:
        """Trace `run`, which does what the function does. This leaves no mark."""
        state = State()
        watcher = Watcher(state)
        capture = Capture(state, watcher, _place(arguments))
        legacy = np.random.get_state()
        try:
            state.follow("arguments", arguments)
            contextvars.copy_context().run(self._trace, capture, run, *arguments[1:])
            if watcher.refusal:
                raise watcher.refusal
            if _has_drawn(state, legacy):
                raise Unrecordable("seeds NumPy's generator, or draws from it")
        except (Exception, Unrecordable) as failure:
            self.failure, self.guard = watcher.refusal or failure, state.guard([])
        finally:
            roll_back(capture)
            if _has_drawn(state, legacy):
                np.random.set_state(legacy)

    def _trace(self, capture: Capture, run: Callable[..., Any], args: Any, kwargs: Any) -> None:
        state, settings = capture.state, context()
        with mode.scope(fixed=capture):
            with aliases.watched(capture) as checked:
                with capture.watcher.watching():
                    returned = run(*args, **kwargs)
                recipes = Recipes(capture, checked)
                self._result, self._changes = recipes.of(returned), recipes.changes()
            if context() != settings:
                raise Unrecordable("leaves AMP, gradients, the dtype or the device changed")
            if any(map(state.is_named, capture.deferred)):
                raise Unrecordable("reads a learning rate that it also changes")
            self._note_flags(capture, recipes)
            self._grads = [
                (
                    recipes.position(state.numbers[id(x)]),
                    grad if isinstance(grad, bool) or grad is ZEROS else recipes.of(grad),
                )
                for x, grad in capture.grads.items()
                if type(x) is not Var
            ]
            self._compile(capture, recipes)
        self.guard = state.guard(recipes.things)

    def _note_flags(self, capture: Capture, recipes: Recipes) -> None:
        """Tensors whose `stop_gradient` the function sets, to False and to True."""
        self._turned_on: list[Recipe] = []
        self._turned_off: list[Recipe] = []
        for x, (edge, _, array, _) in capture.state.tensors.items():
            var = capture.inputs.get(x)
            if x._array is not array:
                raise Unrecordable("gives a tensor other memory")
            if x._edge is not edge and x._edge and edge and edge[0].sources:
                raise Unrecordable("cuts off the history of a tensor that it was given")
            if x.stop_gradient != (edge is None):
                (self._turned_off if edge else self._turned_on).append(recipes.of(x))
            elif var and edge is None and not var.stop_gradient:
                self._turned_on.append(recipes.of(x))
                self._turned_off.append(recipes.of(x))

    def _compile(self, capture: Capture, recipes: Recipes) -> None:
        self.place, inputs = capture.place, list(capture.inputs.values())
        self._count = len(inputs)
        written = {n: capture.latest[var] for n, var in enumerate(inputs) if var in capture.latest}
        outputs = [*recipes.outputs, *written.values()]
        self._written, self._returned = list(written), len(recipes.outputs)
        self.graph = Graph(inputs, prune(capture.nodes, outputs)[0], outputs)
        spent = set(capture.spent)
        for node in capture.nodes:
            if node.tracked and not spent.isdisjoint(node.inputs):
                spent.update(node.outputs)
        # A leaf that has been written to keeps its own history.
        own = {
            self._returned + k for k, n in enumerate(written) if capture.keeps_history(inputs[n])
        }
        tracked = [
            n for n, x in enumerate(outputs) if not (x.stop_gradient or x in spent or n in own)
        ]
        self._as_tensors = wrapper([var.spec for var in outputs], self.place)
        self._differentiable = None
        if tracked:
            with (
                capture.branching("a PyLayer's backward"),
                capture.watching_backward(self.graph.nodes),
            ):
                changed = {inputs[n] for n in written}
                self._differentiable = Differentiable(capture, self.graph, tracked, changed)
            self.stages = self._differentiable.stages
        else:
            updates = {self._returned + k: n for k, n in enumerate(written)}
            passing = sum(not x.persistable for x in capture.inputs)
            self.stages = Stages(self.graph, self.place.device, updates, passing)
        #: Whether a run that fails has left no mark, so that eager code can take its place.
        self._is_harmless = not (_has_effects(self.graph) or (written and not tracked))

    def _can_run(self, tensors: Sequence[Tensor]) -> bool:
        """Whether the tensors are distinct, and none that is written to overlaps another."""
        if len(set(tensors)) < self._count:
            return False
        shared: list[Any] = [x._storage for x in tensors if x._storage]
        return all(
            (x := tensors[n]).is_contiguous() and shared.count(x._storage) <= 1
            for n in self._written
        )

    def run(self, things: Sequence[Any], eagerly: Callable[[], Any]) -> Any:
        tensors, place = things[: self._count], self.place
        arrays = [x._array for x in tensors if x._view is None]
        if len(arrays) < self._count or len(set(tensors)) < self._count:
            if not self._can_run(tensors):
                return eagerly()
            arrays = [dense(x._array, place) for x in tensors]
        sizes: dict[Any, Any] = {}
        for recipe in self._turned_on:
            recipe(things, (), {}).stop_gradient = False
        made = None
        try:
            if self._differentiable:
                made, ran = self._differentiable.run(arrays, sizes)
            else:
                made = self.stages.run(arrays, sizes)
        except Exception:
            if not self._is_harmless:
                raise
        if made is None:  # it may handle the exception, or have effects before it
            return eagerly()
        results = self._as_tensors(made)
        if self._differentiable:
            self._differentiable.track(tensors, results, made[len(results) :], sizes, ran)
            for n, new in zip(self._written, results[self._returned :], strict=True):
                with setting(GRAD_ENABLED, new._edge is not None):
                    EAGER.write(tensors[n], new)
        else:
            for n in self._written:
                if storage := tensors[n]._storage:
                    storage.version += 1
        given: Any = things, results, {}
        for recipe in self._turned_off:
            recipe(*given).stop_gradient = True
        for position, grad in self._grads:
            tensor = things[position]
            if grad is ZEROS:
                leaf_of(tensor).clear(True, tensor._spec)
            elif isinstance(grad, bool):
                leaf_of(tensor).clear(grad)
            else:
                leaf_of(tensor).grad = grad(*given)
        for change in self._changes:
            change(*given)
        return self._result(*given)
