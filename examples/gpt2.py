"""GPT-2 (Radford et al., 2019), with the parameter names of its checkpoints on Hugging Face.

This file runs on PaddlePaddle too.
"""

import json
from dataclasses import dataclass, fields
from pathlib import Path

from safetensors.numpy import load_file

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn


@dataclass
class Config:
    """The defaults are those of distilgpt2."""

    vocab_size: int = 50257
    n_positions: int = 1024
    n_embd: int = 768
    n_layer: int = 6
    n_head: int = 12
    embd_pdrop: float = 0.1
    attn_pdrop: float = 0.1
    resid_pdrop: float = 0.1
    layer_norm_epsilon: float = 1e-5
    eos_token_id: int = 50256

    @classmethod
    def read(cls, path: str) -> "Config":
        given = json.loads(Path(path).read_text())
        return cls(
            **{field.name: given[field.name] for field in fields(cls) if field.name in given}
        )


class Cache:
    """The keys and values of the tokens so far. Its size is fixed, so every step has one shape."""

    def __init__(self, config: Config, batch: int, capacity: int) -> None:
        shape = [batch, capacity, config.n_head, config.n_embd // config.n_head]
        self.layers = [(paddle.zeros(shape), paddle.zeros(shape)) for _ in range(config.n_layer)]
        self.capacity, self.length = capacity, 0

    def advance(self, count: int) -> Tensor:
        """Make room for more tokens, and give their positions."""
        if self.length + count > self.capacity:
            raise ValueError(f"the cache holds only {self.capacity} tokens")
        self.positions = paddle.arange(count) + self.length
        self.length += count
        is_seen = paddle.arange(self.capacity) <= self.positions.reshape([1, 1, -1, 1])
        self.mask = is_seen.astype(paddle.get_default_dtype()).log()
        return self.positions

    def extend(self, layer: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = self.layers[layer]
        keys[:, self.positions], values[:, self.positions] = key, value
        return keys, values


def _normal() -> paddle.ParamAttr:
    return paddle.ParamAttr(initializer=nn.initializer.Normal(std=0.02))


class Attention(nn.Layer):
    def __init__(self, config: Config, number: int) -> None:
        super().__init__()
        self.config, self.number = config, number
        self.c_attn = nn.Linear(config.n_embd, 3 * config.n_embd, _normal())
        self.c_proj = nn.Linear(config.n_embd, config.n_embd, _normal())

    def forward(self, x: Tensor, cache: Cache | None) -> Tensor:
        heads = self.c_attn(x).reshape([0, 0, 3, self.config.n_head, -1])
        query, key, value = heads.unbind(2)
        if cache:
            key, value = cache.extend(self.number, key, value)
        attended = F.scaled_dot_product_attention(
            *(query, key, value),
            attn_mask=cache.mask if cache else None,
            dropout_p=self.config.attn_pdrop if self.training else 0.0,
            is_causal=not cache,
        )
        return self.c_proj(attended.flatten(2))


class MLP(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.c_fc = nn.Linear(width, 4 * width, _normal())
        self.c_proj = nn.Linear(4 * width, width, _normal())

    def forward(self, x: Tensor) -> Tensor:
        return self.c_proj(F.gelu(self.c_fc(x), approximate=True))


class Block(nn.Layer):
    def __init__(self, config: Config, number: int) -> None:
        super().__init__()
        self.ln_1 = nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)
        self.attn = Attention(config, number)
        self.ln_2 = nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)
        self.mlp = MLP(config.n_embd)
        self.drop = nn.Dropout(config.resid_pdrop)

    def forward(self, x: Tensor, cache: Cache | None) -> Tensor:
        x = x + self.drop(self.attn(self.ln_1(x), cache))
        return x + self.drop(self.mlp(self.ln_2(x)))


class GPT2(nn.Layer):
    """Scores every possible next token, at each position of a batch of token numbers."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.wte = nn.Embedding(config.vocab_size, config.n_embd, weight_attr=_normal())
        self.wpe = nn.Embedding(config.n_positions, config.n_embd, weight_attr=_normal())
        self.drop = nn.Dropout(config.embd_pdrop)
        self.h = nn.LayerList([Block(config, number) for number in range(config.n_layer)])
        self.ln_f = nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)

    def forward(self, tokens: Tensor, cache: Cache | None = None) -> Tensor:
        count = tokens.shape[1]
        positions = cache.advance(count) if cache else paddle.arange(count)
        x = self.drop(self.wte(tokens) + self.wpe(positions))
        for block in self.h:
            x = block(x, cache)
        return paddle.matmul(self.ln_f(x), self.wte.weight, transpose_y=True)

    def loss(self, tokens: Tensor) -> Tensor:
        """The mean cross entropy of each token, given those before it."""
        return F.cross_entropy(self(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())

    @classmethod
    def load(cls, config_path: str, weights_path: str) -> "GPT2":
        """A model for inference, from a config.json and a model.safetensors."""
        model = cls(Config.read(config_path))
        weights = {k.removeprefix("transformer."): v for k, v in load_file(weights_path).items()}
        for name, parameter in model.named_parameters():
            parameter.set_value(weights[name].astype(paddle.get_default_dtype(), copy=False))
        model.eval()
        return model
