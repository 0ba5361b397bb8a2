"""Models whose inputs have other sizes at each call, written once against a kit like the others.

Each method gives a `Task`. The first three have the layers and sizes of the published models that
their docstrings name, with random weights.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from models import Builder, chain

#: PP-LCNetV3: the kernel, channels and whether there is squeezing, for each block of each stage.
LCNET = [
    [(3, 32, False)],
    [(3, 64, False)] * 2,
    [(3, 128, False)] * 2,
    [(3, 256, False)] + [(5, 256, False)] * 4,
    [(5, 512, True)] * 2 + [(5, 512, False)] * 2,
]
#: Whether each workload trains.
WORKLOADS = {
    **dict.fromkeys(["text_detector", "text_recogniser", "encoder"], False),
    **dict.fromkeys(["detection_training", "padded_training"], True),
    **dict.fromkeys(["growing_cache", "fixed_cache"], False),
    **dict.fromkeys(["experts", "graph_network"], True),
}


class Task(NamedTuple):
    forward: Callable[..., Any]
    #: The inputs of one call after another. No two calls have the same sizes.
    batches: Iterator[list[np.ndarray]]
    #: The shapes of the inputs, with None for a size that changes.
    shapes: list[list[int | None]]


class ChangingBuilder(Builder):
    def _shuffled(self, *ranges: range) -> list[tuple[int, ...]]:
        every = list(itertools.product(*ranges))
        return [every[n] for n in self.draws.random.permutation(len(every))]

    def _pointwise(self, inputs: int, outputs: int, **options: Any) -> Any:
        return self.conv(inputs, outputs, 1, 0, **options)

    def _squeezing(self, width: int) -> Callable[[Any], Any]:
        kit = self.kit
        down, up = (
            self._pointwise(*n, bias=True) for n in ((width, width // 4), (width // 4, width))
        )
        gate = chain(kit.global_pool, down, kit.relu, up, kit.hardsigmoid)
        return lambda x: x * gate(x)

    def _lcnet(self, scale: float, strides: list[Any]) -> tuple[list[Any], list[int]]:
        """The stages, and their widths."""
        act, inputs = self.kit.hardswish, 16
        stages, widths = [self.normed_conv(3, 16, 3, 0, stride=2)], [16]
        for blocks, first_stride in zip(LCNET, strides, strict=True):
            layers = []
            for n, (kernel, width, squeezes) in enumerate(blocks):
                outputs, stride = int(width * scale) // 16 * 16, 1 if n else first_stride
                layers += [
                    self.normed_conv(inputs, inputs, kernel, 0, stride=stride, groups=inputs)
                ]
                layers += [act, *([self._squeezing(inputs)] if squeezes else [])]
                layers += [self.normed_conv(inputs, outputs, 1, 0), act]
                inputs = outputs
            stages.append(chain(*layers))
            widths.append(inputs)
        return stages, widths

    def _detector(self, scale: float, width: int) -> Callable[[Any], Any]:
        kit, part = self.kit, width // 4
        stages, widths = self._lcnet(scale, [1, 2, 2, 2, 2])
        laterals = [self._pointwise(n, width) for n in widths[2:]]
        smoothings = [chain(self.conv(width, part, 3, 0), self._squeezing(part)) for _ in laterals]
        head = chain(
            *(self.normed_conv(width, part, 3, 0), kit.relu),
            *(kit.upsampling_conv(self.normal(part, part, 2, 2, fan_in=part)), kit.relu),
            *(kit.upsampling_conv(self.normal(part, 1, 2, 2, fan_in=part)), kit.sigmoid),
        )

        def detect(x: Any) -> Any:
            maps = [x := stage(x) for stage in stages][2:]
            top, parts = None, []
            for level in 3, 2, 1, 0:
                own = laterals[level](maps[level])
                top = own if top is None else own + kit.upsample(top, 2)
                smooth = smoothings[level](top)
                parts.append(kit.upsample(smooth, 1 << level) if level else smooth)
            return head(kit.concat(parts, 1))

        return detect

    def text_detector(self) -> Task:
        """PP-OCRv5's mobile detector, on images from 256 to 736 pixels each way."""
        sizes = self._shuffled(*[range(256, 768, 32)] * 2)
        batches = ([self.normal(1, 3, *size)] for size in sizes)
        return Task(self._detector(0.75, 96), batches, [[1, 3, None, None]])

    def _encoder_block(
        self, width: int, heads: int, hidden: int, pre_norm: bool = False
    ) -> Callable[..., Any]:
        kit = self.kit
        first, second = kit.layer_norm(width), kit.layer_norm(width)
        *projections, out = (self.linear(width, width) for _ in range(4))
        mlp = chain(self.linear(width, hidden), kit.gelu, self.linear(hidden, width))

        def attend(x: Any, mask: Any) -> Any:
            q, k, v = (kit.split_heads(f(x), heads) for f in projections)
            return out(kit.attention(q, k, v, mask).flatten(2))

        def block(x: Any, mask: Any = None) -> Any:
            if pre_norm:
                x = x + attend(first(x), mask)
                return x + mlp(second(x))
            x = first(x + attend(x, mask))
            return second(x + mlp(x))

        return block

    def text_recogniser(self) -> Task:
        """PP-OCRv5's mobile recogniser, on six lines that are 160 to 640 pixels wide."""
        kit = self.kit
        stages, widths = self._lcnet(0.95, [1, 1, (2, 1), (1, 2), (2, 1)])
        features = chain(*stages, kit.avg_pool((6, 2)), self._pointwise(widths[-1], 120))
        blocks = [self._encoder_block(120, 8, 240) for _ in range(2)]
        forward = chain(features, kit.as_sequence, *blocks, self.linear(120, 18385), kit.softmax)
        batches = ([self.normal(6, 3, 48, *width)] for width in self._shuffled(range(160, 640)))
        return Task(forward, batches, [[None, 3, 48, None]])

    def encoder(self) -> Task:
        """MiniLM's six layers, on one text of 16 to 255 tokens."""
        embed = self.kit.embedding(self.normal(30522, 384))
        forward = chain(embed, *(self._encoder_block(384, 12, 1536) for _ in range(6)))
        batches = ([self.draws.integers(30522, 1, *n)] for n in self._shuffled(range(16, 256)))
        return Task(forward, batches, [[None, None]])

    def detection_training(self) -> Task:
        """A narrower detector, on two images from 96 to 416 pixels each way."""
        detect = self._detector(0.5, 64)
        sizes = self._shuffled(*[range(96, 448, 32)] * 2)
        batches = ([self.normal(2, 3, *n), self.normal(2, 1, *n) ** 2 / 4] for n in sizes)
        shapes: Any = [[None, channels, None, None] for channels in (3, 1)]
        return Task(lambda x, target: ((detect(x) - target) ** 2).mean(), batches, shapes)

    def padded_training(self) -> Task:
        """A classifier of four layers, on eight texts that are padded to the longest."""
        embed, head = self.kit.embedding(self.normal(1000, 128)), self.linear(128, 10)
        blocks = [self._encoder_block(128, 4, 512) for _ in range(4)]

        def loss(tokens: Any, label: Any) -> Any:
            x, mask = embed(tokens), (tokens > 0)[:, None, None]
            for block in blocks:
                x = block(x, mask)
            return self.kit.cross_entropy(head(x[:, 0]), label)

        def batch(length: int) -> list[np.ndarray]:
            is_text = np.arange(length) <= self.draws.integers(length, 8, 1)
            return [(1 + self.draws.integers(999, 8, length)) * is_text, self.draws.integers(10, 8)]

        batches = itertools.starmap(batch, self._shuffled(range(16, 160)))
        return Task(loss, batches, [[None, None], [None]])

    def _llama(self, attend: Callable[..., Any]) -> Callable[..., Any]:
        """Eight of SmolLM2-135M's layers. `attend` takes q, k, v, the position and the cache."""
        kit, width = self.kit, 576
        angles = np.arange(2048)[:, None, None] * 1e5 ** -(np.arange(64) % 32 / 32)
        cos, sin = (kit.parameter(f(angles).astype(np.float32)) for f in (np.cos, np.sin))
        embed, head = kit.embedding(self.normal(8192, width)), self.linear(width, 8192)
        sizes = [(width, n) for n in (width, 192, 192, width, 1536, 1536)] + [(1536, width)]
        layers = [[self.linear(*size) for size in sizes] for _ in range(8)]

        def normed(x: Any) -> Any:
            return x * ((x * x).mean(-1)[..., None] + 1e-5).rsqrt()

        def step(token: Any, position: Any, *cache: Any) -> Any:
            x, turn = embed(token), (cos()[position], sin()[position])
            for n, (*qkv, out, gate, up, down) in enumerate(layers):
                h = normed(x)
                q, k, v = (f(h).reshape([1, 1, -1, 64]) for f in qkv)
                q, k = (
                    y * turn[0] + kit.concat([-y[..., 32:], y[..., :32]], -1) * turn[1]
                    for y in (q, k)
                )
                x = x + out(attend(q, k, v, position, *cache[2 * n : 2 * n + 2]).flatten(2))
                h = normed(x)
                x = x + down(kit.silu(gate(h)) * up(h))
            return head(normed(x))

        return step

    def _tokens(self, room: int | None) -> Iterator[list[np.ndarray]]:
        past = self.normal(16, 1, 512, 3, 64)
        for n in range(32, 512):
            cache = np.ascontiguousarray(past[:, :, : room or n])
            yield [self.draws.integers(8192, 1, 1), np.array([n]), *cache]

    def growing_cache(self) -> Task:
        def attend(q: Any, k: Any, v: Any, _: Any, keys: Any, values: Any) -> Any:
            return self.kit.attention(q, self.kit.join(keys, k), self.kit.join(values, v))

        shapes: Any = [[1, 1], [1], *[[1, None, 3, 64]] * 16]
        return Task(self._llama(attend), self._tokens(None), shapes)

    def fixed_cache(self) -> Task:
        """The cache has room for 512 tokens, and a tensor says how many of them count."""

        def attend(q: Any, k: Any, v: Any, position: Any, keys: Any, values: Any) -> Any:
            pairs = (keys, k), (values, v)
            return self.kit.attention(q, *(self.kit.join(x[:, : position[0]], y) for x, y in pairs))

        shapes: Any = [[1, 1], [1], *[[1, 512, 3, 64]] * 16]
        return Task(self._llama(attend), self._tokens(512), shapes)

    def experts(self) -> Task:
        """Each of 256 to 767 tokens goes to one of eight perceptrons."""
        kit, router = self.kit, self.linear(128, 8)
        experts = [chain(self.linear(128, 256), kit.gelu, self.linear(256, 128)) for _ in range(8)]

        def loss(x: Any) -> Any:
            gates, y = kit.softmax(router(x)), x * 0
            choice = gates.argmax(-1)
            for n, expert in enumerate(experts):
                rows = (choice == n).nonzero()[:, 0]
                y = kit.add_rows(y, rows, expert(x[rows]) * gates[:, n : n + 1][rows])
            return ((y - x) ** 2).mean()

        batches = ([self.normal(*n, 128)] for n in self._shuffled(range(256, 768)))
        return Task(loss, batches, [[None, 128]])

    def graph_network(self) -> Task:
        """Three rounds of messages between 500 to 1,499 nodes, along four to six edges each."""
        kit, head = self.kit, self.linear(64, 10)
        rounds = [(self.linear(64, 64), self.linear(64, 64)) for _ in range(3)]

        def loss(x: Any, source: Any, target: Any, label: Any) -> Any:
            for own, message in rounds:
                x = kit.relu(kit.add_rows(own(x), target, message(x)[source] * 0.2))
            return kit.cross_entropy(head(x), label)

        def batch(nodes: int) -> list[np.ndarray]:
            integers = self.draws.integers
            edges = integers(nodes, 2, 4 * nodes + int(integers(2 * nodes)))
            return [self.normal(nodes, 64), *edges, integers(10, nodes)]

        batches = itertools.starmap(batch, self._shuffled(range(500, 1500)))
        return Task(loss, batches, [[None, 64], [None], [None], [None]])
