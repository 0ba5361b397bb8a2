"""The workloads in Paddle's interface. Twinblade and PaddlePaddle both run this file."""

from collections.abc import Callable
from typing import Any

import numpy as np
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model

import paddle
import paddle.nn.functional as F

lib = paddle


def tensor(array: np.ndarray, requires_grad: bool) -> Any:
    return paddle.to_tensor(array, place=paddle.CPUPlace(), stop_gradient=not requires_grad)


class Net(paddle.nn.Layer):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.kind, self.dtype = model.kind, model.dtype
        self.groups = [list(map(self.parameter_from, layer)) for layer in model.weights()]

    def parameter_from(self, array: np.ndarray) -> Any:
        return self.create_parameter(array.shape, paddle.nn.initializer.Assign(array), self.dtype)

    def forward(self, x: Any, label: Any) -> Any:
        if self.kind == "gating":
            for weight, bias, scale, shift in self.groups:
                normed = F.layer_norm(x, weight.shape, weight, bias)
                x = x + F.gelu(normed) * F.sigmoid(x * scale + shift)
            return (x * x).mean()
        for weight, bias in self.groups[:-1]:
            x = getattr(F, self.kind)(F.linear(x, weight, bias))
        return F.cross_entropy(F.linear(x, *self.groups[-1]), label)


def _optimizer(net: Net) -> Any:
    parameters = [p for layer in net.groups for p in layer]
    return paddle.optimizer.AdamW(LEARNING_RATE, parameters=parameters, weight_decay=WEIGHT_DECAY)


def eager(model: Model) -> Callable[[], float]:
    paddle.set_device(model.device)
    net, batch = Net(model), [paddle.to_tensor(array) for array in model.data()]
    optimizer = _optimizer(net)

    def step() -> float:
        loss = net(*batch)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.item()

    return step


def static(model: Model) -> Callable[[], float]:
    paddle.disable_static()
    place, batch = (
        paddle.set_device(model.device),
        dict(zip(("x", "label"), model.data(), strict=True)),
    )
    # On a GPU the batch is there already, as it is for the peers.
    feed = (
        batch if model.device == "cpu" else {name: paddle.to_tensor(x) for name, x in batch.items()}
    )
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        net = Net(model)
        loss = net(*(paddle.static.data(name, x.shape, x.dtype.name) for name, x in batch.items()))
        _optimizer(net).minimize(loss)
    executor = paddle.static.Executor(place)
    executor.run(startup)
    return lambda: executor.run(main, feed, [loss])[0].item()
