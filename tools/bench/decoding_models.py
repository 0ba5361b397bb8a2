"""A LLaMA with random weights, whose key-value cache grows by a `concat` at each call."""

from collections.abc import Callable
from typing import Any

from models import Builder
from workloads import Model

#: The sizes are the parameters of `DecodingBuilder.cached_llama`.
DECODED = {"SmolLM2-135M": Model("cached_llama", 1, (49152, 576, 9, 3, 1536, 30), trains=False)}
CONTEXT, ROPE_BASE = 2048, 1e5


class DecodingBuilder(Builder):
    def cached_llama(
        self, words: int, width: int, heads: int, kv_heads: int, hidden: int, depth: int
    ) -> tuple[Callable[..., list[Any]], list[Any]]:
        """Takes tokens, positions and any cache, and gives the last logits and the new cache."""
        kit, embed = self.kit, self.kit.embedding(self.normal(words, width))
        blocks = [self._llama_block(1, width, heads, kv_heads, hidden) for _ in range(depth)]
        norm, head = kit.rms_norm(width), self.linear(width, words, bias=False)
        cos, sin = self._rotations(CONTEXT, width // heads, ROPE_BASE)

        def forward(tokens: Any, positions: Any, *past: Any) -> list[Any]:
            x, rotation, cache = embed(tokens), (cos()[positions], sin()[positions]), []
            for n, block in enumerate(blocks):
                x, keys, values = block(x, *rotation, *past[2 * n : 2 * n + 2])
                cache += [keys, values]
            return [head(norm(x[:, -1])), *cache]

        return forward, []


def keeping_cache(forward: Callable[..., list[Any]]) -> Callable[[Any, Any], Any]:
    """Gives a function from tokens and positions to logits. Several tokens begin a new text."""
    cache: list[Any] = []

    def logits(tokens: Any, positions: Any) -> Any:
        nonlocal cache
        result, *cache = forward(tokens, positions, *(cache if tokens.shape[1] == 1 else ()))
        return result

    return logits


def multiplied_weights(model: Model) -> int:
    """Gives the number of weights that a token is multiplied by."""
    words, width, heads, kv_heads, hidden, depth = model.sizes
    return width * (words + depth * (2 * width + 2 * width // heads * kv_heads + 3 * hidden))
