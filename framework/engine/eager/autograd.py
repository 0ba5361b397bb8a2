"""Walks the tape backwards."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from operator import attrgetter
from pathlib import Path
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.ops.core.interpreter import CURRENT

from ..graph.text import dot_label
from ..tensor.modes import Mode
from ..tensor.settings import GRAD_ENABLED, setting
from ..transforms.vjp import backpropagate, differentiable
from .tape import Edge, Leaf, TapeStep, edge_of
from .tensor import Tensor
from .transfer import transfer

_reducer = attrgetter("reducer")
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
    """Return what averages a leaf's gradient over processes, or None."""
    return (leaf := vars(x).get("_leaf")) and leaf.reducer


def _backpropagate_and_reduce(steps: list[TapeStep], seeds: Any, release: bool) -> None:
    """Walk with each leaf after its last user, so its gradient travels while backward goes on."""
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


def require_tensors(items: Iterable[object]) -> None:
    for x in items:
        if not isinstance(x, Tensor):
            raise invalid_type(f"backward: got a {type(x).__name__}, expected a Tensor")


class EagerTape:
    """The `Tape` of eager mode, whose steps the tensors themselves carry."""

    def __init__(self, mode: Mode) -> None:
        self._mode = mode

    def grad_of(self, x: Tensor) -> Tensor | None:
        leaf = vars(x).get("_leaf")
        return leaf and leaf.grad

    def set_grad(self, x: Tensor, value: Tensor | None) -> None:
        if value is not None and getattr(value, "_spec", None) is not x._spec:
            got = getattr(value, "_spec", type(value).__name__)
            raise invalid_argument(f"grad: got {got}, expected {x._spec} on {x.place}")
        with setting(CURRENT, self._mode), setting(GRAD_ENABLED, False):
            leaf_of(x).grad = value if value is None else ops.copy(value)

    def clear_grad(self, x: Tensor, to_zeros: bool) -> None:
        if leaf := vars(x).get("_leaf"):
            leaf.clear(to_zeros)

    def backward(
        self, outputs: Sequence[Tensor], grads: Sequence[Tensor | None], retain_graph: bool
    ) -> None:
        self.walk(outputs, None, grads, (), retain_graph, False)

    def gradients(
        self,
        outputs: Sequence[Tensor],
        inputs: Sequence[Tensor],
        grads: Sequence[Tensor | None],
        blocked: Sequence[Tensor],
        retain_graph: bool,
        create_graph: bool,
    ) -> list[Tensor | None]:
        require_tensors([*outputs, *inputs, *blocked])
        found = self.walk(outputs, inputs, grads, blocked, retain_graph, create_graph)
        return list(map(differentiable, found)) if create_graph else found

    def walk(
        self,
        outputs: Sequence[Tensor],
        inputs: Sequence[Tensor] | None,
        grads: Sequence[Tensor | None],
        blocked: Sequence[Tensor],
        retain_graph: bool,
        create_graph: bool,
    ) -> list[Tensor | None]:
        """Return the gradients of `inputs`, or without those, add to the `grad` of every leaf."""

        def run() -> list[Tensor | None]:
            CURRENT.set(self._mode)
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
            return [g if g is None or g._view is None else ops.copy(g) for g in results]

        return copy_context().run(run)  # so that not even Ctrl-C can leave the settings changed


class HookHandle:
    def __init__(self, hooks: dict[Any, Callable[..., Any]], hook: Callable[..., Any]) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook

    def remove(self) -> bool:
        """Stop calling the hook. False if it had been removed already."""
        return self._hooks.pop(self._key, None) is not None


def leaf_of(x: Tensor) -> Leaf:
    """Return what holds a tensor's gradient. It outlives changes of `stop_gradient`."""
    attributes = x.__dict__
    return attributes.get("_leaf") or attributes.setdefault("_leaf", Leaf())


def retainer(leaf: Leaf) -> Callable[[Tensor], None]:
    """Return a hook that keeps the last pass's gradient in a leaf."""
    last = None

    def retain(grad: Tensor) -> None:
        """A view gets its gradient in parts if its base was written to between its uses."""
        nonlocal last
        if last is not _PASS.get():
            last, leaf.grad = _PASS.get(), None
        leaf.accumulate(grad.detach())

    return retain
