"""The language model in llama.cpp, and in PyTorch, which says what the logits should be."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from decoding_models import CONTEXT, ROPE_BASE, DecodingBuilder, keeping_cache
from engines import CORES, Serve
from exports import exported
from workloads import Model

GGML_TYPES = {"float32": "F32", "bfloat16": "BF16", "int8": "Q8_0", "int4": "Q4_0"}
#: llama.cpp's names for a block's weights, in the order in which the builder makes them.
BLOCK = "attn_norm ffn_norm attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down"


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
        import gguf

        words, width, heads, kv_heads, hidden, depth = model.sizes
        writer = gguf.GGUFWriter(path, "llama")
        writer.add_tokenizer_model("none")
        writer.add_vocab_size(words)
        writer.add_context_length(CONTEXT)
        writer.add_embedding_length(width)
        writer.add_head_count(heads)
        writer.add_head_count_kv(kv_heads)
        writer.add_feed_forward_length(hidden)
        writer.add_block_count(depth)
        writer.add_rope_freq_base(ROPE_BASE)
        writer.add_layer_norm_rms_eps(1e-5)
        weights = _Weights()
        DecodingBuilder(model, weights).build()
        blocks = (f"blk.{n}.{name}" for n in range(depth) for name in BLOCK.split())
        names = "token_embd", *blocks, "output_norm", "output"
        for name, weight in zip(names, weights, strict=True):
            if name.endswith(("attn_q", "attn_k")):
                # The builder rotates a head's halves against each other, and llama.cpp neighbours.
                halves = weight.reshape(-1, 2, width // heads // 2, width)
                weight = halves.swapaxes(1, 2).reshape(weight.shape)
            kind = gguf.GGMLQuantizationType[GGML_TYPES[precision] if weight.ndim > 1 else "F32"]
            writer.add_tensor(f"{name}.weight", gguf.quantize(weight, kind), raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    return exported(model, DecodingBuilder, f"{precision}.gguf", write)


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
