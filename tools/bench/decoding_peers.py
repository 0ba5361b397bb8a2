"""The language model in llama.cpp, and in PyTorch, which says what the logits should be."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from decoding_models import CONTEXT, ROPE_BASE, DecodingBuilder, keeping_cache
from engines import CORES, Serve
from exports import exported
from gguf_files import write_gguf
from workloads import Model

GGML_TYPES = {"float32": "F32", "bfloat16": "BF16", "int8": "Q8_0", "int4": "Q4_0"}
#: Hugging Face's names for a model's sizes, and for a block's weights in the builder's order.
SIZES = [
    *("vocab_size", "hidden_size", "num_attention_heads", "num_key_value_heads"),
    *("intermediate_size", "num_hidden_layers"),
]
BLOCK = [
    *("input_layernorm", "post_attention_layernorm"),
    *(f"self_attn.{name}_proj" for name in "qkvo"),
    *(f"mlp.{name}_proj" for name in ("gate", "up", "down")),
]


def pytorch(model: Model, precision: str) -> Serve:
    import side_torch
    import torch

    forward, _ = DecodingBuilder(model, side_torch.Kit()).build()
    logits = keeping_cache(torch.inference_mode()(forward))
    return lambda *batch: [logits(*map(torch.tensor, batch)).numpy()]


class _Weights(list[np.ndarray]):
    """A kit that only collects the weights, with a row for each output."""

    def embedding(self, table: np.ndarray) -> None:
        self.append(table)

    def rms_norm(self, width: int) -> None:
        self.append(np.ones(width, np.float32))

    def linear(self, weight: np.ndarray, bias: None) -> None:
        self.append(np.ascontiguousarray(weight.T))

    def buffer(self, array: np.ndarray) -> None:
        """llama.cpp computes the rotations itself."""


def _gguf(model: Model, precision: str) -> Path:
    def write(path: Path) -> None:
        config: dict[str, Any] = dict(zip(SIZES, model.sizes, strict=True))
        config.update(max_position_embeddings=CONTEXT, rope_theta=ROPE_BASE, rms_norm_eps=1e-5)
        arrays = _Weights()
        DecodingBuilder(model, arrays).build()
        blocks = (f"model.layers.{n}.{x}" for n in range(model.sizes[-1]) for x in BLOCK)
        names = "model.embed_tokens", *blocks, "model.norm", "lm_head"
        weights = {f"{name}.weight": x for name, x in zip(names, arrays, strict=True)}
        write_gguf(path, config, weights, GGML_TYPES[precision])

    return exported(model, DecodingBuilder, f"{precision}.gguf", write, write_gguf)


def llama_cpp(model: Model, precision: str) -> Serve:
    """This calls the C interface, because the package's `Llama` class adds work to each token."""
    import llama_cpp as lib

    lib.llama_backend_init()
    path = bytes(_gguf(model, precision))
    loaded = lib.llama_model_load_from_file(path, lib.llama_model_default_params())
    options = lib.llama_context_default_params()
    options.n_ctx, options.n_threads, options.n_threads_batch = CONTEXT, CORES, CORES
    context: Any = lib.llama_init_from_model(loaded, options)

    def logits(tokens: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
        if positions[0] == 0:
            lib.llama_memory_clear(lib.llama_get_memory(context), False)
        ids: np.ndarray = tokens.astype(np.int32)
        batch = lib.llama_batch_get_one(
            ids.ctypes.data_as(ctypes.POINTER(ctypes.c_int32)), ids.size
        )
        if status := lib.llama_decode(context, batch):
            raise RuntimeError(f"llama_decode gave {status}")
        return [np.ctypeslib.as_array(lib.llama_get_logits_ith(context, -1), (1, model.sizes[0]))]

    return logits
