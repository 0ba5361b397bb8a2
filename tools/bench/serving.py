"""The part of the benchmark that serves published architectures, beside the serving engines."""

import argparse
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from engines import Contest, Side, chosen, contest, speedups
from harness import Columns, Worker, print_table, race, with_means
from limits import CountingKit, least_counted_seconds
from serving_models import SERVED, ServingBuilder
from worker import CHECKED_STEPS
from workloads import Model

import paddle

#: The largest `error` that each precision may have.
BOUNDS = {"float32": 1e-4, "bfloat16": 0.08, "int8": 0.4}
SIDES = [
    Side("Twinblade to_static", "serving_paddle", "to_static"),
    *(Side("Twinblade predictor", "serving_paddle", "predictor", x) for x in BOUNDS),
    *(Side("ONNX Runtime", "serving_peers", "onnx_runtime", x) for x in ("float32", "int8")),
    *(Side("OpenVINO", "serving_peers", "openvino", x) for x in BOUNDS),
]
REFERENCE = Side("PyTorch", "serving_peers", "pytorch")
CALLS = 6  # the most new shapes in one turn


def work(model: Model, rounds: int) -> tuple[list[list[np.ndarray]], np.ndarray]:
    """Gives the batches, and for each its multiply-adds and the weights that it reads."""
    paddle.enable_static()
    try:
        with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
            kit = CountingKit(model, ServingBuilder)
            batches = list(itertools.islice(kit.batch, CHECKED_STEPS + rounds * CALLS))
            return batches, np.array([kit.count(batch) for batch in batches])
    finally:
        paddle.disable_static()


def _time(
    started: Contest, counts: np.ndarray, rounds: int
) -> tuple[dict[Side, float], np.ndarray]:
    """Gives each side's seconds a call, and the mean counts of the batches that were timed."""
    if len(counts) == 1:
        return started.by_side(race(list(started.workers.values()), rounds, 0.25)), counts[0]
    unseen = counts[CHECKED_STEPS:]
    rounds = min(rounds, len(unseen))
    calls = len(unseen) // rounds
    return started.time_next(rounds, calls), unseen[: rounds * calls].mean(0)


def compare(
    shapes: str, options: argparse.Namespace, new_worker: Callable[..., Worker], faults: list[str]
) -> dict[str, Columns]:
    """Prints and gives the tables. A side that stops or disagrees is added to `faults`."""
    sides = sorted(chosen(SIDES, options), key=lambda x: list(BOUNDS).index(x.precision))
    tables = defaultdict[str, Columns](dict)
    for title in (x for x in SERVED if sides and x in (options.only or SERVED)):
        model = SERVED[title] if shapes == "fixed" else SERVED[title]._replace(sizes=())
        print(f"{title}, {shapes} shapes", file=sys.stderr)
        batches, counts = work(model, options.rounds)
        with contest(model, batches, REFERENCE, sides, BOUNDS, new_worker) as started:
            seconds, (multiply_adds, weights) = _time(started, counts, options.rounds)
        faults += [f"{title}, {shapes} shapes: {fault}" for fault in started.faults]
        columns = {
            "ms a call": {side: 1e3 * t for side, t in seconds.items()},
            "times as fast as the best engine of the same precision": speedups(seconds),
            "times as fast as the best engine in float32": {
                side: x
                for side, x in speedups(seconds, "float32").items()
                if side.precision != "float32"
            },
            "share of the machine's limit": {
                side: least_counted_seconds(multiply_adds, weights, side.precision) / t
                for side, t in seconds.items()
            },
            "error against PyTorch": started.errors,
        }
        for name, column in columns.items():
            if column:
                tables[name][title] = {str(side): x for side, x in column.items()}
    for name, table in tables.items():
        tables[name] = with_means(table) if name.startswith(("times", "share")) else table
        print_table(name, tables[name])
    return tables
