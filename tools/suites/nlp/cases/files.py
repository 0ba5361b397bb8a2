"""`save_pretrained` and `from_pretrained`, also of what the other framework saved."""

import functools
from typing import Any

import numpy as np
from tiny import (
    MODELS,
    Results,
    array,
    assert_close,
    batch,
    build,
    cases,
    class_of,
    peers_folder,
    weights,
)


def round_trip(name: str, loading: dict[str, Any] | None = None, **saving: Any) -> Results:
    model = build(name)
    model.save_pretrained("model", **saving)
    for folder in filter(None, (".", peers_folder())):
        loaded = class_of(name).from_pretrained(f"{folder}/model", **loading or {})
        np.testing.assert_array_equal(weights(loaded), weights(model))
    return {"logits": array(loaded(**batch(name))[1])}


def half(name: str, dtype: str, **saving: Any) -> Results:
    """Load in a half type, save that, and load it in float32."""
    model = build(name)
    model.save_pretrained("full", **saving)
    narrow = class_of(name).from_pretrained("full", dtype=dtype)
    assert any(str(p.dtype).endswith(f".{dtype}") for p in narrow.parameters())
    narrow.save_pretrained("half", **saving)
    for folder in filter(None, (".", peers_folder())):
        wide = weights(class_of(name).from_pretrained(f"{folder}/half", dtype="float32"))
        assert_close(wide, weights(model), 0.01)
    return {}


SAFE = {"safe_serialization": True}
CASES = {
    **cases(MODELS, pdparams=round_trip, safetensors=functools.partial(round_trip, **SAFE)),
    **cases(
        ("bert", "llama"),
        shards=functools.partial(round_trip, max_shard_size="20KB"),
        safe_shards=functools.partial(round_trip, max_shard_size="20KB", **SAFE),
        lazy=functools.partial(round_trip, loading={"low_cpu_mem_usage": True}, **SAFE),
        float16_file=functools.partial(half, dtype="float16"),
        bfloat16_file=functools.partial(half, dtype="bfloat16"),
        safe_bfloat16=functools.partial(half, dtype="bfloat16", **SAFE),
    ),
}
