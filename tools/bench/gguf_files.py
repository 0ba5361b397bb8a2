"""Writes a LLaMA for llama.cpp. The config and the weights have Hugging Face's names."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np


def write_gguf(
    path: Path, config: dict[str, Any], weights: dict[str, np.ndarray], kind: str = "F32"
) -> None:
    """`kind` is the type of the matrices, which have a row for each output."""
    writer, depth = gguf.GGUFWriter(path, "llama"), config["num_hidden_layers"]
    width, heads = config["hidden_size"], config["num_attention_heads"]
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(width)
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(depth)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, depth)
    for name, weight in weights.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # These weights pair the halves of a head for rotation, and llama.cpp pairs neighbours.
            halves = weight.reshape(-1, 2, width // heads // 2, width)
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        stored = gguf.GGMLQuantizationType[kind if weight.ndim > 1 else "F32"]
        data = gguf.quantize(weight, stored)
        writer.add_tensor(names.get_name(name, [".weight"]), data, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
