"""Tiny models whose weights depend only on their names, and data for them."""

import functools
import importlib.util
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from paddlenlp import transformers

import paddle

Results = dict[str, Any]
Case = Callable[[], Results]

IS_PEER = importlib.util.find_spec("paddle.devices") is None
VOCABULARY = 96
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 64,
}
TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
MODELS = {
    "bert": ("BertForSequenceClassification", NO_DROPOUT | {"num_labels": 3}),
    "ernie": ("ErnieForSequenceClassification", NO_DROPOUT | {"num_labels": 3}),
    "gpt": ("GPTForCausalLM", NO_DROPOUT | TOKENS),
    "llama": ("LlamaForCausalLM", TOKENS | {"num_key_value_heads": 2}),
    "qwen2": ("Qwen2ForCausalLM", TOKENS | {"num_key_value_heads": 2}),
}
DECODERS = ("gpt", "llama", "qwen2")

if not IS_PEER:  # The compiler is loaded once, before each case's process is forked.
    paddle.jit.to_static(paddle.matmul)(paddle.ones([64, 64]), paddle.ones([64, 64]))


def cases(names: Iterable[str], **functions: Callable[[str], Results]) -> dict[str, Case]:
    """Make a case of each function for each model."""
    return {
        f"{name}-{kind}": functools.partial(function, name)
        for kind, function in functions.items()
        for name in names
    }


def peers_folder() -> Path | None:
    """Return the folder in which PaddlePaddle ran this case, if it has and this is Twinblade."""
    folder = Path.cwd().parents[1] / "paddle" / Path.cwd().name
    return folder if folder.exists() and not IS_PEER else None


def fill(model: Any, only: str = "") -> Any:
    for name, p in model.state_dict().items():
        if only in name and hasattr(p, "trainable") and p.is_floating_point():
            values = np.random.default_rng(zlib.crc32(name.encode())).normal(0, 0.15, p.shape)
            is_scale = p.ndim == 1 and not name.endswith(("bias", "_mean"))
            p.set_value(paddle.to_tensor(values + is_scale, "float32").astype(p.dtype))
    return model


def class_of(name: str) -> Any:
    return getattr(transformers, MODELS[name][0])


def build(name: str, **settings: Any) -> Any:
    kind = class_of(name)
    with paddle.utils.unique_name.guard():  # An optimizer's state is filed under these names.
        return fill(kind(kind.config_class(**SIZES | MODELS[name][1] | settings)))


def examples(name: str, count: int, length: int = 10, seed: int = 0) -> dict[str, np.ndarray]:
    """Return rows of tokens with labels. Every second row ends in padding."""
    ids = np.random.default_rng(seed).integers(3, VOCABULARY, (count, length))
    ids[1::2, -3:] = 0
    labels = np.where(ids > 0, np.roll(ids, -1, 1), -100) if name in DECODERS else ids[:, 0] % 3
    if name == "gpt":  # Its loss ignores the label 0.
        labels = np.maximum(labels, 0)
    return {"input_ids": ids, "attention_mask": (ids > 0).astype("int64"), "labels": labels}


def batch(name: str, count: int = 4, length: int = 10, seed: int = 0) -> dict[str, Any]:
    return {key: paddle.to_tensor(x) for key, x in examples(name, count, length, seed).items()}


def array(x: Any) -> np.ndarray:
    return (x.astype("float32") if x.is_floating_point() else x).numpy()


def joined(tensors: Iterable[Any]) -> np.ndarray:
    return np.concatenate([array(x).ravel() for x in tensors])


def weights(model: Any) -> np.ndarray:
    return joined(model.state_dict().values())


def gradients(model: Any) -> np.ndarray:
    """Return them as one vector. Alone, one that is 0 by the maths would be all rounding."""
    return joined(p * 0 if p.grad is None else p.grad for p in model.parameters())


def assert_close(found: Any, expected: Any, tolerance: float = 1e-4) -> None:
    np.testing.assert_allclose(found, expected, 0, tolerance * np.abs(expected).max())


def train(model: Any, name: str, parameters: Any = None) -> list[float]:
    """Take steps of AdamW on one batch, and return the losses, which must fall."""
    optimizer = paddle.optimizer.AdamW(
        3e-3,
        epsilon=1e-5,
        parameters=parameters or model.parameters(),
        grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0),
    )
    losses = []
    for _ in range(4):
        loss = model(**batch(name))[0]
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())
    assert losses[-1] < losses[0], losses
    return losses
