"""Exported models and decoding loops, run by the predictor on sizes that export did not see."""

import os
from typing import Any

import numpy as np
from paddlenlp.transformers import export_model
from tiny import (
    DECODERS,
    IS_PEER,
    MODELS,
    Results,
    array,
    assert_close,
    batch,
    build,
    cases,
    peers_folder,
    train,
)

import paddle
from paddle import inference

SHAPES = ((2, 7), (3, 12))


def predict(prefix: str, **inputs: np.ndarray) -> np.ndarray:
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    if IS_PEER:  # With oneDNN, it gives wrong results for LLaMA and Qwen2.
        config.disable_onednn()
    predictor = inference.create_predictor(config)
    for name, x in zip(predictor.get_input_names(), inputs.values(), strict=True):
        predictor.get_input_handle(name).copy_from_cpu(x)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def exports() -> list[str]:
    """Return this framework's export, and the other's if it made one."""
    prefixes = [f"{folder}/model" for folder in (".", peers_folder()) if folder]
    return [x for x in prefixes if x == "./model" or os.path.exists(f"{x}.json")]


def first(result: Any) -> np.ndarray:
    return array(result[0] if isinstance(result, tuple | list) else result)


def forward(name: str) -> Results:
    model, found = build(name), {}
    model.eval()
    # Qwen2 replaces its rotary tables when a sequence is longer than they are.
    is_fixed = name == "qwen2"
    spec = paddle.static.InputSpec(SHAPES[0] if is_fixed else [None, None], "int64", "input_ids")
    export_model(build(name), [spec], ".")
    for shape in SHAPES[:1] if is_fixed else SHAPES:
        ids = batch(name, *shape)["input_ids"]
        expected = found[f"{shape}"] = first(model(ids))
        assert_close(first(paddle.jit.load("./model")(ids)), expected)
        for prefix in exports():
            assert_close(predict(prefix, input_ids=ids.numpy()), expected)
    return found


def decoding(name: str) -> Results:
    """With one token to choose from, the exported loop must give what greedy search does."""
    model, exported, found = build(name), build(name), {}
    model.eval()
    exported.eval()
    exported.to_static("./model", {"use_top_p": False, "dtype": "float32", "pad_token_id": 0})
    for count, length in SHAPES:
        ids = np.random.default_rng(length).integers(3, 90, (count, length))
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        if "position_ids" in model._get_model_inputs_spec("float32"):
            inputs["position_ids"] = np.tile(np.arange(length), (count, 1))
        tensors = {key: paddle.to_tensor(x) for key, x in inputs.items()}
        expected = first(
            model.generate(**tensors, max_new_tokens=5, decode_strategy="greedy_search")
        )
        for prefix in exports():
            tokens = predict(prefix, **inputs, max_new_tokens=np.array([5]), top_k=np.array([1]))
            np.testing.assert_array_equal(tokens, expected)
        found[f"{length}"] = expected
    return found


def compiled(name: str) -> Results:
    """`to_static` must train as eager mode does."""
    expected = train(build(name), name)
    assert_close(train(paddle.jit.to_static(build(name)), name), expected)
    return {"losses": expected}


CASES = {**cases(MODELS, export=forward, compiled=compiled), **cases(DECODERS, decoding=decoding)}
