"""Records eager code: its tensors stay real, and `backward` and `grad` work as on the tape."""

import copy
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from operator import attrgetter
from typing import Any

from paddle import ops
from paddle.devices import Place
from paddle.ops import Op

from .. import mode
from ..eager.autograd import reducer_of
from ..eager.tensor import Tensor
from ..graph.backward import differentiate
from ..graph.nodes import Call, Node, Origin, Var, prune, user_line
from ..graph.recorder import Recorder
from ..graph.state import GRAD_ENABLED, setting
from ..graph.value import Value
from .reach import has_blocks, reached
from .refusal import Awaiting, Unrecordable
from .state import State, differs
from .watcher import Watcher


class Capture(Recorder):
    why_unreadable = "under to_static its values exist only when the function has been compiled"
    imitates = Tensor

    def __init__(self, state: State, watcher: Watcher, place: Place) -> None:
        super().__init__()
        self.state, self.watcher, self.place, self.keeper = state, watcher, place, self
        self.inputs: dict[Tensor, Var] = {}
        #: What each leaf's `grad` has become: a tensor, or the argument of `clear_gradient`.
        self.grads: dict[Any, Any] = {}
        #: The values whose history a `backward` has used up.
        self.spent: set[Var] = set()
        #: Attributes that only a run changes, so that the function must not read them.
        self.deferred: set[str] = set()
        self._rewritten: set[Var] = set()

    def origin(self) -> Origin:
        return user_line(sys._getframe(1))

    def apply(self, op: Op, operands: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        if op.composition and not op.is_built_in:  # it may read any Python value
            return super().apply(op, operands, attrs)
        with self.watcher.watching(False):
            return super().apply(op, operands, attrs)

    def _append(self, call: Call, inputs: tuple[Var | None, ...]) -> tuple[Var, ...]:
        self.keeps_symbols |= call.is_dynamic  # eager code must never see -1 as a size
        return super()._append(call, inputs)

    def adopt(self, x: Any) -> Var:
        if x not in self.state.tensors:
            raise Unrecordable("uses a tensor that cannot be reached from its arguments or globals")
        if x.place != self.place:
            raise Unrecordable(f"uses tensors on both {self.place} and {x.place}")
        if x not in self.inputs:
            self.inputs[x] = self.new_input(x._spec.on(None), x.stop_gradient)._var
        var = self.inputs[x]
        if var.stop_gradient == x.stop_gradient or var in self.latest:
            return var
        if var.stop_gradient:
            raise Unrecordable("turns on the gradient of a tensor that it has used already")
        return super().apply(ops.detach, (Value(var, self),), {})._var

    def write(self, target: Any, value: Any) -> None:
        root = self.identify(target)
        root = self._views[root].root if root in self._views else root
        if GRAD_ENABLED.get():
            tensor = next((x for x, var in self.inputs.items() if var is root), None)
            if self._is_leaf(root if tensor is None else tensor):
                raise Unrecordable("writes to a leaf while gradients are recorded")
            self._rewritten.add(root)
        super().write(target, value)

    def keeps_history(self, var: Var) -> bool:
        """Whether gradients have seen none of the writes to an input."""
        return var not in self._rewritten

    @contextmanager
    def branching(self, where: str = "a branch or a loop on a tensor") -> Iterator[None]:
        holders, now = self.state.holders, self.state.now
        with self.watcher.watching(False):
            before = list(map(now, holders))
        yield
        before += [holder.before for holder in holders[len(before) :]]
        with self.watcher.watching(False):
            if any(map(differs, before, map(now, holders))):
                raise Unrecordable(f"changes a Python object in {where}")

    def defer(self, method: Any, *arguments: Any) -> None:
        with self.watcher.watching(False):
            twin = copy.deepcopy(method.__self__)
            before = dict(vars(twin), verbose=False)
            vars(twin).update(before)
            method.__func__(twin, *arguments)
        self.deferred |= {
            name for name, value in vars(twin).items() if value is not before.get(name)
        }
        ops.host_effect(action=lambda: method(*arguments))

    # The gradients of leaves

    def _is_leaf(self, x: Tensor | Var) -> bool:
        if isinstance(x, Var):
            return not x.stop_gradient and not (x in self.makers and self.makers[x].tracked)
        return x.is_leaf and not x.stop_gradient

    def _key(self, x: Any) -> Any:
        if isinstance(x, Value):
            return x._var
        if x not in self.state.tensors:
            self.adopt(x)
        return x

    def _first_grad(self, x: Tensor, zeros_count: bool) -> Any:
        """The gradient that a tensor had before the call, which the guard then checks."""
        state, leaf = self.state, vars(x).get("_leaf")
        found = f"(x := {state.variable(x)}.__dict__.get('_leaf'))"
        if leaf is None or not (leaf._grad is not None or (zeros_count and leaf._zeros)):
            state.require(f"not {found} or x._grad is None" + " and not x._zeros" * zeros_count)
            return None
        with self.watcher.watching(False):
            state.follow(f"{found}.grad", leaf.grad)
        return leaf.grad

    def grad_of(self, x: Any, zeros_count: bool = True) -> Any:
        key = self._key(x)
        grad = self.grads.get(key)
        if grad is True and zeros_count:  # cleared to zeros, if there was one
            had = isinstance(key, Var) or self._first_grad(key, True) is not None
            self.grads[key] = ops.full_like(x, 0) if had else False
        elif key not in self.grads and not isinstance(key, Var):
            return self._first_grad(key, zeros_count)
        elif grad is ZEROS and zeros_count:
            self.grads[key] = ops.full_like(x, 0)
        return self.grads[key] if isinstance(self.grads.get(key), Value | Tensor) else None

    def set_grad(self, x: Any, value: Any) -> None:
        with setting(GRAD_ENABLED, False):
            self.grads[self._key(x)] = False if value is None else ops.copy(value)

    def clear_grad(self, x: Any, to_zeros: bool) -> None:
        key = self._key(x)
        now = self.grads.get(key, True)
        self.grads[key] = to_zeros and (now if isinstance(now, bool) else ZEROS)

    def watching_backward(self, nodes: Sequence[Node]) -> AbstractContextManager[None]:
        """Watching is slow, so it is on only if these nodes' gradients may run the user's code."""
        used_ops = {node.call.op for node in nodes}
        is_ours = all(op.is_built_in for op in used_ops) and ops.custom_gradient not in used_ops
        return self.watcher.watching(has_blocks(nodes) or not is_ours)

    def backward(self, outputs: Sequence[Any], grads: Sequence[Any], retain_graph: bool) -> None:
        ends = [self.current(self.identify(y)) for y in outputs]
        nodes, used = prune([node for node in self.nodes if node.tracked], ends, effects=False)
        if not self.spent.isdisjoint(used):
            raise Unrecordable("goes backward through one history twice")
        tensors = [x for x, var in self.inputs.items() if var in used and not var.stop_gradient]
        for x in tensors:
            name = self.state.variable(x)
            if not x.is_leaf or (x._edge and x._edge[0].hooks):
                raise Unrecordable("goes backward to a tensor that has hooks or a history")
            self.state.require(f"not (x := {name}._edge) or not (x[0].sources or x[0].hooks)")
        inputs = set(self.inputs.values())
        own = [var for var in self.known & used - inputs if self._is_leaf(var)]
        leaves: list[Any] = [*tensors, *(Value(var, self) for var in own)]
        with self.watching_backward(nodes):
            found = mode.gradients(outputs, leaves, grads)
        if has_blocks(nodes):  # a `grad` that is None stays so, if the run takes another way
            sure = reached(nodes, ends, None)
            for x, grad in zip(leaves, found, strict=True):
                if grad is not None and self.identify(x) not in sure and self.grad_of(x) is None:
                    raise Awaiting("has a branch or a loop with a tensor that has no gradient yet")
        with mode.scope(amp=None), setting(GRAD_ENABLED, False):
            for x, grad in zip(leaves, found, strict=True):
                if grad is None:
                    continue
                if (total := self.grad_of(x, zeros_count=False)) is None:
                    self.set_grad(x, grad)
                else:
                    self.write(total, total + grad)
        for reducer in sorted(set(map(reducer_of, tensors)) - {None}, key=attrgetter("order")):
            reducer.after_backward()
        if not retain_graph:
            self.spent.update(var for node in nodes for var in node.outputs)

    def gradients(
        self, outputs: Sequence[Var], inputs: Sequence[Var]
    ) -> tuple[list[Var], list[Any]]:
        """Record a backward pass. Gives new inputs for the outputs' gradients, and the results."""
        grads = [self.new_input(var.spec, stop_gradient=False) for var in outputs]
        seeds = [(Value(var, self), grad) for var, grad in zip(outputs, grads, strict=True)]
        with mode.scope(fixed=self, amp=None), setting(GRAD_ENABLED, True):
            found = differentiate(self, seeds, [Value(var, self) for var in inputs])
        return [grad._var for grad in grads], [
            x if x is None else self.current(x._var) for x in found
        ]


#: In `Capture.grads`: a gradient that was made in this call, and then cleared to zeros.
ZEROS: Any = object()
