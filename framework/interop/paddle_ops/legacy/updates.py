"""Legacy ops of optimizers and of loss scaling. Each gives new values, and writes to none."""

from typing import Any

import paddle
from paddle import ops
from paddle.ops import Op

from .table import legacy


def _update(
    rule: Op,
    rate: Any,
    settings: tuple[Any, ...],
    grad: Any,
    param: Any,
    master: Any,
    *state: Any,
    scale: float | None = None,
    l2: float | None = None,
    **attrs: Any,
) -> list[Any]:
    """The parameter, its state and then its master weight, without those that are None."""
    rate, *scalars = (x.reshape([]) if hasattr(x, "dims") else x for x in (rate, *settings))
    new = list(rule(rate, scale, None, l2, *scalars, grad, param, master, *state, **attrs))
    return new if master is None else [new[0], *new[2:], new[1]]


@legacy("sgd", outputs="ParamOut MasterParamOut")
def sgd(
    param: Any,
    learning_rate: Any,
    grad: Any,
    master_param: Any = None,
) -> Any:
    return _update(ops.sgd, learning_rate, (), grad, param, master_param)


@legacy("momentum", outputs="ParamOut VelocityOut MasterParamOut")
def momentum(
    param: Any,
    grad: Any,
    velocity: Any,
    learning_rate: Any,
    mu: float,
    master_param: Any = None,
    use_nesterov: bool = False,
    regularization_method: str = "",
    regularization_coeff: float = 0.0,
    rescale_grad: float = 1.0,
) -> Any:
    l2 = regularization_coeff if regularization_method == "l2_decay" else None
    operands = learning_rate, (mu,), grad, param, master_param, velocity
    return _update(ops.momentum, *operands, scale=rescale_grad, l2=l2, nesterov=use_nesterov)


@legacy("adagrad", outputs="ParamOut MomentOut MasterParamOut")
def adagrad(
    param: Any,
    grad: Any,
    moment: Any,
    learning_rate: Any,
    master_param: Any = None,
    epsilon: float = 1e-6,
) -> Any:
    return _update(ops.adagrad, learning_rate, (epsilon,), grad, param, master_param, moment)


@legacy("adadelta", outputs="ParamOut AvgSquaredGradOut AvgSquaredUpdateOut MasterParamOut")
def adadelta(
    param: Any,
    grad: Any,
    avg_squared_grad: Any,
    avg_squared_update: Any,
    learning_rate: Any = 1.0,
    master_param: Any = None,
    rho: float = 0.95,
    epsilon: float = 1e-6,
) -> Any:
    state = avg_squared_grad, avg_squared_update
    return _update(ops.adadelta, learning_rate, (rho, epsilon), grad, param, master_param, *state)


@legacy("rmsprop", outputs="ParamOut MomentOut MeanSquareOut MeanGradOut")
def rmsprop(
    param: Any,
    mean_square: Any,
    grad: Any,
    moment: Any,
    learning_rate: Any,
    mean_grad: Any = None,
    epsilon: float = 1e-10,
    decay: float = 0.9,
    momentum: float = 0.0,
    centered: bool = False,
) -> Any:
    state = moment, mean_square, mean_grad if centered else None
    return _update(
        ops.rmsprop, learning_rate, (decay, epsilon, momentum), grad, param, None, *state
    )


@legacy("adamax", outputs="ParamOut MomentOut InfNormOut")
def adamax(
    param: Any,
    grad: Any,
    learning_rate: Any,
    moment: Any,
    inf_norm: Any,
    beta1_pow: Any,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
) -> Any:
    settings, state = (beta1, beta2, epsilon), (moment, inf_norm, beta1_pow)
    return _update(ops.adamax, learning_rate, settings, grad, param, None, *state)[:3]


@legacy(
    "adam adamw",
    outputs="ParamOut Moment1Out Moment2Out Beta1PowOut Beta2PowOut Moment2MaxOut MasterParamOut",
)
def adam(
    param: Any,
    grad: Any,
    learning_rate: Any,
    moment1: Any,
    moment2: Any,
    beta1_pow: Any,
    beta2_pow: Any,
    moment2_max: Any = None,
    master_param: Any = None,
    skip_update: Any = None,
    beta1: Any = 0.9,
    beta2: Any = 0.999,
    epsilon: Any = 1e-8,
    lr_ratio: float = 1.0,
    coeff: float = 0.01,
    with_decay: bool = False,
    lazy_mode: bool = False,
    amsgrad: bool = False,
) -> Any:
    peak = moment2 if moment2_max is None else moment2_max
    state = moment1, moment2, beta1_pow, beta2_pow, peak if amsgrad else None
    settings = beta1, beta2, epsilon, coeff if with_decay else None
    operands = learning_rate * lr_ratio, settings, grad, param, master_param, *state
    new = _update(ops.adam, *operands, lazy=lazy_mode)
    if not amsgrad:
        new.insert(5, peak.clone())
    if skip_update is None:
        return new
    old = param, *state[:4], peak, master_param
    return [ops.where(skip_update.reshape([]), *pair) for pair in zip(old, new, strict=False)]


@legacy("check_finite_and_unscale", outputs="Out FoundInfinite")
def check_finite_and_unscale(x: list[Any], scale: Any) -> Any:
    return list(ops.unscale(scale, *x)), ops.found_inf(paddle.zeros([1], "bool"), *x)


@legacy("update_loss_scaling", outputs="Out LossScaling OutGoodSteps OutBadSteps")
def update_loss_scaling(
    x: list[Any],
    found_infinite: Any,
    prev_loss_scaling: Any,
    in_good_steps: Any,
    in_bad_steps: Any,
    incr_every_n_steps: int,
    decr_every_n_nan_or_inf: int,
    incr_ratio: float,
    decr_ratio: float,
) -> Any:
    counts = in_good_steps.astype("int64"), in_bad_steps.astype("int64")
    settings = incr_ratio, decr_ratio, incr_every_n_steps, decr_every_n_nan_or_inf
    scale, good, bad = ops.update_loss_scaling(
        found_infinite, prev_loss_scaling, *counts, *settings
    )
    grads = [ops.where(found_infinite.reshape([]), 0, grad) for grad in x]
    return grads, scale, good.astype("int32"), bad.astype("int32")
