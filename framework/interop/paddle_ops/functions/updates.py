"""The ops of optimizers and of loss scaling. Each gives new values, and writes to none."""

from typing import Any

import paddle
from paddle import ops
from paddle.engine import as_tuple
from paddle.ops import Op

from .creation import scalar
from .table import runs


def _update(
    rule: Op,
    settings: tuple[Any, ...],
    state: tuple[Any, ...],
    *,
    param: Any,
    grad: Any,
    learning_rate: Any,
    master_param: Any,
    multi_precision: bool,
    scale: float | None = None,
    l2: float | None = None,
    **attrs: Any,
) -> tuple[Any, ...]:
    """Return the parameter, its state and its master weight. What was None stays so."""
    master = master_param if multi_precision else None
    held = param, master, *state
    scalars = map(scalar, (learning_rate, scale, None, l2, *settings))
    given = iter(as_tuple(rule(*scalars, grad, *held, **attrs)))
    param, master, *new = (None if x is None else next(given) for x in held)
    return param, *new, master if multi_precision else master_param


@runs("sgd")
def _sgd(**step: Any) -> Any:
    return _update(ops.sgd, (), (), **step)


@runs("momentum")
def _momentum(
    velocity: Any,
    mu: float,
    use_nesterov: bool,
    regularization_method: str,
    regularization_coeff: float,
    rescale_grad: float,
    **step: Any,
) -> Any:
    l2 = regularization_coeff if regularization_method == "l2_decay" else None
    options: Any = {"scale": rescale_grad, "l2": l2, "nesterov": use_nesterov}
    return _update(ops.momentum, (mu,), (velocity,), **step, **options)


@runs("adagrad")
def _adagrad(moment: Any, epsilon: float, **step: Any) -> Any:
    return _update(ops.adagrad, (epsilon,), (moment,), **step)


@runs("adadelta")
def _adadelta(
    avg_squared_grad: Any, avg_squared_update: Any, rho: float, epsilon: float, **step: Any
) -> Any:
    return _update(ops.adadelta, (rho, epsilon), (avg_squared_grad, avg_squared_update), **step)


@runs("rmsprop")
def _rmsprop(
    mean_square: Any,
    moment: Any,
    mean_grad: Any,
    epsilon: float,
    decay: float,
    momentum: float,
    centered: bool,
    **step: Any,
) -> Any:
    state = moment, mean_square, mean_grad if centered else None
    *new, mean, master = _update(ops.rmsprop, (decay, epsilon, momentum), state, **step)
    return *new, mean if centered else mean_grad, master


@runs("adamax")
def _adamax(
    moment: Any,
    inf_norm: Any,
    beta1_pow: Any,
    beta1: float,
    beta2: float,
    epsilon: float,
    **step: Any,
) -> Any:
    state = moment, inf_norm, beta1_pow
    *new, _, master = _update(ops.adamax, (beta1, beta2, epsilon), state, **step)
    return *new, master


@runs("adam adamw")
def _adam(
    moment1: Any,
    moment2: Any,
    moment2_max: Any,
    beta1_pow: Any,
    beta2_pow: Any,
    skip_update: Any,
    beta1: Any,
    beta2: Any,
    epsilon: Any,
    lazy_mode: bool,
    use_global_beta_pow: bool,
    amsgrad: bool,
    lr_ratio: float = 1.0,
    coeff: float = 0.0,
    with_decay: bool = False,
    **step: Any,
) -> Any:
    """With `use_global_beta_pow`, the caller advances the powers."""
    state = moment1, moment2, beta1_pow, beta2_pow, moment2_max if amsgrad else None
    settings = beta1, beta2, epsilon, coeff if with_decay else None
    step["learning_rate"] = step["learning_rate"] * lr_ratio
    param, first, second, *powers, peak, master = _update(
        ops.adam, settings, state, **step, lazy=lazy_mode
    )
    powers = [beta1_pow, beta2_pow] if use_global_beta_pow else powers
    new = param, first, second, peak if amsgrad else moment2_max, *powers, master
    if skip_update is None:
        return new
    old = step["param"], moment1, moment2, moment2_max, beta1_pow, beta2_pow, step["master_param"]
    pairs = zip(old, new, strict=True)
    return tuple(None if x is None else ops.where(scalar(skip_update), x, y) for x, y in pairs)


@runs("check_finite_and_unscale")
def _check_finite_and_unscale(x: list[Any], scale: Any) -> Any:
    return list(ops.unscale(scale, *x)), ops.found_inf(paddle.zeros([1], "bool"), *x)


@runs("update_loss_scaling")
def _update_loss_scaling(
    x: list[Any],
    found_infinite: Any,
    prev_loss_scaling: Any,
    in_good_steps: Any,
    in_bad_steps: Any,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
    stop_update: Any,
) -> Any:
    old = prev_loss_scaling, in_good_steps, in_bad_steps
    counts = in_good_steps.astype("int64"), in_bad_steps.astype("int64")
    settings = incr_ratio, decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf
    new = ops.update_loss_scaling(found_infinite, prev_loss_scaling, *counts, *settings)
    pairs, stops = zip(old, new, strict=True), paddle.full([], scalar(stop_update), "bool")
    grads = [ops.where(scalar(found_infinite), 0, grad) for grad in x]
    return grads, *(ops.where(stops, a, b.astype(a.dtype)) for a, b in pairs)
