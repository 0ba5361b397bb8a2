"""Results, gradients and steps of training, in full and half precision and with recompute."""

import functools
from typing import Any

from tiny import (
    DECODERS,
    MODELS,
    Results,
    array,
    assert_close,
    batch,
    build,
    cases,
    gradients,
    train,
    weights,
)

import paddle


def step(model: Any, name: str) -> Results:
    loss, logits = model(**batch(name))[:2]
    loss.backward()
    return {"loss": array(loss), "logits": array(logits), "gradients": gradients(model)}


def float32(name: str) -> Results:
    model = build(name)
    found = step(model, name)
    model.clear_gradients()
    return found | {"losses": train(model, name), "weights": weights(model)}


def bfloat16(name: str) -> Results:
    """PaddlePaddle has no mixed precision on the CPU, so this is held against float32."""
    expected = step(build(name), name)
    model = paddle.amp.decorate(build(name, dtype="bfloat16"), level="O2", dtype="bfloat16")
    with paddle.amp.auto_cast(level="O2", dtype="bfloat16"):
        found = step(model, name)
    assert any(p.dtype == paddle.bfloat16 for p in model.parameters())
    for key, x in found.items():
        assert_close(x, expected[key], 0.06)
    return {}


def same_with(name: str, **settings: Any) -> Results:
    """Check that settings which save time or memory change nothing but the padding's logits."""
    expected, found = step(build(name), name), step(build(name, **settings), name)
    for key in ("loss", "gradients"):
        assert_close(found[key], expected[key])
    return {key: found[key] for key in ("loss", "gradients")}


def recomputed_dropout(name: str) -> Results:
    found = []
    for recomputes in (False, True):
        model = build(name, hidden_dropout_prob=0.3, attention_probs_dropout_prob=0.3)
        model.recompute_enable() if recomputes else model.recompute_disable()
        paddle.seed(3)
        found.append(step(model, name)["gradients"])
    assert_close(*found)
    return {}


def variant(**settings: Any) -> Any:
    return functools.partial(same_with, **settings)


def joined_projections(name: str) -> Results:
    return step(build(name, fuse_attention_qkv=True, fuse_attention_ffn=True), name)


RECOMPUTE = {"recompute": True, "use_recompute": True}
CASES = {
    **cases(MODELS, float32=float32, bfloat16=bfloat16),
    **cases(("bert", "ernie", "gpt"), dropout=recomputed_dropout),
    **cases(
        DECODERS,
        recompute=variant(**RECOMPUTE, recompute_use_reentrant=True),
        recompute_hooks=variant(**RECOMPUTE, recompute_use_reentrant=False),
        recompute_attention=variant(**RECOMPUTE, recompute_granularity="core_attn"),
        flash=variant(use_flash_attention=True),
        rope=variant(use_fused_rope=True),
        joined=joined_projections,
    ),
}
