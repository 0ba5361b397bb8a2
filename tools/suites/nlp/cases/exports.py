"""Exported models and decoding loops, run by the predictor on sizes that export did not see."""

import functools
import os
import warnings
from typing import Any

import numpy as np
from paddlenlp.transformers import export_model
from tiny import (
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


def check(inputs: dict[str, np.ndarray], expected: np.ndarray) -> None:
    """Run this framework's export and PaddlePaddle's, and leave the sample for `portable`."""
    assert_close(predict("model", **inputs), expected)
    if (folder := peers_folder()) and (folder / "model.json").exists():
        assert_close(predict(f"{folder}/model", **inputs), expected)
    np.savez(f"sample-{len(os.listdir())}.npz", expected=expected, **inputs)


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
        check({"input_ids": ids.numpy()}, expected)
    return found


def decoding(name: str, use_top_p: bool = False) -> Results:
    """With one token to choose from, the exported loop must give what greedy search does."""
    model, exported, found = build(name), build(name), {}
    model.eval()
    exported.eval()
    exported.to_static("./model", {"use_top_p": use_top_p, "dtype": "float32", "pad_token_id": 0})
    nucleus = {"top_p": np.float32([1e-4]), "temperature": np.float32([1])}
    choice = nucleus if use_top_p else {"top_k": np.array([1])}
    for count, length in SHAPES:
        ids = np.random.default_rng(length).integers(3, 90, (count, length))
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        if "position_ids" in model._get_model_inputs_spec("float32"):
            inputs["position_ids"] = np.tile(np.arange(length), (count, 1))
        tensors = {key: paddle.to_tensor(x) for key, x in inputs.items()}
        expected = first(
            model.generate(**tensors, max_new_tokens=5, decode_strategy="greedy_search")
        )
        check(inputs | {"max_new_tokens": np.array([5]), **choice}, expected)
        found[f"{length}"] = expected
    return found


def compiled(name: str) -> Results:
    """`to_static` must record the whole model, and train as eager mode does."""
    warnings.filterwarnings("error", "to_static: .* runs eagerly")
    expected = train(build(name), name)
    assert_close(train(paddle.jit.to_static(build(name)), name), expected)
    return {"losses": expected}


CASES = {
    **cases(MODELS, export=forward, compiled=compiled),
    **cases(("gpt", "llama"), decoding=decoding),
    **cases(("llama",), top_p=functools.partial(decoding, use_top_p=True)),
}
