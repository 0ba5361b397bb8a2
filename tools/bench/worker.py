"""One side of the benchmark, in its own process. It answers requests that come as JSON lines."""

import gc
import importlib
import json
import os
import sys
import time
import timeit

import numpy as np
from workloads import Model

CHECKED_STEPS = 5


def main(module: str, mode: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a framework prints must not look like a reply
    side = importlib.import_module(module)
    for line in sys.stdin:
        reply: object = None
        match json.loads(line):
            case ["model", model]:
                step = getattr(side, mode)(Model(*model))
                start = time.perf_counter()
                losses = [step()]
                first = time.perf_counter() - start
                reply = first, losses + [step() for _ in range(CHECKED_STEPS - 1)]
                timer = timeit.Timer(step, gc.enable)
            case ["op", statement, requires_grad]:
                x, y = (side.tensor(np.ones((8, 8), np.float32), requires_grad) for _ in "xy")
                timer = timeit.Timer(statement, globals={"lib": side.lib, "x": x, "y": y})
            case ["time", seconds]:
                timer.timeit(1)
                number = max(int(seconds / (timer.timeit(2) / 2)), 3)
                reply = timer.timeit(number) / number
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
