"""The workloads in JAX: the whole step under jit, with its state donated and channels last."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from models import Builder
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model


class Kit:
    """Batch norm keeps no running moments here, which only saves JAX work."""

    tanh, relu, sigmoid = map(staticmethod, (nn.tanh, nn.relu, nn.sigmoid))
    hardswish, hardsigmoid = map(staticmethod, (nn.hard_swish, nn.hard_sigmoid))
    gelu = staticmethod(functools.partial(nn.gelu, approximate=False))
    attention = staticmethod(nn.dot_product_attention)

    def __init__(self, trains: bool) -> None:
        self.trains = trains
        self.values: list[Any] = []

    def parameter(self, array: np.ndarray) -> Callable[[], Any]:
        position = len(self.values)
        self.values.append(jnp.array(array))
        return lambda: self.values[position]

    def linear(self, *arrays: np.ndarray) -> Any:
        weight, bias = map(self.parameter, arrays)
        return lambda x: x @ weight() + bias()

    def conv(self, weight: np.ndarray, bias: Any, stride: int, padding: int, groups: int) -> Any:
        kernel = self.parameter(weight.transpose(2, 3, 1, 0))
        shift = int if bias is None else self.parameter(bias)
        window = (stride, stride), [(padding, padding)] * 2, None, None, ("NHWC", "HWIO", "NHWC")
        return lambda x: lax.conv_general_dilated(x, kernel(), *window, groups) + shift()

    def _norm(self, width: int, axes: Any) -> Any:
        weight, bias = (self.parameter(np.full(width, n, np.float32)) for n in (1, 0))
        moments = {"mean": jnp.zeros(width), "variance": jnp.ones(width)} if axes is None else {}
        return lambda x: nn.standardize(x, axes, **moments) * weight() + bias()

    def batch_norm(self, channels: int) -> Any:
        return self._norm(channels, (0, 1, 2) if self.trains else None)

    def layer_norm(self, width: int) -> Any:
        return self._norm(width, -1)

    def embedding(self, array: np.ndarray) -> Any:
        table = self.parameter(array)
        return lambda tokens: table()[tokens]

    def lstm(self, weights: list[list[np.ndarray]]) -> Any:
        layers = [[self.parameter(array.T) for array in each] for each in weights]

        def run(x: Any) -> Any:
            x = x.swapaxes(0, 1)
            for inward, recurrent, *biases in layers:

                def cell(state: Any, gates: Any, weight: Any = recurrent) -> Any:
                    i, f, g, o = jnp.split(gates + state[0] @ weight(), 4, -1)
                    memory = nn.sigmoid(f) * state[1] + nn.sigmoid(i) * nn.tanh(g)
                    hidden = nn.sigmoid(o) * nn.tanh(memory)
                    return (hidden, memory), hidden

                zeros = jnp.zeros_like(x[0])
                x = lax.scan(cell, (zeros, zeros), x @ inward() + biases[0]() + biases[1]())[1]
            return x.swapaxes(0, 1)

        return run

    def max_pool(self, kernel: int, stride: int, padding: int) -> Any:
        pads = [(0, 0), *[(padding, padding)] * 2, (0, 0)]
        window = (1, kernel, kernel, 1), (1, stride, stride, 1), pads
        return lambda x: lax.reduce_window(x, -jnp.inf, lax.max, *window)

    def global_pool(self, x: Any) -> Any:
        return x.mean((1, 2), keepdims=True)

    def flatten(self, x: Any) -> Any:
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1)

    def join(self, old: Any, new: Any) -> Any:
        return jnp.concatenate([old, new], 1)

    def cross_entropy(self, logits: Any, label: Any) -> Any:
        return -jnp.take_along_axis(nn.log_softmax(logits), label[:, None], 1).mean()


def jit(model: Model) -> Callable[[], float]:
    kit = Kit(model.trains)
    function, arrays = Builder(model, kit).build()
    is_image = arrays[0].ndim == 4
    batch = [
        jnp.asarray(x.transpose(0, 2, 3, 1) if is_image and x.ndim == 4 else x) for x in arrays
    ]
    weights = kit.values

    def forward(values: Any, *batch: Any) -> Any:
        kit.values = values
        return function(*batch)

    if not model.trains:
        infer = jax.jit(forward)
        return lambda: np.asarray(infer(weights, *batch)).flat[0].item()

    @functools.partial(jax.jit, donate_argnums=0)
    def update(state: Any, *batch: Any) -> Any:
        values, first, second, count = state
        loss, grads = jax.value_and_grad(forward)(values, *batch)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, grads)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, grads)

        def moved(p: Any, m: Any, v: Any) -> Any:
            direction = m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)
            return p - LEARNING_RATE * (direction + WEIGHT_DECAY * p)

        return (jax.tree.map(moved, values, first, second), first, second, count + 1), loss

    state = (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in "mv"), jnp.float32(1))

    def step() -> float:
        nonlocal state
        state, loss = update(state, *batch)
        return float(loss)

    return step
