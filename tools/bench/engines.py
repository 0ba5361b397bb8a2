"""What serving and decoding share: sides that get the same batches, and must give the same results.

A side is a function of a `Model` and a precision. It gives a `Serve`.
"""

import argparse
import contextlib
import itertools
import os
import pickle
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import Worker, take_turns
from workloads import Model

#: A function from the arrays of a batch to a list of arrays.
Serve = Callable[..., list[np.ndarray]]
CORES = len(os.sched_getaffinity(0))
#: The bytes of a weight in each precision.
PRECISIONS = {"float32": 4, "bfloat16": 2, "int8": 1, "int4": 0.5}


class Side(NamedTuple):
    name: str
    module: str
    function: str
    precision: str = "float32"

    def __str__(self) -> str:
        return f"{self.name}, {self.precision}"


def chosen(sides: Sequence[Side], options: argparse.Namespace) -> list[Side]:
    return [x for x in sides if x.name in options.sides and x.precision in options.precisions]


def error(results: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """Gives the worst output's root mean square error, as a share of its standard deviation."""
    errors = [
        np.sqrt(np.mean((x - y) ** 2)) / y.std() if x.shape == y.shape else np.inf
        for x, y in zip(results, expected, strict=True)
    ]
    return float(np.max(errors))


def speedups(seconds: dict[Side, float], against: str | None = None) -> dict[Side, float]:
    """Gives our sides' speeds over the best peer's in a precision, by default each side's own."""
    peers = {side: t for side, t in seconds.items() if "Twinblade" not in side.name}
    found = {}
    for side in (x for x in seconds if x not in peers):
        precision = against or side.precision
        if alike := [t for peer, t in peers.items() if peer.precision == precision]:
            found[side] = min(alike) / seconds[side]
    return found


class Contest(NamedTuple):
    """The sides that have run a model's first batches, and wait for the others."""

    workers: dict[Side, Worker]
    errors: dict[Side, float]
    #: Why a side stopped, or by how much it is wrong.
    faults: list[str]

    def by_side(self, figures: dict[str, float]) -> dict[Side, float]:
        return {side: figures[worker.name] for side, worker in self.workers.items()}

    def time_next(self, rounds: int, calls: int) -> dict[Side, float]:
        """Gives the seconds a call on the next batches. The mean counts, so that stalls show."""
        turns = take_turns(list(self.workers.values()), rounds, "next", calls)
        return self.by_side({name: statistics.fmean(x) for name, x in turns.items()})


@contextlib.contextmanager
def contest(
    model: Model,
    batches: list[list[np.ndarray]],
    reference: Side,
    sides: Sequence[Side],
    bounds: dict[str, float],
    new_worker: Callable[..., Worker],
) -> Iterator[Contest]:
    """Starts the sides, and checks each one's `error` against the bound of its precision."""
    started = Contest({}, {}, [])
    with contextlib.ExitStack() as stack:
        inputs = Path(stack.enter_context(tempfile.TemporaryDirectory()), "inputs")
        inputs.write_bytes(pickle.dumps(batches))

        def start(side: Side) -> tuple[Worker, list[np.ndarray]]:
            worker = new_worker(str(side), "worker.py", side.module, side.function)
            stack.callback(worker.close)
            outputs = inputs.with_name(str(side))
            worker.ask("serve", model, side.precision, str(inputs), str(outputs))
            return worker, list(itertools.chain(*pickle.loads(outputs.read_bytes())))

        # Nothing is timed yet, and most of a start is on one core.
        with ThreadPoolExecutor(min(CORES, 4)) as pool:
            starts = {side: pool.submit(start, side) for side in (reference, *sides)}
        worker, expected = starts.pop(reference).result()
        worker.close()
        for side, future in starts.items():
            try:
                started.workers[side], results = future.result()
            except ChildProcessError as stop:
                started.faults.append(str(stop))
                continue
            started.errors[side] = found = error(results, expected)
            if not found <= bounds[side.precision]:
                started.faults.append(f"{side} differs from {reference} by {found:.2g}")
        yield started
