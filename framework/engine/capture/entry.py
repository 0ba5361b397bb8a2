"""One trace of a function: a guard, a program, and what to do in Python after it."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from paddle import ops

from ..compiler.freezing import Freezing
from ..eager.autograd import leaf_of
from ..eager.dispatcher import EAGER
from ..eager.tape import Leaf
from ..eager.tensor import Parameter, Tensor
from ..graph.blocks import blocks_of, calls_in
from ..graph.nodes import Graph, Var, prune
from ..graph.value import Value
from ..runtime.branching import blocks_run
from ..runtime.stages import Stages
from ..tensor.settings import GRAD_ENABLED, setting
from . import journal
from .effects import Recipe, Recipes, attach
from .failures import unused_risks
from .guard import Guard
from .joins import check_joins
from .recorder import Capture
from .refusal import NeedsPath, Unrecordable, is_interruption
from .runner import Differentiable, Spent, dense, wrapper
from .segments import partition, sources_of
from .stamps import derived_for
from .tape import ZEROS

_STRIDING = ops.slice, ops.transpose, ops.detach, ops.gather


class Failed(Exception):
    """A run has raised an error, and has left no mark."""


class Overlap(Exception):
    """A tensor that the program writes to overlaps another, or does not lie as it assumes."""


def _overlaps(x: Tensor, y: Tensor) -> bool:
    if isinstance(x._array, np.ndarray):
        return np.may_share_memory(x._array, y._array)
    return x._storage is not None and x._storage is y._storage


class Entry:
    guard: Guard
    #: The settings that change what ops do, such as AMP, and the specs of the last call's tensors.
    key: tuple[Any, ...]

    def __init__(self, capture: Capture, recipes: Recipes, returned: Any) -> None:
        """Compile a trace that has just ended, before its changes are taken back."""
        self.place, self.follows_path = capture.place, capture.path is not None
        #: The symbols of its free sizes.
        self.free = [*capture.state.sizes.codes]
        #: Whether it serves other sizes or numbers than it was traced with.
        self.is_general = bool(self.free or capture.free_floats)
        self._result, self._changes = recipes.of(returned), recipes.changes()
        self._note_flags(capture, recipes)
        inputs = list(capture.inputs.values())
        written = {n: capture.latest[var] for n, var in enumerate(inputs) if var in capture.latest}
        self._rewritten: set[int] = set()
        for n, var in written.items():  # a leaf that has been written to keeps its own history
            if not (var.stop_gradient or capture.keeps_history(inputs[n])):
                recipes.leaving[var] = None
                self._rewritten.add(n)
        self._note_grads(capture, recipes)
        segments = self._note_histories(capture, recipes)
        recipes.check_memory()
        #: How many branches and loops it has.
        self.blocks = sum(bool(blocks_of(call)) for call in calls_in(capture.nodes))
        self.float_conditions = capture.float_conditions
        if self.blocks:
            tracked = [var for var in recipes.leaving if var not in self._spent]
            check_joins(capture, recipes.roots, tracked, [*recipes.outputs], segments)
        arrays = (x.value for x in capture.state.things.values() if type(x.value) is np.ndarray)
        #: The NumPy arrays that the trace may have read, which no write must reach.
        self._read = list(map(recipes.position, arrays)) if written else []
        self._count, self._written = len(inputs), list(written)
        #: Whether it has a view of a written input that could be a copy if that were strided.
        self._reshapes = any(
            view.root in inputs and view.root in capture.latest and view.call.op not in _STRIDING
            for view in capture._views.values()
        )
        outputs = [*recipes.outputs, *written.values()]
        self._returned = len(recipes.outputs)
        self._as_tensors = wrapper([x.spec for x in outputs], self.place)
        self._edges = [(n, var) for n, var in enumerate(outputs) if var in recipes.leaving]
        # Backward asks which blocks ran, so they run even if only a gradient goes through them.
        outputs += (x.outputs[0] for part in segments for x in part.nodes if blocks_of(x.call))
        outputs += unused_risks(capture.nodes, outputs)
        self.graph = Graph(inputs, prune(capture.nodes, outputs)[0], outputs)
        self._note_effects(capture)
        passing = [n for n, x in enumerate(capture.inputs) if not x.persistable]
        freezes = not segments and self.place.device.tuning.frozen_bytes
        self._frozen = self._freezable(list(capture.inputs)) if freezes else []
        capture.close()
        self._differentiable = None
        if segments:
            changed = {inputs[n] for n in written}
            lasting = set(inputs).difference(inputs[n] for n in passing)
            self._differentiable = Differentiable(
                capture, self.place, self.graph, segments, changed, lasting
            )
            self.stages = self._differentiable.stages
        else:
            updates = {self._returned + k: n for k, n in enumerate(written)}
            freezing = Freezing([inputs[n] for n in self._frozen])
            self.stages = Stages(self.graph, self.place.device, updates, passing, freezing)

    def _freezable(self, tensors: Sequence[Tensor]) -> list[int]:
        """The positions of the parameters and buffers, unless the function trains any of them."""
        if self._grads or any(isinstance(tensors[n], Parameter) for n in self._written):
            return []
        return [
            n
            for n, x in enumerate(tensors)
            if x.persistable and n not in self._written and not x._shared_storage().is_exposed
        ]

    def _note_flags(self, capture: Capture, recipes: Recipes) -> None:
        """Note the tensors whose `stop_gradient` the function sets, to False and to True."""
        self._turned_on: list[int] = []
        self._turned_off: list[int] = []
        for x, (edge, _, array, _) in capture.state.tensors.items():
            var = capture.inputs.get(x)
            if x._array is not array:
                raise Unrecordable("gives a tensor other memory")
            if x._edge is not edge and x._edge and edge and edge[0].sources:
                raise Unrecordable("cuts off the history of a tensor that it was given")
            if x.stop_gradient != (edge is None):
                (self._turned_off if edge else self._turned_on).append(recipes.position(x))
            elif var and edge is None and not var.stop_gradient:
                self._turned_on.append(recipes.position(x))
                self._turned_off.append(recipes.position(x))

    def _note_grads(self, capture: Capture, recipes: Recipes) -> None:
        self._grads: list[tuple[int, Any]] = []
        #: The same for leaves that the function makes and hands out.
        self._own_grads: list[tuple[Recipe, Recipe]] = []
        for x, grad in capture.tape.grads.items():
            if not isinstance(x, Var):
                is_cleared = isinstance(grad, bool) or grad is ZEROS
                self._grads.append((recipes.position(x), grad if is_cleared else recipes.of(grad)))
            elif x in recipes.tensors:
                self._own_grads.append(
                    (recipes.tensors[x], recipes.of(capture.tape.grad_of(Value(x, capture))))
                )

    def _note_histories(self, capture: Capture, recipes: Recipes) -> list[Any]:
        """Find where the tensors that leave the call lie on the tape. Gives the segments."""
        spent = set(capture.tape.spent)
        for node in capture.nodes:
            if node.tracked and spent and spent.issuperset(sources_of(node)):
                spent.update(node.outputs)
        live = [node for node in capture.nodes if node.outputs[0] not in spent]
        #: For each PyLayer, one of its results and the recipe of its backward function.
        self._customs: dict[Var, Recipe] = {}
        count = -1
        while count < (count := len(recipes.leaving)):  # what a PyLayer keeps leaves the call too
            segments = partition(live, recipes.leaving)
            for node in (x.nodes[0] for x in segments if x.is_custom):
                self._customs[node.outputs[0]] = recipes.of(node.call.attrs["backward"])
        for nodes in (x.nodes for x in segments if not x.is_custom):
            if any(call.op is ops.custom_gradient for call in calls_in(nodes)):
                raise NeedsPath("calls a PyLayer in a branch or a loop on a tensor")
        ends = dict.fromkeys([*recipes.leaving, *(var for x in segments for var in x.sources)])
        self._spent = [var for var in ends if var in spent]
        self._leaves = [var for var in recipes.leaving if capture.is_leaf(var)]
        behind = prune([x for x in capture.nodes if x.tracked], self._spent, effects=False)[1]
        inputs = enumerate(capture.inputs.values())
        self._trained = [n for n, x in inputs if x in behind and not x.stop_gradient]
        return segments

    def _note_effects(self, capture: Capture) -> None:
        calls = list(calls_in(self.graph.nodes))
        #: Whether a run that fails can leave no mark, so that other code may take its place.
        self._is_revocable = not (capture.runs_callback or any("team" in x.attrs for x in calls))
        self._needs_journal = self._is_revocable and any(
            call.is_stateful and call.op is not ops.host_value for call in calls
        )
        if capture.runs_schedule and self._changes:
            raise Unrecordable("changes a Python object that your schedule may read")
        if not self._is_revocable and self.follows_path:
            raise Unrecordable("has an op with effects, and branches that give unlike results")

    def _arrays(self, tensors: Sequence[Tensor], things: Sequence[Any]) -> list[Any]:
        """Dense arrays for inputs among which there are views."""
        for x in map(tensors.__getitem__, self._written):
            others = tensors if x._view else (y for y in tensors if y._view)
            is_odd = not x.is_contiguous() and (self._reshapes or 0 in x._array.strides)
            if is_odd or any(y is not x and _overlaps(x, y) for y in others):
                raise Overlap
            on_host = isinstance(x._array, np.ndarray)
            if on_host and any(np.may_share_memory(x._array, things[n]) for n in self._read):
                raise Overlap
        return [dense(x._array, self.place) if x._view else x._array for x in tensors]

    def _launch(self, arrays: list[Any], sizes: dict[Any, Any], derived: Any) -> tuple[Any, Any]:
        with ExitStack() as stack:
            if self._needs_journal:
                stack.enter_context(journal.transaction())
            ran = stack.enter_context(blocks_run()) if self.blocks else None
            return self.stages.run(arrays, sizes, derived), ran

    def run(self, things: Sequence[Any]) -> Any:
        tensors = things[: self._count]
        arrays = [x._array for x in tensors if x._view is None]
        if len(arrays) < self._count:
            arrays = self._arrays(tensors, things)
        free = self.free
        sizes: dict[Any, Any] = dict(zip(free, things[-len(free) :], strict=True)) if free else {}
        derived = derived_for([tensors[n] for n in self._frozen]) if self._frozen else None
        try:
            if self.blocks or self._needs_journal:
                made, ran = self._launch(arrays, sizes, derived)
            else:
                made, ran = self.stages.run(arrays, sizes, derived), None
        except (Exception, SystemExit) as error:
            # A GPU reports an error late, so that may be one of an earlier op.
            is_foreign = is_interruption(error) or getattr(error, "is_late", False)
            if self._is_revocable and not is_foreign:
                raise Failed from error
            raise
        results = self._as_tensors(made)
        built: dict[Any, Any] = {}
        given = things, results, built
        for n in self._turned_on:
            things[n].stop_gradient = False
        for var in self._leaves:
            built[var] = Leaf(), 0
        if self._spent:
            step = Spent([tensors[n]._edge for n in self._trained])
            step.width = len(self._spent)
            for n, var in enumerate(self._spent):
                built[var] = step, n
        if self._differentiable:
            self._differentiable.track(tensors, made, sizes, ran, built)
        for n, var in self._edges:
            if n < len(results):
                attach(results[n], built[var])
        if self._differentiable:
            self._write(tensors, results[self._returned :])
            for var, recipe in self._customs.items():
                built[var][0].backward = recipe(*given)
        else:
            for n in self._written:
                if tensors[n]._storage:
                    if arrays[n] is not (array := tensors[n]._array):  # but a dense copy of it
                        self.place.device.run(array.__setitem__, ..., arrays[n])
                    tensors[n]._note_write()
        result = self._result(*given)
        for change in self._changes:
            change(*given)
        for n in self._turned_off:
            things[n].stop_gradient = True
        for position, grad in self._grads:
            leaf = getattr(tensor := things[position], "_leaf", None) or leaf_of(tensor)
            if grad is ZEROS:
                leaf.clear(True, tensor._spec)
            elif isinstance(grad, bool):
                leaf.clear(grad)
            else:
                leaf.grad = grad(*given)
        for owner, grad in self._own_grads:
            leaf_of(owner(*given)).grad = grad(*given)
        return result

    def _write(self, tensors: Sequence[Tensor], values: Sequence[Tensor]) -> None:
        for n, new in zip(self._written, values, strict=True):
            with setting(GRAD_ENABLED, n in self._rewritten):
                EAGER.write(tensors[n], new)
            if n in self._rewritten and not tensors[n]._is_view:
                tensors[n]._edge = new._edge  # where its later uses in the call lead
