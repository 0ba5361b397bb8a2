"""Functions whose gradient is written in Python, for both modes."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.devices.places import SCOPED_PLACE
from paddle.engine import Operand, current_mode, pytree, setting
from paddle.ops.core.sizes import may_broadcast_to


class PyLayerContext:
    """What `forward` leaves for `backward`: saved tensors, and any attributes of your own."""

    _name = "PyLayer"
    _kept: list[Any] | None = None
    _constant: Sequence[Any] = ()
    materialize_grads = grad_in_dtype_consistent = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keep tensors for `backward`, which refuses one that has changed since."""
        self._given = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What `save_for_backward` was given."""
        if "_given" in vars(self):
            return self._given
        if self._kept is None:
            raise precondition_not_met(
                f"{self._name}: the tensors saved for its gradient were freed by an earlier "
                "backward pass; pass retain_graph=True to that one"
            )
        return tuple(kept() for kept in self._kept)

    def mark_not_inplace(self, *args: Any) -> None:
        """An input that is returned unchanged is always copied, so this need not be said."""

    def mark_non_differentiable(self, *args: Any) -> None:
        """No gradient flows from these results."""
        self._constant = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether a result that has no gradient gives `backward` zeros, or None."""
        self.materialize_grads = value

    def set_grad_in_dtype_consistent(self, flag: bool) -> None:
        """A gradient always has the dtype of its tensor, whatever this says."""
        self.grad_in_dtype_consistent = flag


def _tensors(tree: Any) -> list[Any]:
    return list(pytree.leaves(tree, Operand))


class _Slot:
    """Stands for a tensor, without keeping it alive."""

    def __init__(self, tensor: Any) -> None:
        self.spec = tensor._spec


class _Call:
    """One use of a PyLayer; see `CustomBackward`."""

    def __init__(self, layer: type["PyLayer"], arguments: Sequence[Any]) -> None:
        self.layer, self.specs = layer, [x._spec for x in _tensors(arguments)]
        self.is_tensor = [isinstance(x, Operand) for x in arguments]
        self.stops = [x.stop_gradient for x in _tensors(arguments)]
        self.context = PyLayerContext()
        self.context._name = layer.__name__
        self._as_result: list[Any] = []  # set while backward runs

    def forward(self, args: Any, kwargs: Any) -> list[Any]:
        context = self.context
        returned = self.layer.forward(context, *args, **kwargs)
        self.form, results = pytree.mapped(_Slot, returned, Operand), _tensors(returned)
        positions = {y: n for n, y in enumerate(results)}
        given = vars(context).pop("_given", ())
        context._kept = [self._keep(x, positions) for x in given]
        return results

    def _keep(self, item: Any, positions: dict[Any, int]) -> Callable[[], Any]:
        if isinstance(item, list | tuple):
            parts, kind = [self._keep(x, positions) for x in item], type(item)
            return lambda: kind(part() for part in parts)
        if not isinstance(item, Operand):
            return lambda: item
        kept, n = current_mode().keep(item, self.layer.__name__), positions.get(item)
        as_result = self._as_result
        if n is None or item.requires_grad:
            return kept
        return lambda: as_result[-1](n, kept()) if as_result else kept()

    def follows(self, result: Any) -> bool:
        return not any(result is x for x in self.context._constant)

    def release(self) -> None:
        self.context._kept = None if self.context._kept else self.context._kept

    def __call__(self, grads: list[Any], as_result: Callable[[int, Any], Any]) -> list[Any]:
        remaining = iter(grads)

        def gradient(slot: _Slot) -> Any:
            grad, spec = next(remaining), slot.spec
            if grad is None and self.context.materialize_grads:
                with setting(SCOPED_PLACE, spec.place):
                    return ops.full(0, spec.shape, spec.dtype)
            return grad

        form = self.form if isinstance(self.form, list | tuple) else [self.form]
        given = [x for x in form if any(isinstance(leaf, _Slot) for leaf in pytree.leaves(x))]
        self._as_result.append(as_result)
        try:
            found = list(
                pytree.leaves(
                    self.layer.backward(self.context, *pytree.mapped(gradient, given, _Slot))
                )
            )
        finally:
            self._as_result.pop()
        return self._checked(found)

    def _checked(self, found: list[Any]) -> list[Any]:
        name, count = self.layer.__name__, len(self.specs)
        if len(found) > count and len(found) == len(self.is_tensor):  # PyTorch's form
            found = [grad for grad, counts in zip(found, self.is_tensor, strict=True) if counts]
        if all(self.stops[len(found) :]):  # The last may be left out, if they want none.
            found += [None] * (count - len(found))
        if len(found) != count:
            raise invalid_argument(
                f"{name}: backward returned {len(found)} gradients, expected one for each of "
                f"{count} tensors that forward got"
            )
        for n, (grad, spec) in enumerate(zip(found, self.specs, strict=True)):
            if grad is None:
                continue
            if not isinstance(grad, Operand) or not may_broadcast_to(spec.shape, grad.dims):
                got = getattr(grad, "_spec", type(grad).__name__)
                raise invalid_argument(f"{name}: backward returned {got} for an input of {spec}")
            grad = grad if grad.dims == spec.shape else ops.sum_to(grad, spec.shape)
            found[n] = ops.convert(grad, spec.dtype)
        return found


class PyLayer:
    """Subclass this with static `forward` and `backward` methods, and call `apply`."""

    @staticmethod
    def forward(ctx: PyLayerContext, *args: Any, **kwargs: Any) -> Any:
        """Give the results. Gradients are not recorded in here."""
        raise NotImplementedError("a PyLayer needs a forward method")

    @staticmethod
    def backward(ctx: PyLayerContext, *args: Any) -> Any:
        """From the gradient of each result, give one for each tensor that `forward` got."""
        raise NotImplementedError("a PyLayer needs a backward method")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Call `forward`, and have `backward` give the gradient."""
        arguments = list(pytree.leaves((args, kwargs)))
        call, inputs = _Call(cls, arguments), _tensors(arguments)
        results = iter(
            current_mode().with_gradient(lambda: call.forward(args, kwargs), inputs, call)
        )
        call.context._constant = ()
        return pytree.mapped(lambda _: next(results), call.form, _Slot)


Function = PyLayer
