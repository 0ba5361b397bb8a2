"""The workloads in PyTorch, with its fused AdamW, eagerly and under torch.compile."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model

lib = torch


def tensor(array: np.ndarray, requires_grad: bool, device: str = "cpu") -> Any:
    return torch.tensor(array, requires_grad=requires_grad, device=device.replace("gpu", "cuda"))


def _training(model: Model, wrap: Callable[[Any], Any]) -> Callable[[], float]:
    # F.linear keeps its weight as (out, in).
    layers = [
        [tensor(array.T.copy(), True, model.device) for array in layer] for layer in model.weights()
    ]
    parameters = [p for layer in layers for p in layer]
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    batch = [tensor(array, False, model.device) for array in model.data()]

    @wrap
    def forward(x: Any, label: Any) -> Any:
        if model.kind == "gating":
            for weight, bias, scale, shift in layers:
                normed = F.layer_norm(x, weight.shape, weight, bias)
                x = x + F.gelu(normed) * torch.sigmoid(x * scale + shift)
            return (x * x).mean()
        for weight, bias in layers[:-1]:
            x = getattr(torch, model.kind)(F.linear(x, weight, bias))
        return F.cross_entropy(F.linear(x, *layers[-1]), label)

    def step() -> float:
        loss = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def eager(model: Model) -> Callable[[], float]:
    return _training(model, lambda forward: forward)


def compiled(model: Model) -> Callable[[], float]:
    torch.compiler.reset()
    mode = "default" if model.device == "cpu" else "reduce-overhead"  # which uses CUDA graphs
    return _training(model, lambda forward: torch.compile(forward, mode=mode))
