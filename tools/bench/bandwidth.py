"""Fused kernels on the GPU, as shares of the bandwidth of a plain copy. Prints them as JSON."""

import json
import sys
import time
from collections.abc import Callable

import cupy

import paddle
import paddle.nn.functional as F

CALLS = 20


def seconds(function: Callable[[], object]) -> float:
    def batch() -> float:
        paddle.device.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            function()
        paddle.device.synchronize()
        return (time.perf_counter() - start) / CALLS

    return min(batch() for _ in range(3))


def main(rows: int) -> None:
    x, weight = paddle.rand([rows, 1024]), paddle.rand([1024])
    source, target = cupy.from_dlpack(x), cupy.empty(x.shape, "float32")
    half = x.astype("bfloat16")
    # Each with the bytes that it moves, as a share of the copy's.
    kernels = {
        "gelu": (lambda: F.gelu(x), 1),
        "softmax": (lambda: F.softmax(x), 1),
        "layer_norm": (lambda: F.layer_norm(x, [1024], weight, weight), 1),
        "dropout": (lambda: F.dropout(x), 1),
        "column sum": (lambda: x.sum(0), 0.5),
        "bfloat16 silu": (lambda: F.silu(half), 0.5),
    }
    copy = seconds(lambda: cupy.copyto(target, source))
    print(json.dumps({name: moved * copy / seconds(run) for name, (run, moved) in kernels.items()}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
