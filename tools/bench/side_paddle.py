"""The workloads in Paddle's interface. Twinblade and PaddlePaddle both run this file."""

import contextlib
import functools
import pickle
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from models import Builder
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.nn.initializer import Constant

lib = paddle
Step = Callable[[], float]


def tensor(array: np.ndarray, requires_grad: bool) -> Any:
    return paddle.to_tensor(array, place=paddle.CPUPlace(), stop_gradient=not requires_grad)


def _start(array: np.ndarray | None) -> Any:
    return False if array is None else paddle.ParamAttr(initializer=Constant())


class Kit:
    tanh, relu, gelu, sigmoid = map(staticmethod, (F.tanh, F.relu, F.gelu, F.sigmoid))
    hardswish, hardsigmoid = map(staticmethod, (F.hardswish, F.hardsigmoid))
    cross_entropy = staticmethod(F.cross_entropy)
    attention = staticmethod(F.scaled_dot_product_attention)
    silu, softmax, concat = map(staticmethod, (F.silu, F.softmax, paddle.concat))
    max_pool, global_pool, flatten = nn.MaxPool2D, nn.AdaptiveAvgPool2D(1), nn.Flatten()
    avg_pool, dropout, cast = nn.AvgPool2D, nn.Dropout, staticmethod(paddle.cast)
    chunk = staticmethod(paddle.chunk)

    def __init__(self, model: Model, builder: type[Builder] = Builder) -> None:
        paddle.set_default_dtype(model.dtype)
        self.layers = nn.LayerList()
        #: Parameters that are loaded from this file after a Program's startup, as a checkpoint is.
        #: `Assign` is far slower in Paddle.
        self.unloaded: list[Any] = []
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.forward, self.batch, *self.rest = builder(model, self).build()
        self.layers.train() if model.trains else self.layers.eval()
        self.amp: Any = contextlib.nullcontext
        if model.amp:
            self.amp = functools.partial(paddle.amp.auto_cast, dtype="bfloat16")

    def _add(self, layer: nn.Layer, *arrays: Any) -> Any:
        for parameter, array in zip(layer.parameters(), arrays, strict=False):
            if paddle.in_dynamic_mode():
                parameter.set_value(array)
            else:
                self.unloaded.append(parameter)
                pickle.dump(array, self.file, 5)
        return self.layers.append(layer)[-1]

    def parameter(self, array: np.ndarray) -> Any:
        holder = nn.Layer()
        holder.weight = holder.create_parameter(array.shape, _start(array), array.dtype.name)
        made = self._add(holder, array).weight
        return lambda: made

    def buffer(self, array: np.ndarray) -> Any:
        held = self.parameter(array)
        held().stop_gradient = True
        return held

    def rms_norm(self, width: int) -> Any:
        weight = self.parameter(np.ones(width, np.float32))
        return lambda x: F.rms_norm(x, [width], weight())[0]

    def linear(self, weight: np.ndarray, bias: np.ndarray | None) -> Any:
        return self._add(nn.Linear(*weight.shape, _start(weight), _start(bias)), weight, bias)

    def conv(self, weight: np.ndarray, bias: Any, groups: int, **options: Any) -> Any:
        options |= {"groups": groups, "weight_attr": _start(weight), "bias_attr": _start(bias)}
        outputs, inputs, kernel, _ = weight.shape
        return self._add(nn.Conv2D(inputs * groups, outputs, kernel, **options), weight, bias)

    def batch_norm(self, channels: int, *arrays: np.ndarray) -> Any:
        """The arrays are the scale, the shift, the mean and the variance."""
        return self._add(nn.BatchNorm2D(channels), *arrays)

    def layer_norm(self, width: int) -> Any:
        return self._add(nn.LayerNorm(width))

    def embedding(self, table: np.ndarray) -> Any:
        return self._add(nn.Embedding(*table.shape, weight_attr=_start(table)), table)

    def lstm(self, weights: list[list[np.ndarray]]) -> Any:
        width, arrays = weights[0][0].shape[1], (x for each in weights for x in each)
        layer = self._add(nn.LSTM(width, width, len(weights)), *arrays)
        return lambda x: layer(x)[0]

    def join(self, old: Any, new: Any) -> Any:
        return paddle.concat([old, new], 1)

    def upsampling_conv(self, weight: np.ndarray) -> Any:
        options = {"weight_attr": _start(weight), "bias_attr": False}
        return self._add(nn.Conv2DTranspose(*weight.shape[:2], 2, 2, **options), weight)

    def upsample(self, x: Any, times: int) -> Any:
        return F.interpolate(x, scale_factor=times)

    def split_heads(self, x: Any, heads: int) -> Any:
        return x.reshape([0, 0, heads, x.shape[2] // heads])

    def as_sequence(self, x: Any) -> Any:
        return x.flatten(2).transpose([0, 2, 1])

    def add_rows(self, x: Any, rows: Any, values: Any) -> Any:
        return paddle.index_add(x, rows, 0, values)

    def load(self, place: Any) -> None:
        """Give a Program's parameters their values."""
        self.file.seek(0)
        for parameter in self.unloaded:
            variable = paddle.static.global_scope().find_var(parameter.name)
            variable.get_tensor().set(pickle.load(self.file), place)

    def optimizer(self) -> Any:
        parameters = [p for p in self.layers.parameters() if not p.stop_gradient]
        return paddle.optimizer.AdamW(
            LEARNING_RATE, parameters=parameters, weight_decay=WEIGHT_DECAY
        )


def _eager(model: Model, wrap_model: Any, wrap_step: Any) -> Step:
    paddle.disable_static()
    paddle.set_device(model.device)
    kit = Kit(model)
    forward, batch = wrap_model(kit.forward), [paddle.to_tensor(array) for array in kit.batch]
    optimizer = kit.optimizer()

    @wrap_step
    def train(*batch: Any) -> Any:
        with kit.amp():
            loss = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    if model.trains:
        return lambda: train(*batch).item()
    infer = paddle.no_grad()(wrap_step(forward))
    return lambda: infer(*batch).numpy().flat[0].item()


def _plain(function: Any) -> Any:
    return function


def _compiled(function: Any) -> Any:
    return paddle.jit.to_static(function, full_graph=True)


def eager(model: Model) -> Step:
    return _eager(model, _plain, _plain)


def compiled_model(model: Model) -> Step:
    return _eager(model, _compiled, _plain)


def compiled_step(model: Model) -> Step:
    return _eager(model, _plain, _compiled)


def static(model: Model) -> Step:
    paddle.disable_static()
    place = paddle.set_device(model.device)
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        kit = Kit(model)
        feed = {f"x{n}": array for n, array in enumerate(kit.batch)}
        with kit.amp():
            out = kit.forward(
                *(paddle.static.data(n, x.shape, x.dtype.name) for n, x in feed.items())
            )
        if model.trains:
            kit.optimizer().minimize(out)
    if model.device != "cpu":  # the batch is there already, as it is for the peers
        with paddle.base.dygraph.guard(place):
            feed = {name: paddle.to_tensor(x) for name, x in feed.items()}
    executor = paddle.static.Executor(place)
    executor.run(startup)
    kit.load(place)
    return lambda: executor.run(main, feed, [out])[0].flat[0].item()
