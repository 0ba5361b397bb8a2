"""`generate` with each strategy. The cache must change nothing."""

import functools
from typing import Any

import numpy as np
from tiny import DECODERS, Results, array, assert_close, batch, build, cases

import paddle


def generate(model: Any, name: str, **settings: Any) -> list[np.ndarray]:
    """Return tokens and scores for prompts that are padded on the left."""
    prompts = {key: x.flip(1) for key, x in batch(name, 2, 6).items() if key != "labels"}
    return [array(x) for x in model.generate(**prompts, max_new_tokens=6, **settings)]


def search(name: str, **settings: Any) -> Results:
    model = build(name)
    model.eval()
    tokens, scores = generate(model, name, use_cache=True, **settings)
    plain_tokens, plain_scores = generate(model, name, use_cache=False, **settings)
    np.testing.assert_array_equal(tokens, plain_tokens)
    assert_close(scores, plain_scores)
    return {"tokens": tokens, "scores": scores}


def sampling(name: str) -> Results:
    """Seeds give other numbers on each framework, so only draws with one choice are compared."""
    model = build(name)
    model.eval()

    def draw(seed: int, **settings: Any) -> np.ndarray:
        paddle.seed(seed)
        return generate(model, name, decode_strategy="sampling", **settings)[0]

    wide = {"top_k": 20, "top_p": 0.9, "temperature": 0.8}
    first = draw(1, use_cache=True, **wide)
    np.testing.assert_array_equal(first, draw(1, use_cache=False, **wide))
    assert not np.array_equal(first, draw(2, use_cache=True, **wide))
    best = generate(model, name, decode_strategy="greedy_search")[0]
    np.testing.assert_array_equal(draw(3, top_k=1), best)
    np.testing.assert_array_equal(draw(4, top_k=0, top_p=1e-4), best)
    return {"tokens": best}


GREEDY = functools.partial(search, decode_strategy="greedy_search")
BEAM = functools.partial(search, decode_strategy="beam_search", num_beams=4)
CASES = cases(
    DECODERS,
    greedy=GREEDY,
    penalties=functools.partial(
        GREEDY, repetition_penalty=1.5, no_repeat_ngram_size=2, min_new_tokens=3
    ),
    beam=functools.partial(BEAM, num_return_sequences=2, length_penalty=0.6),
    groups=functools.partial(BEAM, num_beam_groups=2, diversity_rate=0.5),
    sampling=sampling,
)
