"""The least time that a model's step could take on this machine, by arithmetic or by memory."""

import functools
import math
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import side_paddle
from engines import PRECISIONS
from models import Builder, Nothing
from workloads import Model

import paddle
from paddle.devices.cpu.threads import thread_count
from paddle.ops.linalg.matmul import wide_matmul


class CountingKit(side_paddle.Kit):
    """Counts the work of a model from the shapes that its layers see. It needs static mode."""

    multiply_adds = weights = 0

    def _counted(self, layer: Any, weight: np.ndarray, outputs: int) -> Any:
        """Each element of the layer's result is a sum over one of `outputs` parts of the weight."""

        def run(x: Any) -> Any:
            y = layer(x)
            self.multiply_adds += math.prod(y.shape) * weight.size // outputs
            self.weights += weight.size
            return y

        return run

    def linear(self, weight: np.ndarray, bias: np.ndarray | None) -> Any:
        return self._counted(super().linear(weight, bias), weight, weight.shape[1])

    def conv(self, weight: np.ndarray, *rest: Any, **options: Any) -> Any:
        return self._counted(super().conv(weight, *rest, **options), weight, len(weight))

    def upsampling_conv(self, weight: np.ndarray) -> Any:
        return self._counted(super().upsampling_conv(weight), weight, weight[0].size)

    def attention(self, q: Any, k: Any, *rest: Any) -> Any:
        self.multiply_adds += 2 * math.prod(q.shape) * k.shape[1]
        return super().attention(q, k, *rest)

    def count(self, batch: list[np.ndarray]) -> tuple[int, int]:
        """Gives the multiply-adds of one call, and the elements of the weights that they read."""
        self.multiply_adds = self.weights = 0
        names = (paddle.utils.unique_name.generate("x") for _ in batch)
        self.forward(*(paddle.static.data(next(names), x.shape, x.dtype.name) for x in batch))
        return self.multiply_adds, self.weights


def _best_seconds(function: Callable[[], object]) -> float:
    return min(timeit.repeat(function, number=1, repeat=50))


@functools.cache
def multiply_adds_a_second(precision: str) -> float:
    """Measures a large product."""
    square = paddle.ones([1536, 1536], precision)
    if precision == "int8":  # processors multiply unsigned bytes by signed ones
        multiply, left = wide_matmul, square.astype("uint8")
    else:
        multiply, left = paddle.matmul, square
    return 1536**3 / _best_seconds(lambda: multiply(left, square))


@functools.cache
def bandwidth() -> float:
    """Measures the bytes a second that can be read from memory."""
    parts = np.ones((thread_count(), 1 << 25), np.int32)
    with ThreadPoolExecutor(len(parts)) as pool:
        return parts.nbytes / _best_seconds(lambda: list(pool.map(np.max, parts)))


def least_counted_seconds(multiply_adds: float, elements: float, precision: str) -> float:
    """Gives the time of the arithmetic, or of reading the elements if that is longer."""
    reading = PRECISIONS[precision] * elements / bandwidth()
    return max(multiply_adds / multiply_adds_a_second(precision), reading)


def least_seconds(model: Model) -> float:
    """Training does each product three times, and reads or writes each weight about eight."""
    builder = Builder(model, Nothing())
    batch = sum(x.size for x in builder.build()[1])
    weights, multiply_adds = builder.draws.elements - batch, builder.draws.multiply_adds
    products, passes = (3, 8) if model.trains else (1, 1)
    return least_counted_seconds(products * multiply_adds, passes * weights + batch, "float32")
