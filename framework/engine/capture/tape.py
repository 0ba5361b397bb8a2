"""Records `backward`, `paddle.grad` and the `grad` of leaves, to work as on eager mode's tape."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from paddle import ops

from .. import mode
from ..eager.autograd import leaf_of, reducer_of
from ..eager.tensor import Tensor
from ..graph.nodes import Node, Var, prune
from ..graph.value import Value
from ..tensor.modes import current_mode
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.vjp import recorded_gradients, saves_values
from .reach import has_blocks, reached
from .refusal import NeedsPath, Unrecordable

if TYPE_CHECKING:
    from .recorder import Capture

#: In `RecordedTape.grads`: a gradient that was made in this call, and then cleared to zeros.
ZEROS: Any = object()


class RecordedTape:
    """The `Tape` of a capture. Each run gives the leaves the gradients that it notes."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        #: What each leaf's `grad` has become: a tensor, or the argument of `clear_gradient`.
        self.grads: dict[Any, Any] = {}
        #: The values whose history a `backward` has used up.
        self.spent: set[Var] = set()

    def _key(self, x: Any) -> Any:
        capture = self._capture
        if isinstance(x, Value):
            if capture.aliases.may_pass([x._var]):
                raise NeedsPath("uses the grad of a tensor that a branch or a loop gives")
            return x._var
        if x not in capture.state.tensors:
            capture.adopt(x)
        return x

    def _first_grad(self, x: Tensor, zeros_count: bool) -> Any:
        """Return the gradient that a tensor had before the call, which the guard then checks."""
        state, leaf = self._capture.state, vars(x).get("_leaf")
        found = "(x := getattr({}, '_leaf', None))"
        if leaf is None or not (leaf._grad is not None or (zeros_count and leaf._zeros)):
            state.require(x, f"not {found} or x._grad is None" + " and not x._zeros" * zeros_count)
            return None
        with self._capture.watcher.watching(False):
            code, _, path = state.things[id(x)]
            state.follow(f"{found.format(code)}.grad", leaf.grad, f"{path}.grad")
        return leaf.grad

    def _as_grad(self, x: Any, value: Any) -> Any:
        """Return a new tensor in the dtype that a leaf holds its gradient in."""
        if isinstance(x, Value) or not x.dtype.is_half:
            return ops.copy(value)
        is_wide = "_leaf" in vars(x) and leaf_of(x).is_wide
        self._capture.state.require(
            x, f"getattr({{}}.__dict__.get('_leaf'), 'is_wide', False) is {is_wide}"
        )
        with mode.uncast():
            return ops.cast(value, x.dtype.widened if is_wide else x.dtype)

    def grad_of(self, x: Any, zeros_count: bool = True) -> Any:
        key = self._key(x)
        grad = self.grads.get(key)
        if grad is True and zeros_count:  # cleared to zeros, if there was one
            had = not isinstance(key, Var) and self._first_grad(key, True) is not None
            self.grads[key] = self._as_grad(x, ops.full_like(x, 0)) if had else False
        elif key not in self.grads and not isinstance(key, Var):
            return self._first_grad(key, zeros_count)
        elif grad is ZEROS and zeros_count:
            self.grads[key] = self._as_grad(x, ops.full_like(x, 0))
        return self.grads[key] if isinstance(self.grads.get(key), Value | Tensor) else None

    def set_grad(self, x: Any, value: Any) -> None:
        if value is not None and value._spec.on(None) is not x._spec.on(None):
            raise Unrecordable("sets a gradient that does not fit its tensor")
        with setting(GRAD_ENABLED, False):
            self.grads[self._key(x)] = False if value is None else self._as_grad(x, value)

    def clear_grad(self, x: Any, to_zeros: bool) -> None:
        key = self._key(x)
        now = self.grads.get(key, True)
        self.grads[key] = to_zeros and (now if isinstance(now, bool) else ZEROS)

    def _history(self, outputs: Sequence[Any]) -> tuple[Any, ...]:
        """Return the ends of a backward pass, its nodes, their values, and the inputs there."""
        capture = self._capture
        ends = [capture.current(capture.identify(y)) for y in outputs]
        capture.aliases.told.update(map(capture.identify, outputs))
        nodes = [node for node in capture.nodes if node.tracked]
        used = reached(nodes, ends, ()) if not has_blocks(nodes) else prune(nodes, ends, False)[1]
        nodes = [node for node in nodes if not used.isdisjoint(node.outputs)]
        tensors = [x for x, var in capture.inputs.items() if var in used and not var.stop_gradient]
        return ends, nodes, used, tensors

    def _require_plain(self, x: Tensor, is_leaf: bool) -> None:
        """Require a tensor to have no hooks and no history, which the tape would go on into."""
        if x._edge and (x._edge[0].hooks or (is_leaf and x._edge[0].sources)):
            raise Unrecordable("goes backward to a tensor that has hooks or a history")
        more = "x[0].sources or " * is_leaf
        self._capture.state.require(x, f"not (x := {{}}._edge) or not ({more}x[0].hooks)")

    def _differentiated(self, nodes: Sequence[Node], retain_graph: bool, *arguments: Any) -> Any:
        """Record a backward pass through some nodes, and note what it frees."""
        capture = self._capture
        if not self.spent.isdisjoint(var for node in nodes for var in node.outputs):
            raise Unrecordable("goes backward through one history twice")
        # Watching is slow, so it is on only if the gradients may run the user's code.
        is_ours = all(x.call.op.is_built_in and x.call.op is not ops.custom_gradient for x in nodes)
        with capture.watcher.watching(has_blocks(nodes) or not is_ours):
            found = recorded_gradients(capture, *arguments)
        with capture.watcher.watching(False):
            for node in () if retain_graph else nodes:
                if not self.spent.isdisjoint(node.inputs) or saves_values(node):
                    self.spent.update(node.outputs)
        return found

    def gradients(
        self,
        outputs: Sequence[Any],
        inputs: Sequence[Any],
        grads: Sequence[Any],
        blocked: Sequence[Any],
        retain_graph: bool,
        create_graph: bool,
    ) -> list[Any]:
        """Record `paddle.grad`."""
        capture = self._capture
        if current_mode() is not capture:
            raise NeedsPath("takes a gradient in a branch or a loop on a tensor")
        ends, nodes, used, tensors = self._history(outputs)
        given = {x for x in inputs if not isinstance(x, Value)}
        for x in tensors if given else ():
            self._require_plain(x, is_leaf=bool(given - {x}))
        targets = {capture.identify(x) for x in inputs}
        if capture.aliases.may_pass(map(capture.root_of, targets)):
            raise NeedsPath("takes the gradient of a tensor that a branch or a loop gives")
        targets.update([*map(capture.current, targets)])
        if has_blocks(nodes) and not targets & used <= reached(nodes, ends, None):
            raise NeedsPath("takes a gradient that only some paths through a branch give")
        ahead = []
        for node in nodes:
            if not targets.isdisjoint(node.inputs):
                ahead.append(node)
                targets.update(node.outputs)
        return self._differentiated(
            ahead, retain_graph, outputs, inputs, grads, blocked, create_graph
        )

    def backward(self, outputs: Sequence[Any], grads: Sequence[Any], retain_graph: bool) -> None:
        capture = self._capture
        ends, nodes, used, tensors = self._history(outputs)
        for x in tensors:
            self._require_plain(x, is_leaf=True)
        inputs = set(capture.inputs.values())
        own = [var for var in capture.known & used - inputs if capture.is_leaf(var)]
        leaves: list[Any] = [*tensors, *(Value(var, capture) for var in own)]
        targets = [Value(var, capture) for var in (*map(capture.inputs.__getitem__, tensors), *own)]
        found = self._differentiated(nodes, retain_graph, outputs, targets, grads)
        if has_blocks(nodes):  # a `grad` that is None stays so, if the run takes another path
            sure = reached(nodes, ends, None)
            for x, target, grad in zip(leaves, targets, found, strict=True):
                if grad is not None and target._var not in sure and self.grad_of(x) is None:
                    raise NeedsPath("has a branch or a loop with a tensor that has no gradient yet")
        with mode.uncast(), setting(GRAD_ENABLED, False):
            for x, grad in zip(leaves, found, strict=True):
                if grad is None:
                    continue
                if (total := self.grad_of(x, zeros_count=False)) is None:
                    self.set_grad(x, grad)
                else:
                    capture.write(total, total + grad)
        for reducer in sorted(set(map(reducer_of, tensors)) - {None}, key=attrgetter("order")):
            reducer.after_backward()
