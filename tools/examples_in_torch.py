"""GPT-2 and ResNet-18 as plain PyTorch functions of their weights, for `check_examples.py`."""

import sys

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file

Weights = dict[str, torch.Tensor]


def gpt2(weights: Weights, tokens: torch.Tensor, heads: int) -> torch.Tensor:
    w = {name.removeprefix("transformer."): value for name, value in weights.items()}

    def norm(x: torch.Tensor, name: str) -> torch.Tensor:
        return F.layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])

    def dense(x: torch.Tensor, name: str) -> torch.Tensor:
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    count = tokens.shape[1]
    x = w["wte.weight"][tokens] + w["wpe.weight"][:count]
    future = torch.full((count, count), -torch.inf).triu(1)
    for n in range(sum(name.endswith("ln_1.weight") for name in w)):
        parts = dense(norm(x, f"h.{n}.ln_1"), f"h.{n}.attn.c_attn").chunk(3, -1)
        q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts)
        attended = (q @ k.mT / q.shape[-1] ** 0.5 + future).softmax(-1) @ v
        x = x + dense(attended.transpose(1, 2).flatten(2), f"h.{n}.attn.c_proj")
        hidden = F.gelu(dense(norm(x, f"h.{n}.ln_2"), f"h.{n}.mlp.c_fc"), approximate="tanh")
        x = x + dense(hidden, f"h.{n}.mlp.c_proj")
    return norm(x, "ln_f") @ w["wte.weight"].T


def resnet18(w: Weights, x: torch.Tensor) -> torch.Tensor:
    def unit(x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
        kernel = w[f"{conv}.weight"]
        statistics = (
            w[f"{norm}.{key}"] for key in ("running_mean", "running_var", "weight", "bias")
        )
        return F.batch_norm(F.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

    x = F.max_pool2d(unit(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{n}." for stage in (1, 2, 3, 4) for n in (0, 1)):
        halves = f"{block}downsample.0.weight" in w
        y = unit(x, f"{block}conv1", f"{block}bn1", 2 if halves else 1).relu()
        shortcut = unit(x, f"{block}downsample.0", f"{block}downsample.1", 2) if halves else x
        x = (unit(y, f"{block}conv2", f"{block}bn2", 1) + shortcut).relu()
    return F.linear(x.mean((2, 3)), w["fc.weight"], w["fc.bias"])


if __name__ == "__main__":
    gpt2_path, resnet_path, inputs_path, outputs_path = sys.argv[1:]
    inputs = np.load(inputs_path)
    np.savez(
        outputs_path,
        gpt2=gpt2(load_file(gpt2_path), torch.tensor(inputs["tokens"]), int(inputs["heads"])),
        resnet=resnet18(load_file(resnet_path), torch.tensor(inputs["images"])),
    )
