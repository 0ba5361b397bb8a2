"""Gradients of eager tensors, and the parts of `Tensor` that deal with them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from operator import attrgetter
from pathlib import Path
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.ops.core.interpreter import CURRENT

from ..graph.text import dot_label
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.vjp import backpropagate
from .dispatcher import EAGER
from .tape import Edge, Leaf, TapeStep, edge_of
from .tensor import DETACHED, Tensor
from .transfer import transfer

_current, _reducer = CURRENT.get, attrgetter("reducer")
#: Tells one backward pass from another.
_PASS: ContextVar[object] = ContextVar("backward_pass", default=None)


def _steps_behind(edges: Iterable[Edge], blocked: set[Edge | None]) -> list[TapeStep]:
    seen = {edge[0] for edge in edges}
    pending = list(seen)
    while pending:
        for edge in pending.pop().sources:
            if edge is not None and edge[0] not in seen and edge not in blocked:
                seen.add(edge[0])
                pending.append(edge[0])
    return sorted(seen, key=attrgetter("order"))


def draw_history(outputs: Sequence[Tensor], folder: str | None) -> None:
    """Write the steps that backward will walk to `backward.dot` in a folder, if there is one."""
    if folder is None:
        return
    lines = []
    for step in _steps_behind([edge for y in outputs if (edge := edge_of(y))], set()):
        lines.append(f"{step.order} [label={dot_label(step.name)}]")
        lines += [f"{step.order} -> {edge[0].order}" for edge in step.sources if edge]
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "backward.dot").write_text("\n".join(["digraph {", *lines, "}\n"]), "utf-8")


def _seed(y: Tensor, grad: Tensor | None) -> Tensor:
    if grad is None:
        return ops.full_like(y, 1)
    if not isinstance(grad, Tensor) or grad.dims != y.dims:
        got = getattr(grad, "_spec", type(grad).__name__)
        raise invalid_argument(f"backward: got the gradient {got} for a tensor of {y._spec}")
    return ops.cast(transfer(grad, y.place), y.dtype)  # a new tensor, which a leaf may keep


def reducer_of(x: Any) -> Any:
    """What averages a leaf's gradient over processes, or None."""
    return (leaf := vars(x).get("_leaf")) and leaf.reducer


def _backpropagate_and_reduce(steps: list[TapeStep], seeds: Any, release: bool) -> None:
    """Each leaf follows its last user, so that its gradient travels while backward goes on."""
    places: dict[TapeStep, float] = {}
    for step in steps:
        for edge in step.sources:
            if edge and edge[0].reducer:
                places.setdefault(edge[0], step.order - 0.5)
    steps.sort(key=lambda step: places.get(step, step.order))
    reducers = sorted({step.reducer for step in steps} - {None}, key=attrgetter("order"))
    with ExitStack() as stack:
        for reducer in reversed(reducers):
            # Buckets of two reducers could start in another order on another process.
            stack.enter_context(reducer.during(steps, overlaps=len(reducers) == 1))
        backpropagate(steps, seeds, None, release=release)


def run_backward(
    outputs: Sequence[Tensor],
    grads: Sequence[Tensor | None],
    inputs: Sequence[Tensor] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
    blocked: Sequence[Tensor] = (),
) -> list[Tensor | None]:
    """Give the gradients of `inputs`, or without those, add to the `grad` of every leaf."""
    for x in (*outputs, *(inputs or ()), *blocked):
        if not isinstance(x, Tensor):
            raise invalid_type(f"backward: got a {type(x).__name__}, expected a Tensor")
    if inputs is None and (keeper := _current().mode.keeper):
        keeper.backward(outputs, grads, retain_graph)
        return []

    def walk() -> list[Tensor | None]:
        CURRENT.set(EAGER)
        _PASS.set(object())
        GRAD_ENABLED.set(create_graph)
        pairs = zip(outputs, grads, strict=True)
        seeds = [(edge, _seed(y, grad)) for y, grad in pairs if (edge := edge_of(y))]
        stopped = set(map(edge_of, blocked))
        steps = _steps_behind([edge for edge, _ in seeds], stopped)
        if inputs is None and any(map(_reducer, steps)):
            _backpropagate_and_reduce(steps, seeds, release=not retain_graph)
            return []
        keys = [edge_of(x) for x in inputs or ()]
        targets = None if inputs is None else set(keys) - {None}
        found = backpropagate(steps, seeds, targets, stopped, release=not retain_graph)
        results = [found.get(key) for key in keys]
        return [grad if grad is None or grad._view is None else ops.copy(grad) for grad in results]

    return copy_context().run(walk)  # so that not even Ctrl-C can leave the settings changed


class HookHandle:
    def __init__(self, hooks: dict[Any, Callable[..., Any]], hook: Callable[..., Any]) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook

    def remove(self) -> bool:
        """Stop calling the hook. False if it had been removed already."""
        return self._hooks.pop(self._key, None) is not None


def leaf_of(x: Tensor) -> Leaf:
    """What holds a tensor's gradient. It outlives changes of `stop_gradient`."""
    attributes = x.__dict__
    return attributes.get("_leaf") or attributes.setdefault("_leaf", Leaf())


def _retainer(leaf: Leaf) -> Callable[[Tensor], None]:
    last = None

    def retain(grad: Tensor) -> None:
        """A view gets its gradient in parts if its base was written to between its uses."""
        nonlocal last
        if last is not _PASS.get():
            last, leaf.grad = _PASS.get(), None
        leaf.accumulate(grad.detach())

    return retain


class GradientMethods:
    """Added to `Tensor` below."""

    @property
    def stop_gradient(self: Any) -> bool:
        """Whether gradients stop here. Setting it to False on such a tensor makes it a leaf."""
        return edge_of(self) is None

    @stop_gradient.setter
    def stop_gradient(self: Any, value: bool) -> None:
        if bool(value) != self.stop_gradient:
            self._edge = None if value else (leaf_of(self), 0)
            if self._view:
                self._note_memory()
                self._view = DETACHED

    @property
    def is_leaf(self: Any) -> bool:
        """Whether the tensor came from no op that gradients flow through."""
        edge = edge_of(self)
        return edge is None or isinstance(edge[0], Leaf)

    @property
    def grad(self: Any) -> Tensor | None:
        """The sum of what `backward` has found for this leaf since it was last cleared."""
        if keeper := _current().mode.keeper:
            return keeper.grad_of(self)
        leaf = vars(self).get("_leaf")
        return leaf and leaf.grad

    @grad.setter
    def grad(self: Any, value: Tensor | None) -> None:
        if keeper := _current().mode.keeper:
            return keeper.set_grad(self, value)
        if value is not None and getattr(value, "_spec", None) is not self._spec:
            got = getattr(value, "_spec", type(value).__name__)
            raise invalid_argument(f"grad: got {got}, expected {self._spec} on {self.place}")
        with setting(CURRENT, EAGER), setting(GRAD_ENABLED, False):
            leaf_of(self).grad = value if value is None else ops.copy(value)

    def backward(
        self: Any,
        grad_tensor: Tensor | None = None,
        retain_graph: bool = False,
        *,
        dump_backward_graph_path: str | None = None,
    ) -> None:
        """Add this tensor's gradient, weighted by `grad_tensor` if given, to leaves' `grad`."""
        draw_history([self], dump_backward_graph_path)
        run_backward([self], [grad_tensor], retain_graph=retain_graph)

    def clear_gradient(self: Any, set_to_zero: bool = True) -> None:
        """Set `grad` to zeros, or to None."""
        if keeper := _current().mode.keeper:
            keeper.clear_grad(self, bool(set_to_zero))
        elif leaf := vars(self).get("_leaf"):
            leaf.clear(set_to_zero)

    clear_grad = clear_gradient

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
        """Call `hook` with this tensor's gradient. What it returns, unless None, replaces that."""
        edge = edge_of(self)
        if edge is None:
            raise precondition_not_met("register_hook: got a tensor that stops gradients")
        step, result = edge
        step.hooks = step.hooks or {}
        return HookHandle(step.hooks.setdefault(result, {}), hook)

    def retain_grads(self: Any) -> None:
        """Keep the last pass's gradient of the present values in `grad`, though not a leaf."""
        if not self.is_leaf:
            self.register_hook(_retainer(leaf_of(self)))


for _name, _member in vars(GradientMethods).items():
    if not _name.startswith("__"):
        setattr(Tensor, _name, _member)
