"""Every model class of `paddlenlp.transformers`, made tiny: forward, backward and `generate`."""

import functools
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from paddlenlp import transformers
from tiny import IS_PEER, VOCABULARY, Results, array, fill, gradients

import paddle

#: Those that download other models when they are made, or have no configuration class.
LEFT_OUT = ("ernie_gen", "llm_embed", "nv_embed", "semantic_search", "transformer")
#: Bases, parts that whole models run, and wrappers that sample.
PARTS = (
    "Pre[tT]rained|For(Greedy)?Generation"
    "|(Encoder|Decoder|Stack|Prenet|QFormerModel|Predictions|Head|Backbone)$"
)
SIZES = {
    VOCABULARY: """vocab_size padded_vocab_size entity_vocab_size image_vocab_size text_vocab_size
        n_words""",
    64: """max_position_embeddings n_positions n_ctx seq_length max_sequence_length
        model_max_length""",
    48: """intermediate_size encoder_ffn_dim decoder_ffn_dim d_ff d_inner dff inner_hidden_size
        ffn_hidden_size feed_forward_size moe_intermediate_size shared_expert_intermediate_size""",
    32: """hidden_size d_model n_embd n_embed emb_dim embedding_size input_embedding_size
        pooler_hidden_size word_embed_proj_dim true_hidden_size intra_bottleneck_size fit_size
        projection_dim entity_emb_size image_size encoder_hidden_size""",
    8: """d_kv d_head head_dim kv_channels attention_head_size attention_key_size v_head_dim
        kv_lora_rank q_lora_rank patch_size""",
    4: """num_attention_heads encoder_attention_heads decoder_attention_heads n_head n_heads
        n_head_kv num_heads num_key_value_heads num_encoder_attention_heads
        num_decoder_attention_heads rotary_dim qk_rope_head_dim qk_nope_head_dim num_experts
        num_local_experts time_step_rank mamba_dt_rank""",
    2: """num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers
        num_encoder_layers num_decoder_layers num_experts_per_tok""",
}
MIXTURE = {
    "topk_method": "greedy",
    "rope_scaling": {"type": "yarn", "factor": 2, "original_max_position_embeddings": 32},
    "n_routed_experts": 4,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
}
LAYOUT = {"hidden_size": 48, "coordinate_size": 8, "shape_size": 8}
SETTINGS: dict[str, dict[str, Any]] = {
    "bigbird": {
        "block_size": 2,
        "num_rand_blocks": 1,
        "num_global_blocks": 2,
        "window_size": 3,
        "seed": 1,
    },
    "bit": {"hidden_sizes": [16, 32, 32, 32], "depths": [1, 1, 1, 1], "num_groups": 2},
    "clap": {"patch_embeds_hidden_size": 4, "num_attention_heads": [1, 1, 2, 2]},
    "clipseg": {"extract_layers": [0, 1], "reduce_dim": 16},
    "ctrl": {"pad_token_id": 0},
    "deberta": {"pooler_hidden_size": 32, "pooler_dropout": 0.0, "pooler_hidden_act": "gelu"},
    "gptj": {"pad_token_id": 0},
    "nezha": {"use_relative_position": True},
    "qwen": {"seq_length": 64},
    "speecht5": {"speech_decoder_prenet_dropout": 0.0, "mask_time_length": 2},
    "t5": {"decoder_start_token_id": 0},
    "yuan": {
        "causal_mask": True,
        "max_position_embeddings": 64,
        "eod_token": 5,
        "sep_token": 6,
        "reset_attention_mask": True,
        "reset_position_ids": True,
        "use_loss_mask": False,
    },
    "dallebart": {"max_text_length": 16, "max_image_length": 16},
    "deepseek_v2": MIXTURE,
    "deepseek_v3": MIXTURE,
    "dpt": {"num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3]},
    "ernie_doc": {"memory_len": 4},
    "funnel": {"return_dict": True, "block_sizes": [1, 1, 1]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "layoutlmv2": LAYOUT,
    "layoutxlm": LAYOUT,
    "mamba": {"intermediate_size": 64},
    "reformer": {
        "hidden_dropout_prob": 0.0,
        "local_attention_probs_dropout_prob": 0.0,
        "classifier_dropout": 0.0,
        "attn_layers": ["local", "local"],
        "local_attn_chunk_length": 4,
        "axial_pos_shape": [4, 4],
        "axial_pos_embds_dim": [16, 16],
    },
}
BATCH, LENGTH = 2, 16
#: The families that need an argument for which `forward` has a default.
NEEDS = {
    "position_ids": "chatglm deepseek_v2 deepseek_v3 glm unified_transformer unimo",
    "attention_mask": "chatglm glm reformer",
    "pinyin_ids": "chinesebert",
    "input_features": "clap",
    "entity_ids": "luke",
    "entity_position_ids": "luke",
    "input_values": "speecht5",
    "decoder_input_values": "speecht5",
}


def shrunk(config: Any, settings: Mapping[str, Any]) -> Any:
    sizes = {name: size for size, names in SIZES.items() for name in names.split()}
    for name, value in vars(config).copy().items():
        if isinstance(value, transformers.PretrainedConfig):
            shrunk(value, settings)
        elif type(value) is int and name in sizes:
            setattr(config, name, sizes[name])
        elif type(value) is int and name.endswith("_token_id") and value >= VOCABULARY:
            setattr(config, name, 3 + len(name) % 5)
    if "Clap" not in type(config).__name__ or hasattr(config, "spec_size"):
        config.update(settings)
    return config


def build(family: str, kind: Any) -> Any:
    config = shrunk(kind.config_class(), SETTINGS.get(family, {}))
    config.num_choices = 2
    if family == "reformer":
        config.is_decoder = kind.__name__.endswith("WithLMHead")
    model = fill(kind(config))
    for p in model.parameters():
        if p.ndim > 2:  # Deep stacks of convolutions would overflow.
            p.set_value(p * min(1, 4 / np.sqrt(np.prod(p.shape[1:]))))
    return model


def inputs_of(family: str, model: Any) -> dict[str, Any]:
    """Make the arguments that `forward` names, with labels of the shape that its head takes."""
    random, name = np.random.default_rng(0), type(model).__name__
    choices = (2,) if "MultipleChoice" in name else ()
    ids = random.integers(8, VOCABULARY, (BATCH, *choices, LENGTH))
    if re.search("BartForSequence", name):  # It reads the state at the end of a sentence.
        ids[:, -1] = model.config.eos_token_id
    corners = random.integers(0, 400, (*ids.shape, 2))
    known = {
        "input_ids": ids,
        "decoder_input_ids": ids[..., ::-1].copy(),
        "token_type_ids": np.zeros_like(ids),
        "bbox": np.concatenate([corners, corners + 50], -1),
        "pixel_values": random.normal(size=(BATCH, 3, 32, 32)).astype("float32"),
        "image": random.normal(size=(BATCH, 3, 64, 64)).astype("float32"),
        "start_positions": np.array([1, 2]),
        "end_positions": np.array([3, 4]),
    }
    if re.search("SequenceClassification|MultipleChoice|ImageClassification", name):
        known["labels"] = np.array([0, 1])
    elif re.search("TokenClassification|LM(Head.*)?$|ConditionalGeneration", name):
        known["labels"] = ids % 2 if "Token" in name else ids
    wanted = inspect.signature(model.forward).parameters
    causal = np.tril(np.ones((BATCH, 1, LENGTH, LENGTH), "int64"))
    positions = np.broadcast_to(np.arange(LENGTH), ids.shape).copy()
    rare = {
        "position_ids": np.stack([positions] * 2, 1) if "glm" in family else positions,
        "attention_mask": causal if "glm" in family else np.ones_like(ids),
        "pinyin_ids": random.integers(0, 32, (*ids.shape, 8)),
        "input_features": random.normal(size=(BATCH, 1, 32, 64)).astype("float32"),
        "input_values": random.normal(size=(BATCH, 2000)).astype("float32"),
        "decoder_input_values": random.normal(size=(BATCH, 4, 80)).astype("float32"),
        "spectrogram": random.normal(size=(BATCH, 4, 80)).astype("float32"),
        "entity_ids": ids[:, :2],
        "entity_position_ids": np.tile(np.arange(6).reshape(2, 3), (BATCH, 1, 1)),
        "first_input_ids": ids,
        "second_input_ids": ids,
    }
    for key in rare.keys() & wanted.keys():
        is_needed = family in NEEDS.get(key, "").split() or (key == "position_ids" and choices)
        if is_needed or wanted[key].default is inspect.Parameter.empty:
            known[key] = rare[key]
    if family == "ernie_doc":  # Its inputs have one more axis, and positions also count its memory.
        known = {key: x[..., None] for key, x in known.items()}
        known["position_ids"] = np.tile(np.arange(2 * LENGTH + 4)[:, None], (BATCH, 1, 1))
        known["attn_mask"] = np.ones((BATCH, LENGTH, 1), "float32")
    inputs = {key: paddle.to_tensor(x) for key, x in known.items() if key in wanted}
    if "memories" in wanted:
        inputs["memories"] = [paddle.zeros([BATCH, 4, 32]) for _ in range(2)]
    return inputs


def floats(value: Any) -> Iterator[Any]:
    if isinstance(value, paddle.Tensor):
        yield from [value] * value.is_floating_point()
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from floats(item)


def step(family: str, kind: Any) -> Results:
    """Compare a pass without dropout, and see that one with it works."""
    model = build(family, kind)
    if family != "reformer":  # It has gradients only in training, and its dropout is set to 0.
        model.eval()
    np.random.seed(0)  # BigBird draws the blocks that it attends to.
    outputs = list(floats(model(**inputs_of(family, model))))
    random = np.random.default_rng(1)
    terms = [y * paddle.to_tensor(random.normal(size=y.shape), y.dtype) for y in outputs]
    sum(x.sum().astype("float32") for x in terms).backward()
    found = {f"output {n}": array(y) for n, y in enumerate(outputs)}
    found["gradients"] = gradients(model)
    assert all(np.isfinite(x).all() for x in found.values()) and found["gradients"].any()
    if not IS_PEER:
        model.train()
        next(floats(model(**inputs_of(family, model)))).mean().backward()
    return found


def generation(family: str, kind: Any) -> Results:
    model = build(family, kind)
    model.eval()
    given = inputs_of(family, model)
    inputs = {"input_ids": given["input_ids"][:, :6]}
    if "pixel_values" in given:
        inputs["pixel_values"] = given["pixel_values"]
    if family in ("deepseek_v2", "deepseek_v3", "gemma", "llama", "mixtral", "qwen2", "qwen2_moe"):
        inputs["attention_mask"] = paddle.ones([BATCH, 6], "int64")
        inputs["position_ids"] = paddle.arange(6).tile([BATCH, 1])
    tokens, scores = model.generate(**inputs, max_new_tokens=4, decode_strategy="greedy_search")[:2]
    return {"tokens": array(tokens), "scores": array(scores)}


def all_cases() -> Iterator[tuple[str, Any]]:
    for found in pkgutil.iter_modules(transformers.__path__):
        family, home = found.name, f"paddlenlp.transformers.{found.name}.modeling"
        if not found.ispkg or family in LEFT_OUT or not importlib.util.find_spec(home):
            continue
        for kind in vars(importlib.import_module(home)).values():
            is_model = inspect.isclass(kind) and issubclass(kind, transformers.PretrainedModel)
            if is_model and kind.__module__ == home and not re.search(PARTS, kind.__name__):
                yield f"{family}-{kind.__name__}", functools.partial(step, family, kind)
                if re.search("CausalLM|ConditionalGeneration", kind.__name__):
                    yield (
                        f"{family}-{kind.__name__}-generate",
                        functools.partial(generation, family, kind),
                    )


CASES = dict(all_cases())
