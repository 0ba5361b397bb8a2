"""Published architectures at their real sizes, with random weights, as they are deployed.

Each method gives a `Task` whose forward function returns a list. A `Model` with sizes has one
batch, of those sizes. One without has a batch for each of many other sizes.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from changing_models import ChangingBuilder, Task
from models import chain
from workloads import Model

SERVED = {
    "ResNet-50": Model("served_resnet", 1, (224, 224), trains=False),
    "MobileNetV3": Model("served_mobilenet", 1, (224, 224), trains=False),
    "OCR-det": Model("served_detector", 1, (640, 640), trains=False),
    "OCR-rec": Model("served_recogniser", 6, (48, 320), trains=False),
    "YOLOv8n": Model("yolo", 1, (640, 640), trains=False),
    "ViT-S": Model("vit", 1, (1,), trains=False),
    "BERT-base": Model("served_bert", 1, (128,), trains=False),
    "MiniLM-L6": Model("minilm", 16, (64,), trains=False),
}
TRANSFORMERS = "vit", "served_bert", "minilm"
CALIBRATION_BATCHES = 3  # the most that a side sees to find the ranges for int8


class ServingBuilder(ChangingBuilder):
    #: The mean scale of the batch norms. It makes up for what a model's activations take away, so
    #: that the input neither fades nor blows up on its way to the output.
    gain = 1.4

    def normed_conv(self, inputs: int, outputs: int, *sizes: int, **options: Any) -> Any:
        scale, variance = self.draws.random.uniform(0.7, 1.3, (2, outputs)).astype(np.float32)
        shift, mean = 0.2 * self.normal(2, outputs)
        conv = self.conv(inputs, outputs, *sizes, **options)
        return chain(conv, self.kit.batch_norm(outputs, self.gain * scale, shift, mean, variance))

    def _task(self, forward: Any, batch: Any, shapes: Any, *ranges: range) -> Task:
        """`batch` makes the inputs from one size of each range."""
        if not self.model.sizes:
            return Task(forward, itertools.starmap(batch, self._shuffled(*ranges)), shapes)
        only = batch(*self.model.sizes)
        return Task(forward, iter([only]), [list(x.shape) for x in only])

    def _on_images(self, forward: Any, heights: range, widths: range) -> Task:
        def batch(*size: int) -> list[np.ndarray]:
            return [self.normal(self.batch, 3, *size)]

        shape = [self.batch, 3, *(None if len(x) > 1 else x[0] for x in (heights, widths))]
        return self._task(forward, batch, [shape], heights, widths)

    def build(self) -> Any:
        return getattr(self, self.model.kind)()

    def served_resnet(self) -> Task:
        self.gain = 1.0
        logits, _ = self.resnet50(224)
        return self._on_images(lambda x: [logits(x)], *[range(160, 296, 8)] * 2)

    def served_mobilenet(self) -> Task:
        logits, _ = self.mobilenet(224)
        return self._on_images(lambda x: [logits(x)], *[range(160, 296, 8)] * 2)

    def served_detector(self) -> Task:
        detect = self.text_detector().forward
        return self._on_images(lambda x: [detect(x)], *[range(384, 928, 32)] * 2)

    def served_recogniser(self) -> Task:
        self.gain = 1.45
        recognise = self.text_recogniser().forward
        return self._on_images(lambda x: [recognise(x)], range(48, 49), range(160, 488, 8))

    def _silu_conv(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> Any:
        return chain(self.normed_conv(inputs, outputs, kernel, 0, stride=stride), self.kit.silu)

    def _csp(self, inputs: int, outputs: int, depth: int, has_skips: bool) -> Callable[[Any], Any]:
        """Half of the channels go through bottlenecks, and every stage's result is kept."""
        kit, half = self.kit, outputs // 2
        first = self._silu_conv(inputs, outputs, 1)
        bottlenecks = [
            chain(self._silu_conv(half, half, 3), self._silu_conv(half, half, 3))
            for _ in range(depth)
        ]
        last = self._silu_conv((2 + depth) * half, outputs, 1)

        def block(x: Any) -> Any:
            parts = list(kit.chunk(first(x), 2, 1))
            for bottleneck in bottlenecks:
                y = bottleneck(parts[-1])
                parts.append(parts[-1] + y if has_skips else y)
            return last(kit.concat(parts, 1))

        return block

    def _sppf(self, width: int) -> Callable[[Any], Any]:
        first, last = self._silu_conv(width, width // 2, 1), self._silu_conv(2 * width, width, 1)
        pool = self.kit.max_pool(5, 1, 2)

        def block(x: Any) -> Any:
            parts = [first(x)]
            for _ in range(3):
                parts.append(pool(parts[-1]))
            return last(self.kit.concat(parts, 1))

        return block

    def yolo(self) -> Task:
        """YOLOv8n. Each anchor gets its distances to a box's four sides, and 80 scores."""
        kit, stem = self.kit, self._silu_conv(3, 16, 3, 2)
        stages = [
            chain(self._silu_conv(n // 2, n, 3, 2), self._csp(n, n, depth, True))
            for n, depth in ((32, 1), (64, 2), (128, 2), (256, 1))
        ]
        sppf = self._sppf(256)
        top_down = [self._csp(3 * n, n, 1, False) for n in (128, 64)]
        bottom_up = [
            (self._silu_conv(n, n, 3, 2), self._csp(3 * n, 2 * n, 1, False)) for n in (64, 128)
        ]

        def head(inputs: int, width: int) -> Any:
            hidden = self._silu_conv(inputs, width, 3), self._silu_conv(width, width, 3)
            return chain(*hidden, self._pointwise(width, width, bias=True), kit.as_sequence)

        heads = [[head(n, width) for n in (64, 128, 256)] for width in (4 * 16, 80)]
        bins = kit.buffer(np.arange(16, dtype=np.float32))

        def detect(x: Any) -> list[Any]:
            x = stem(x)
            _, fine, middle, coarse = [x := stage(x) for stage in stages]
            maps = [sppf(coarse)]
            for block, lateral in zip(top_down, (middle, fine), strict=True):
                maps.insert(0, block(kit.concat([kit.upsample(maps[0], 2), lateral], 1)))
            for n, (shrink, block) in enumerate(bottom_up):
                maps[n + 1] = block(kit.concat([shrink(maps[n]), maps[n + 1]], 1))
            sides, scores = (
                kit.concat([f(y) for f, y in zip(own, maps, strict=True)], 1) for own in heads
            )
            return [(kit.softmax(kit.split_heads(sides, 4)) * bins()).sum(-1), kit.sigmoid(scores)]

        return self._on_images(detect, *[range(384, 800, 32)] * 2)

    def vit(self) -> Task:
        """ViT-S/16. Its position table fixes the image's size, so the batch is what changes."""
        kit, width = self.kit, 384
        patches = chain(
            self.conv(3, width, 16, 0, stride=16, padding=0, bias=True), kit.as_sequence
        )
        token, positions = (kit.parameter(self.normal(1, n, width)) for n in (1, 197))
        blocks = chain(*(self._encoder_block(width, 6, 4 * width, True) for _ in range(12)))
        norm, head = kit.layer_norm(width), self.linear(width, 1000)

        def classify(x: Any) -> list[Any]:
            x = kit.join(token().expand([x.shape[0], -1, -1]), patches(x)) + positions()
            return [head(norm(blocks(x))[:, 0])]

        def batch(count: int) -> list[np.ndarray]:
            return [self.normal(count, 3, 224, 224)]

        return self._task(classify, batch, [[None, 3, 224, 224]], range(1, 19))

    def _text_encoder(self, width: int, depth: int) -> Callable[[Any, Any], Any]:
        """BERT's layers, as a function of tokens and of a mask that is 0 for padding."""
        kit = self.kit
        words, norm = kit.embedding(self.normal(30522, width)), kit.layer_norm(width)
        positions = kit.parameter(self.normal(1, 512, width))
        blocks = [self._encoder_block(width, 12, 4 * width) for _ in range(depth)]

        def encode(tokens: Any, mask: Any) -> Any:
            x = norm(words(tokens) + positions()[:, : tokens.shape[1]])
            bias = ((mask - 1) * 1e4).unsqueeze(1).unsqueeze(1)
            for block in blocks:
                x = block(x, bias)
            return x

        return encode

    def _on_texts(self, forward: Any, lengths: range) -> Task:
        def batch(length: int) -> list[np.ndarray]:
            mask = np.arange(length) < length - self.draws.integers(length // 2, self.batch, 1)
            return [self.draws.integers(30522, self.batch, length) * mask, mask.astype(np.float32)]

        return self._task(forward, batch, [[self.batch, None]] * 2, lengths)

    def served_bert(self) -> Task:
        """BERT-base. It gives each token's state, and the pooled state of the first."""
        encode, pool = self._text_encoder(768, 12), self.linear(768, 768)

        def forward(tokens: Any, mask: Any) -> list[Any]:
            x = encode(tokens, mask)
            return [x, self.kit.tanh(pool(x[:, 0]))]

        return self._on_texts(forward, range(32, 225))

    def minilm(self) -> Task:
        """MiniLM-L6. A sentence's embedding is the mean of its tokens' states."""
        encode = self._text_encoder(384, 6)

        def embed(tokens: Any, mask: Any) -> list[Any]:
            weights = mask.unsqueeze(2)
            return [(encode(tokens, mask) * weights).sum(1) / weights.sum(1)]

        return self._on_texts(embed, range(16, 113))
