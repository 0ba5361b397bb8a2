"""Derivatives of a function at a point, which Paddle has in `incubate.autograd`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import ops
from paddle.devices.errors import invalid_argument
from paddle.engine import GRAD_ENABLED, Tensor, differentiable, mode, setting

from . import autograd

Tensors = Tensor | Sequence[Tensor]


def _listed(x: Any) -> list[Any]:
    return list(x) if isinstance(x, Sequence) else [x]


def _like(given: Tensors, results: Sequence[Tensor]) -> Any:
    return tuple(results) if isinstance(given, Sequence) else results[0]


def _own(x: Tensor) -> Tensor:
    """An argument whose gradient is its own, even if the same tensor is given twice."""
    return differentiable(x.detach()) if x.stop_gradient else x.clone()


def _zeros(x: Tensor) -> Tensor:
    return differentiable(ops.full_like(x, 0))


def _seeds(name: str, v: Tensors | None, tensors: Sequence[Tensor]) -> list[Tensor]:
    if v is None:
        return [ops.full_like(x, 1) for x in tensors]
    found, expected = ([list(x.dims) for x in each] for each in (_listed(v), tensors))
    if found != expected:
        raise invalid_argument(f"{name}: got v of shapes {found}, expected {expected}")
    return _listed(v)


def _pull(ys: Sequence[Tensor], xs: Sequence[Tensor], seeds: Sequence[Tensor]) -> list[Tensor]:
    """The gradients of `xs`, which are zeros where `ys` do not depend on them."""
    used = [n for n, y in enumerate(ys) if not y.stop_gradient]
    ys, seeds = [ys[n] for n in used], [seeds[n] for n in used]
    grads = mode.gradients(ys, xs, seeds, retain_graph=True, create_graph=True)
    return [_zeros(x) if g is None else g for x, g in zip(xs, grads, strict=True)]


def vjp(func: Callable[..., Tensors], xs: Tensors, v: Tensors | None = None) -> tuple[Any, Any]:
    """Return `func(*xs)`, and the product of `v`, by default ones, with its Jacobian."""
    with setting(GRAD_ENABLED, True):
        inputs = [_own(x) for x in _listed(xs)]
        outputs = _listed(ys := func(*inputs))
        return ys, _like(xs, _pull(outputs, inputs, _seeds("vjp", v, outputs)))


def jvp(func: Callable[..., Tensors], xs: Tensors, v: Tensors | None = None) -> tuple[Any, Any]:
    """Return `func(*xs)`, and the product of its Jacobian with `v`, by default ones."""
    with setting(GRAD_ENABLED, True):
        inputs = [_own(x) for x in _listed(xs)]
        outputs = _listed(ys := func(*inputs))
        # A gradient is linear in its seeds, so its own gradient by them is the forward product.
        probes = [_zeros(y) for y in outputs]
        grads = _pull(outputs, inputs, probes)
        return ys, _like(ys, _pull(grads, probes, _seeds("jvp", v, inputs)))


class Jacobian(autograd.Jacobian):
    """The derivatives of all that `func` returns by all of `xs`, each flattened and joined."""

    def __init__(self, func: Callable[..., Tensors], xs: Tensors, is_batched: bool = False) -> None:
        axis, inputs = int(is_batched), _listed(xs)

        def joined(tensors: Tensors) -> Tensor:
            rows = (ops.reshape(x, (*x.dims[:axis], -1)) for x in _listed(tensors))
            return ops.concat(*rows, axis=axis)

        with setting(GRAD_ENABLED, True):
            flat = _own(joined(inputs))
            parts = flat.split([math.prod(x.dims[axis:]) for x in inputs], axis)
            ys = func(*(ops.reshape(y, x.dims) for x, y in zip(inputs, parts, strict=True)))
            super().__init__(joined(ys), flat, is_batched)
        self.shape: Any = tuple(self.shape)


class Hessian(Jacobian):
    """The second derivatives of a function that gives one number, or one for each sample."""

    def __init__(self, func: Callable[..., Tensor], xs: Tensors, is_batched: bool = False) -> None:
        def gradient(*inputs: Tensor) -> Tensors:
            y, grads = vjp(func, inputs)
            if math.prod(y.dims[is_batched:]) != 1:
                raise RuntimeError(f"Hessian: got the shape {list(y.dims)}, expected one number")
            return grads

        super().__init__(gradient, xs, is_batched)
