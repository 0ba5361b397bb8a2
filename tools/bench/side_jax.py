"""The workloads in JAX: the whole step under jit, with its state donated."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model


def jit(model: Model) -> Callable[[], float]:
    def forward(layers: Any, x: Any, label: Any) -> Any:
        if model.kind == "gating":
            for weight, bias, scale, shift in layers:
                centred = x - x.mean(-1, keepdims=True)
                unit = centred * jax.lax.rsqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)
                gate = jax.nn.sigmoid(x * scale + shift)
                x = x + jax.nn.gelu(unit * weight + bias, approximate=False) * gate
            return (x * x).mean()
        for weight, bias in layers[:-1]:
            x = getattr(jax.nn, model.kind)(x @ weight + bias)
        logs = jax.nn.log_softmax(x @ layers[-1][0] + layers[-1][1])
        return -jnp.take_along_axis(logs, label[:, None], 1).mean()

    @functools.partial(jax.jit, donate_argnums=0)
    def update(state: Any, x: Any, label: Any) -> Any:
        layers, first, second, count = state
        loss, grads = jax.value_and_grad(forward)(layers, x, label)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, grads)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, grads)

        def moved(p: Any, m: Any, v: Any) -> Any:
            direction = m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)
            return p - LEARNING_RATE * (direction + WEIGHT_DECAY * p)

        return (jax.tree.map(moved, layers, first, second), first, second, count + 1), loss

    layers = jax.tree.map(jnp.array, model.weights())
    state = (layers, *(jax.tree.map(jnp.zeros_like, layers) for _ in "mv"), jnp.float32(1))
    batch = [jnp.asarray(array) for array in model.data()]

    def step() -> float:
        nonlocal state
        state, loss = update(state, *batch)
        return float(loss)

    return step
