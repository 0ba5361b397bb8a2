"""The models, written once against a *kit*: each side's own layers and functions.

Each function gives the forward function and the batch. Training minimises what that returns.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from workloads import Draws, Model

Built = tuple[Callable[..., Any], list[Any]]
#: MobileNetV3-Small: kernel, hidden and output channels, squeezing, activation and stride.
MOBILENET = [
    *((3, 16, 16, True, "relu", 2), (3, 72, 24, False, "relu", 2), (3, 88, 24, False, "relu", 1)),
    *((5, 96, 40, True, "hardswish", 2), *[(5, 240, 40, True, "hardswish", 1)] * 2),
    *((5, 120, 48, True, "hardswish", 1), (5, 144, 48, True, "hardswish", 1)),
    *((5, 288, 96, True, "hardswish", 2), *[(5, 576, 96, True, "hardswish", 1)] * 2),
]


def chain(*functions: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def run(x: Any) -> Any:
        for function in functions:
            x = function(x)
        return x

    return run


class Nothing:
    """A kit that makes no layers, for when only the counts or the batches of a model matter."""

    def __getattr__(self, name: str) -> Any:
        return self

    def __call__(self, *_: Any, **__: Any) -> Any:
        return self


class Builder:
    def __init__(self, model: Model, kit: Any) -> None:
        self.model, self.kit, self.draws = model, kit, Draws(model)
        self.batch, self.normal = model.batch, self.draws.normal

    def build(self) -> Any:
        """Gives what the method that the model names gives."""
        return getattr(self, self.model.kind)(*self.model.sizes)

    def linear(self, inputs: int, outputs: int, rows: int = 1, bias: bool = True) -> Any:
        self.draws.multiply_adds += self.batch * rows * inputs * outputs
        weight = self.normal(inputs, outputs, fan_in=inputs)
        return self.kit.linear(weight, self.normal(outputs, fan_in=inputs) if bias else None)

    def conv(self, inputs: int, outputs: int, kernel: int, side: int, **options: Any) -> Any:
        """`side` is that of the result."""
        options = {"stride": 1, "padding": kernel // 2, "groups": 1, "bias": False} | options
        shape = outputs, inputs // options["groups"], kernel, kernel
        weight = self.normal(*shape, fan_in=math.prod(shape[1:]))
        self.draws.multiply_adds += self.batch * side * side * weight.size
        return self.kit.conv(
            weight, self.normal(outputs) if options.pop("bias") else None, **options
        )

    def normed_conv(self, inputs: int, outputs: int, *sizes: int, **options: Any) -> Any:
        return chain(self.conv(inputs, outputs, *sizes, **options), self.kit.batch_norm(outputs))

    def classifier(self, logits: Callable[[Any], Any], x: Any, classes: int) -> Built:
        if not self.model.trains:
            return logits, [x]
        label = self.draws.integers(classes, self.batch)
        return lambda x, label: self.kit.cross_entropy(logits(x), label), [x, label]

    def _perceptron(self, *widths: int) -> Built:
        """With these widths, and the activation that the kind names."""
        activation = getattr(self.kit, self.model.kind)
        layers = [f for n in itertools.pairwise(widths) for f in (self.linear(*n), activation)]
        return self.classifier(chain(*layers[:-1]), self.normal(self.batch, widths[0]), widths[-1])

    tanh = relu = _perceptron

    def gating(self, *widths: int) -> Built:
        """A block of each width: x + gelu(layer_norm(x)) * sigmoid(x * scale + shift)."""
        kit = self.kit
        blocks = [
            (kit.layer_norm(n), *(kit.parameter(c + self.normal(n, fan_in=n)) for c in (1, 0)))
            for n in widths
        ]

        def loss(x: Any) -> Any:
            for norm, scale, shift in blocks:
                x = x + kit.gelu(norm(x)) * kit.sigmoid(x * scale() + shift())
            return (x * x).mean()

        return loss, [self.normal(self.batch, widths[0])]

    def lenet(self, side: int) -> Built:
        kit, small = self.kit, side // 2 - 4
        logits = chain(
            *(self.conv(1, 6, 5, side, bias=True), kit.relu, kit.max_pool(2, 2, 0)),
            *(self.conv(6, 16, 5, small, padding=0, bias=True), kit.relu, kit.max_pool(2, 2, 0)),
            *(kit.flatten, self.linear(16 * (small // 2) ** 2, 120), kit.relu),
            *(self.linear(120, 84), kit.relu, self.linear(84, 10)),
        )
        return self.classifier(logits, self.normal(self.batch, 1, side, side), 10)

    def resnet(self, side: int, width: int, stem_stride: int) -> Built:
        """ResNet-18. A stem of stride 1 is the small one that is usual for CIFAR, with no pool."""
        kit, x = self.kit, self.normal(self.batch, 3, side, side)
        side = -(-side // stem_stride)
        layers = [
            self.normed_conv(3, width, 4 * stem_stride - 1, side, stride=stem_stride),
            kit.relu,
        ]
        layers += [kit.max_pool(3, 2, 1)] * (stem_stride - 1)
        side = -(-side // stem_stride)
        for stride in 1, 1, 2, 1, 2, 1, 2, 1:
            side, inputs, width = -(-side // stride), width, width * stride
            first = self.normed_conv(inputs, width, 3, side, stride=stride)
            main = chain(first, kit.relu, self.normed_conv(width, width, 3, side))
            skip = chain() if stride == 1 else self.normed_conv(inputs, width, 1, side, stride=2)
            layers.append(lambda x, main=main, skip=skip: kit.relu(main(x) + skip(x)))
        classes = 10 if self.model.trains else 1000
        layers += [kit.global_pool, kit.flatten, self.linear(width, classes)]
        return self.classifier(chain(*layers), x, classes)

    def resnet50(self, side: int) -> Built:
        kit, x, inputs = self.kit, self.normal(self.batch, 3, side, side), 64
        layers = [self.normed_conv(3, 64, 7, side // 2, stride=2), kit.relu, kit.max_pool(3, 2, 1)]
        side //= 4
        for stage, count in enumerate([3, 4, 6, 3]):
            for stride in [2 if stage else 1] + [1] * (count - 1):
                width, small = 64 << stage, -(-side // stride)
                main = chain(
                    *(self.normed_conv(inputs, width, 1, side), kit.relu),
                    *(self.normed_conv(width, width, 3, small, stride=stride), kit.relu),
                    self.normed_conv(width, 4 * width, 1, small),
                )
                skip = chain()
                if inputs != 4 * width:
                    skip = self.normed_conv(inputs, 4 * width, 1, small, stride=stride)
                layers.append(lambda x, main=main, skip=skip: kit.relu(main(x) + skip(x)))
                side, inputs = small, 4 * width
        layers += [kit.global_pool, kit.flatten, self.linear(inputs, 1000)]
        return self.classifier(chain(*layers), x, 1000)

    def mobilenet(self, side: int) -> Built:
        kit, x = self.kit, self.normal(self.batch, 3, side, side)
        side, inputs = -(-side // 2), 16
        layers = [self.normed_conv(3, 16, 3, side, stride=2), kit.hardswish]
        for kernel, hidden, outputs, squeezes, name, stride in MOBILENET:
            activation = getattr(kit, name)
            block = (
                [self.normed_conv(inputs, hidden, 1, side), activation] if hidden > inputs else []
            )
            side = -(-side // stride)
            block += [self.normed_conv(hidden, hidden, kernel, side, stride=stride, groups=hidden)]
            block.append(activation)
            if squeezes:
                few = -(-hidden // 32) * 8
                down, up = (self.conv(*n, 1, 1, bias=True) for n in ((hidden, few), (few, hidden)))
                gate = chain(kit.global_pool, down, kit.relu, up, kit.hardsigmoid)
                block.append(lambda x, gate=gate: x * gate(x))
            main = chain(*block, self.normed_conv(hidden, outputs, 1, side))
            has_skip, inputs = (stride, inputs) == (1, outputs), outputs
            layers.append((lambda x, main=main: x + main(x)) if has_skip else main)
        layers += [self.normed_conv(96, 576, 1, side), kit.hardswish, kit.global_pool, kit.flatten]
        layers += [self.linear(576, 1024), kit.hardswish, self.linear(1024, 1000)]
        return self.classifier(chain(*layers), x, 1000)

    def _block(self, length: int, seen: int, width: int, heads: int) -> Callable[..., Any]:
        """Attention and a perceptron, each after a norm. It takes any earlier keys and values."""
        kit = self.kit
        first, second = kit.layer_norm(width), kit.layer_norm(width)
        *projections, out = (self.linear(width, width, length) for _ in range(4))
        up, down = self.linear(width, 4 * width, length), self.linear(4 * width, width, length)
        self.draws.multiply_adds += 2 * self.batch * length * seen * width

        def block(x: Any, *past: Any) -> Any:
            normed = first(x)
            q, *rest = (f(normed).reshape([self.batch, length, heads, -1]) for f in projections)
            rest = (
                [kit.join(old, new) for old, new in zip(past, rest, strict=True)] if past else rest
            )
            x = x + out(kit.attention(q, *rest).reshape([self.batch, length, width]))
            return x + down(kit.gelu(up(second(x))))

        return block

    def transformer(self, length: int, width: int, heads: int, depth: int) -> Built:
        embed = self.kit.embedding(self.normal(1000, width))
        blocks = [self._block(length, length, width, heads) for _ in range(depth)]
        logits = chain(embed, *blocks, lambda x: x.mean(1), self.linear(width, 10))
        return self.classifier(logits, self.draws.integers(1000, self.batch, length), 10)

    def bert(self, length: int, width: int, heads: int, depth: int) -> Built:
        """A classifier of padded texts, with dropout on the weights of attention too."""
        kit, drop = self.kit, self.kit.dropout(0.1)
        words, norm = kit.embedding(self.normal(30522, width)), kit.layer_norm(width)
        positions, head = kit.parameter(self.normal(length, width)), self.linear(width, 10)

        def new_block() -> Callable[..., Any]:
            first, second = kit.layer_norm(width), kit.layer_norm(width)
            *projections, out = (self.linear(width, width, length) for _ in range(4))
            up, down = self.linear(width, 4 * width, length), self.linear(4 * width, width, length)
            self.draws.multiply_adds += 2 * self.batch * length * length * width

            def block(x: Any, mask: Any) -> Any:
                q, k, v = (kit.split_heads(f(x), heads) for f in projections)
                x = first(x + drop(out(kit.attention(q, k, v, mask, 0.1).flatten(2))))
                return second(x + drop(down(kit.gelu(up(x)))))

            return block

        blocks = [new_block() for _ in range(depth)]

        def logits(tokens: Any) -> Any:
            x, mask = drop(norm(words(tokens) + positions())), (tokens > 0)[:, None, None]
            for block in blocks:
                x = block(x, mask)
            return head(x[:, 0] * 0.1)

        is_text = np.arange(length) < length - self.draws.integers(length // 2, self.batch, 1)
        tokens = (1 + self.draws.integers(30521, self.batch, length)) * is_text
        return self.classifier(logits, tokens, 10)

    def _rotations(self, length: int, size: int, base: float) -> list[Any]:
        """The cosines and sines of rotary embeddings, for heads of this size."""
        half = size // 2
        angles = np.arange(length)[:, None, None] * base ** -(np.arange(size) % half / half)
        return [self.kit.buffer(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]

    def _llama_block(
        self, length: int, width: int, heads: int, kv_heads: int, hidden: int
    ) -> Callable[..., Any]:
        """It takes a whole text, or one token and the earlier keys and values."""
        kit, size = self.kit, width // heads
        half, shared = size // 2, kv_heads * size
        first, second = kit.rms_norm(width), kit.rms_norm(width)
        sizes = [(width, n) for n in (width, shared, shared, width, hidden, hidden)]
        *qkv, out, gate, up, down = (
            self.linear(*n, length, bias=False) for n in [*sizes, (hidden, width)]
        )
        self.draws.multiply_adds += self.batch * length * length * width

        def rotated(x: Any, cos: Any, sin: Any) -> Any:
            return kit.cast(
                x * cos + kit.concat([-x[..., half:], x[..., :half]], -1) * sin, x.dtype
            )

        def block(x: Any, cos: Any, sin: Any, *past: Any) -> tuple[Any, Any, Any]:
            h = first(x)
            counts = heads, kv_heads, kv_heads
            q, k, v = (kit.split_heads(f(h), n) for f, n in zip(qkv, counts, strict=True))
            q, k = rotated(q, cos, sin), rotated(k, cos, sin)
            if past:
                k, v = kit.join(past[0], k), kit.join(past[1], v)
            x = x + out(kit.attention(q, k, v, None, 0.0, not past).flatten(2))
            h = second(x)
            return x + down(kit.silu(gate(h)) * up(h)), k, v

        return block

    def llama(self, length: int, width: int, heads: int, depth: int) -> Built:
        """The loss of each next token. Two heads of queries share each head of keys."""
        kit, words = self.kit, 32000
        cos, sin = self._rotations(length, width // heads, 1e4)

        def new_block() -> Callable[[Any], Any]:
            block = self._llama_block(length, width, heads, heads // 2, width * 11 // 4)
            return lambda x: block(x, cos(), sin())[0]

        logits = chain(
            *(kit.embedding(self.normal(words, width)), *(new_block() for _ in range(depth))),
            *(kit.rms_norm(width), self.linear(width, words, length, bias=False)),
        )
        tokens, label = self.draws.integers(words, 2, self.batch, length)
        return lambda x, y: kit.cross_entropy(logits(x).flatten(0, 1), y), [tokens, label.ravel()]

    def decoder(self, past: int, width: int, heads: int, depth: int) -> Built:
        """GPT-2's next token, after so many that are in its key-value cache."""
        kit, words = self.kit, 50257
        embed = kit.embedding(self.normal(words, width))
        self.draws.elements -= words * width
        blocks = [self._block(1, past + 1, width, heads) for _ in range(depth)]
        head = chain(kit.layer_norm(width), self.linear(width, words))

        def logits(token: Any, *cache: Any) -> Any:
            x = embed(token)
            for block, keys, values in zip(blocks, cache[::2], cache[1::2], strict=True):
                x = block(x, keys, values)
            return head(x)

        cache = [self.normal(self.batch, past, heads, width // heads) for _ in range(2 * depth)]
        return logits, [self.draws.integers(words, self.batch, 1), *cache]

    def lstm(self, length: int, width: int, depth: int) -> Built:
        shapes = [(4 * width, width)] * 2 + [(4 * width,)] * 2
        layer = self.kit.lstm(
            [[self.normal(*x, fan_in=width) for x in shapes] for _ in range(depth)]
        )
        self.draws.multiply_adds += self.batch * length * depth * 8 * width * width
        logits = chain(layer, lambda x: x[:, -1], self.linear(width, 10))
        return self.classifier(logits, self.normal(self.batch, length, width), 10)
