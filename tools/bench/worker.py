"""One side of the benchmark, in its own process. It answers requests that come as JSON lines."""

import functools
import gc
import importlib
import itertools
import json
import os
import pickle
import sys
import time
import timeit
from pathlib import Path

import numpy as np
from workloads import Model

CHECKED_STEPS = 3


def mebibytes(kind: str) -> float:
    """VmRSS or VmHWM: the memory that this process has now, or had at most."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(kind)) / 1024


def main(module: str, mode: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a framework prints must not look like a reply
    side = importlib.import_module(module)
    imported = mebibytes("VmRSS")
    for line in sys.stdin:
        reply: object = None
        match json.loads(line):
            case ["model", model]:
                step = getattr(side, mode)(Model(*model))
                start = time.perf_counter()
                results = [step() for _ in range(CHECKED_STEPS)]
                cold = time.perf_counter() - start  # a side may put off compiling for a step or two
                timer = timeit.Timer(step, gc.enable)
                reply = cold - (CHECKED_STEPS - 1) * timer.timeit(1), results
            case ["serve", model, precision, inputs, outputs]:
                serve = getattr(side, mode)(Model(*model), precision)
                batches = pickle.loads(Path(inputs).read_bytes())
                # An engine may write its next results over these.
                results = [[x.copy() for x in serve(*batch)] for batch in batches[:CHECKED_STEPS]]
                Path(outputs).write_bytes(pickle.dumps(results))
                timer = timeit.Timer(functools.partial(serve, *batches[0]), gc.enable)
                unseen = iter(batches[CHECKED_STEPS:])
            case ["next", count]:
                start = time.perf_counter()
                for batch in itertools.islice(unseen, count):
                    serve(*batch)
                reply = (time.perf_counter() - start) / count
            case ["memory"]:
                reply = mebibytes("VmHWM"), imported
            case ["op", statement, requires_grad]:
                x, y = (side.tensor(np.ones((8, 8), np.float32), requires_grad) for _ in "xy")
                timer = timeit.Timer(statement, globals={"lib": side.lib, "x": x, "y": y})
            case ["time", seconds]:
                reply = timer.timeit(1)
                if reply < seconds:
                    number = max(int(seconds / timer.timeit(1)), 1)
                    reply = timer.timeit(number) / number
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
