"""LoRA: training leaves the base alone, and merging, saving and loading change no result."""

import functools
from typing import Any

import numpy as np
from paddlenlp.peft import LoRAConfig, LoRAModel, PrefixConfig, PrefixModelForCausalLM
from paddlenlp.peft.prefix import llama_postprocess_past_key_value
from tiny import (
    IS_PEER,
    MODELS,
    SIZES,
    Results,
    array,
    assert_close,
    batch,
    build,
    cases,
    fill,
    joined,
    peers_folder,
    train,
)
from training import assert_equal_runs, fit

import paddle

TARGETS = [".*q_proj.*", ".*v_proj.*", ".*qkv_proj.*"]


def adapted(name: str, **settings: Any) -> LoRAModel:
    config = LoRAConfig(target_modules=TARGETS, r=4, lora_alpha=8, dtype="float32", **settings)
    with paddle.utils.unique_name.guard("adapter_"):
        model = LoRAModel(build(name), config)
    model.mark_only_lora_as_trainable()
    return fill(model, "lora_A")


def logits(model: Any, name: str) -> np.ndarray:
    model.eval()
    return array(model(**batch(name))[1])


def cycle(name: str, **settings: Any) -> Results:
    model = adapted(name, **settings)
    frozen = [p for p in model.parameters() if p.stop_gradient]
    trained = [p for p in model.parameters() if not p.stop_gradient]
    if IS_PEER:  # On the CPU, its layer norm passes on a wrong gradient if the scale is frozen.
        for p in frozen:
            p.stop_gradient = p.ndim > 1
    before, losses = joined(frozen), train(model, name, trained)
    np.testing.assert_array_equal(joined(frozen), before)
    expected = logits(model, name)
    model.save_pretrained("adapter")
    for folder in filter(None, (".", peers_folder())):
        loaded = LoRAModel.from_pretrained(build(name), f"{folder}/adapter")
        assert_close(logits(loaded, name), expected, 1e-3)
    model.merge()
    assert not np.array_equal(joined(frozen), before)
    assert_close(logits(model, name), expected)
    model.unmerge()
    assert_close(joined(frozen), before)
    return {"losses": losses, "logits": expected}


def with_prefix(name: str) -> Results:
    sizes = {key: SIZES[key] for key in ("num_attention_heads", "num_hidden_layers", "hidden_size")}
    config = PrefixConfig(num_prefix_tokens=3, prefix_dropout=0.0, dtype="float32", **sizes)
    model = PrefixModelForCausalLM(
        build(name, num_key_value_heads=4), config, llama_postprocess_past_key_value
    )
    model.mark_only_prefix_as_trainable()
    return {"losses": train(model, name, fill(model.prefix_encoder).parameters())}


def with_trainer(name: str) -> Results:
    whole = fit(adapted(name), name, "whole")
    assert_equal_runs(fit(adapted(name), name, "resumed", "whole/checkpoint-3"), whole)
    return whole


CASES = {
    **cases(MODELS, lora=cycle),
    **cases(
        ("llama",),
        rslora=functools.partial(cycle, rslora=True),
        quick_lora=functools.partial(cycle, use_quick_lora=True),
        lora_trainer=with_trainer,
        prefix=with_prefix,
    ),
}
