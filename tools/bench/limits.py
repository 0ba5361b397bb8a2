"""The least time that a model's step could take on this machine, by arithmetic or by memory."""

import functools
import timeit
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from models import Builder
from workloads import Model

import paddle
from paddle.devices.cpu.threads import thread_count


class _Nothing:
    """A kit with which a model is only counted."""

    def __getattr__(self, name: str) -> Any:
        return self

    def __call__(self, *_: Any, **__: Any) -> Any:
        return self


@functools.cache
def rates() -> tuple[float, float]:
    """The multiply-adds a second of a large product, and the bytes a second that can be read."""
    square, parts = paddle.ones([1536, 1536]), np.ones((thread_count(), 1 << 25), np.int32)
    product = min(timeit.repeat(lambda: square @ square, number=1, repeat=10))
    with ThreadPoolExecutor(len(parts)) as pool:
        reading = min(timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1, repeat=10))
    return 1536**3 / product, parts.nbytes / reading


def least_seconds(model: Model) -> float:
    """Training does each product three times, and reads or writes each weight about eight."""
    builder = Builder(model, _Nothing())
    batch = sum(x.size for x in builder.build()[1])
    weights, multiply_adds = builder.draws.elements - batch, builder.draws.multiply_adds
    products, passes = (3, 8) if model.trains else (1, 1)
    arithmetic, memory = rates()
    return max(products * multiply_adds / arithmetic, 4 * (passes * weights + batch) / memory)
