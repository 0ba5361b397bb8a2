"""The workloads in PyTorch, with its fused AdamW and channels-last images."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from models import Builder
from torch import nn
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model

lib = torch
torch.backends.cudnn.allow_tf32 = False  # the precision that the other sides have


def tensor(array: np.ndarray, requires_grad: bool, device: str = "cpu") -> Any:
    made = torch.tensor(array, requires_grad=requires_grad, device=device)
    return (
        made.to(memory_format=torch.channels_last)
        if made.ndim == 4 and made.shape[1] == 3
        else made
    )


class Kit:
    tanh, relu, gelu, sigmoid = map(staticmethod, (F.tanh, F.relu, F.gelu, F.sigmoid))
    hardswish, hardsigmoid = map(staticmethod, (F.hardswish, F.hardsigmoid))
    cross_entropy = staticmethod(F.cross_entropy)
    max_pool, global_pool, flatten = nn.MaxPool2d, nn.AdaptiveAvgPool2d(1), nn.Flatten()
    silu, concat, softmax, avg_pool = staticmethod(F.silu), torch.cat, nn.Softmax(-1), nn.AvgPool2d

    dropout, cast, chunk = nn.Dropout, staticmethod(torch.Tensor.to), torch.chunk

    def __init__(self) -> None:
        self.layers = nn.ModuleList()

    def _add(self, layer: nn.Module, *arrays: Any) -> Any:
        for p, array in zip(layer.state_dict().values(), arrays, strict=False):
            p.copy_(torch.from_numpy(array))
        return self.layers.append(layer)[-1]

    def parameter(self, array: np.ndarray) -> Any:
        held = self._add(nn.ParameterList([torch.tensor(array)]))[0]
        return lambda: held

    def buffer(self, array: np.ndarray) -> Any:
        held = self._add(nn.Module())
        held.register_buffer("values", torch.tensor(array))
        return lambda: held.values

    def rms_norm(self, width: int) -> Any:
        return self._add(nn.RMSNorm(width, 1e-5))

    def linear(self, weight: np.ndarray, bias: np.ndarray | None) -> Any:
        return self._add(nn.Linear(*weight.shape, bias is not None), weight.T, bias)

    def conv(self, weight: np.ndarray, bias: Any, groups: int, **options: Any) -> Any:
        outputs, inputs, kernel, _ = weight.shape
        options |= {"groups": groups, "bias": bias is not None}
        return self._add(nn.Conv2d(inputs * groups, outputs, kernel, **options), weight, bias)

    def batch_norm(self, channels: int, *arrays: np.ndarray) -> Any:
        return self._add(nn.BatchNorm2d(channels), *arrays)

    def layer_norm(self, width: int) -> Any:
        return self._add(nn.LayerNorm(width))

    def embedding(self, table: np.ndarray) -> Any:
        return self._add(nn.Embedding(*table.shape), table)

    def lstm(self, weights: list[list[np.ndarray]]) -> Any:
        width, arrays = weights[0][0].shape[1], (x for each in weights for x in each)
        layer = self._add(nn.LSTM(width, width, len(weights), batch_first=True), *arrays)
        return lambda x: layer(x)[0]

    def attention(self, q: Any, k: Any, v: Any, *options: Any) -> Any:
        """The options are the mask, the share of weights that drop out, and causality."""
        heads_first, shares = (x.transpose(1, 2) for x in (q, k, v)), bool(q.shape[2] != k.shape[2])
        return F.scaled_dot_product_attention(*heads_first, *options, enable_gqa=shares).transpose(
            1, 2
        )

    def upsampling_conv(self, weight: np.ndarray) -> Any:
        return self._add(nn.ConvTranspose2d(*weight.shape[:2], 2, 2, bias=False), weight)

    def upsample(self, x: Any, times: int) -> Any:
        return F.interpolate(x, scale_factor=times)

    def split_heads(self, x: Any, heads: int) -> Any:
        return x.unflatten(2, (heads, -1))

    def as_sequence(self, x: Any) -> Any:
        return x.flatten(2).transpose(1, 2)

    def add_rows(self, x: Any, rows: Any, values: Any) -> Any:
        return x.index_add(0, rows, values)

    def join(self, old: Any, new: Any) -> Any:
        return torch.cat([old, new], 1)


def _step(model: Model, wrap: Callable[[Any], Any]) -> Callable[[], float]:
    kit, device = Kit(), model.device.replace("gpu", "cuda")
    forward, arrays = Builder(model, kit).build()
    kit.layers.to(device, memory_format=torch.channels_last).train(model.trains)
    forward, batch = wrap(forward), [tensor(array, False, device) for array in arrays]
    if not model.trains:
        return torch.inference_mode()(lambda: forward(*batch).flatten()[0].item())
    parameters = kit.layers.parameters()
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def step() -> float:
        with torch.autocast(device, torch.bfloat16, model.amp):
            loss = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def eager(model: Model) -> Callable[[], float]:
    return _step(model, lambda forward: forward)


def compiled(model: Model) -> Callable[[], float]:
    mode = "default" if model.device == "cpu" else "reduce-overhead"  # which uses CUDA graphs
    return _step(model, lambda forward: torch.compile(forward, mode=mode))
