"""The part of the benchmark that serves published architectures, beside the serving engines."""

import argparse
import itertools
import pickle
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import Columns, Worker, print_table, race, take_turns
from limits import CountingKit, rates
from serving_models import SERVED, ServingBuilder
from worker import CHECKED_STEPS
from workloads import Model

import paddle

#: The module, the function and the precision of each side.
SIDES = {
    "Twinblade predictor": ("serving_paddle", "predictor", "float32"),
    "Twinblade to_static": ("serving_paddle", "to_static", "float32"),
    "ONNX Runtime": ("serving_peers", "onnx_runtime", "float32"),
    "OpenVINO": ("serving_peers", "openvino", "float32"),
    "Twinblade predictor bfloat16": ("serving_paddle", "predictor", "bfloat16"),
    "OpenVINO bfloat16": ("serving_peers", "openvino", "bfloat16"),
}
REFERENCE = {"PyTorch": ("serving_peers", "pytorch", "float32")}
#: The largest `error` that each precision may have.
BOUNDS = {"float32": 1e-4, "bfloat16": 0.08}
CALLS = 6  # the most new shapes in one turn


def error(results: list[np.ndarray], expected: list[np.ndarray]) -> float:
    """Gives the worst output's root mean square error, as a share of its standard deviation."""
    errors = [
        np.sqrt(np.mean((x - y) ** 2)) / y.std() if x.shape == y.shape else np.inf
        for x, y in zip(results, expected, strict=True)
    ]
    return float(np.max(errors))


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


def _start(
    model: Model, batches: list, names: list[str], new_worker: Callable[..., Worker]
) -> tuple[dict[Worker, float], list[str]]:
    """Gives the error of each side that runs the model, and why the others stopped."""
    errors, stops = {}, []
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs = Path(folder, "inputs"), Path(folder, "outputs")
        inputs.write_bytes(pickle.dumps(batches))

        def serve(name: str) -> tuple[Worker, list[np.ndarray]]:
            *side, precision = (SIDES | REFERENCE)[name]
            worker = new_worker(name, "worker.py", *side)
            worker.ask("serve", model, precision, str(inputs), str(outputs))
            return worker, list(itertools.chain(*pickle.loads(outputs.read_bytes())))

        reference, expected = serve(*REFERENCE)
        reference.close()
        for name in names:
            try:
                worker, results = serve(name)
                errors[worker] = error(results, expected)
            except ChildProcessError as stop:
                stops.append(str(stop))
    return errors, stops


def _times(workers: list[Worker], counts: np.ndarray, rounds: int) -> tuple[dict, np.ndarray]:
    """Gives each side's seconds a call, and the mean counts of the batches that were timed."""
    if len(counts) == 1:
        return race(workers, rounds, 0.25), counts[0]
    unseen = counts[CHECKED_STEPS:]
    rounds = min(rounds, len(unseen))
    calls = len(unseen) // rounds
    turns = take_turns(workers, rounds, "next", calls)
    return {k: statistics.fmean(x) for k, x in turns.items()}, unseen[: rounds * calls].mean(0)


def _share(seconds: float, dtype: str, multiply_adds: float, weights: float) -> float:
    arithmetic, memory = rates(dtype)
    size = {"float32": 4, "bfloat16": 2}[dtype]
    return max(multiply_adds / arithmetic, size * weights / memory) / seconds


def against_best_peer(times: dict[str, float], sides: dict[str, tuple]) -> dict[str, float]:
    """Gives the speed of each of our sides, over that of the best peer of the same precision."""
    peers = {name: t for name, t in times.items() if "Twinblade" not in name}
    found = {}
    for name in (x for x in times if x not in peers):
        if alike := [t for peer, t in peers.items() if sides[peer][-1] == sides[name][-1]]:
            found[name] = min(alike) / times[name]
    return found


def with_means(columns: Columns) -> Columns:
    """Adds the geometric mean of each row that has no gap."""
    every = list(columns.values())
    rows = [row for row in every[0] if all(row in column for column in every)]
    means = {row: statistics.geometric_mean(column[row] for column in every) for row in rows}
    return columns | {"geometric mean": means}


def compare(
    shapes: str, options: argparse.Namespace, new_worker: Callable[..., Worker], faults: list[str]
) -> dict[str, Columns]:
    """Prints and gives the tables. A side that stops or disagrees is added to `faults`."""
    names = [name for name in SIDES if name in options.sides]
    ms, ratios, shares, errors = (Columns() for _ in range(4))
    for title in (x for x in SERVED if x in (options.only or SERVED)):
        model = SERVED[title] if shapes == "fixed" else SERVED[title]._replace(sizes=())
        print(f"{title}, {shapes} shapes", file=sys.stderr)
        batches, counts = work(model, options.rounds)
        started, found = _start(model, batches, names, new_worker)
        errors[title] = {worker.name: x for worker, x in started.items()}
        found += [
            f"{name} differs from PyTorch by {x:.2g}"
            for name, x in errors[title].items()
            if not x <= BOUNDS[SIDES[name][-1]]
        ]
        faults += [f"{title}, {shapes} shapes: {fault}" for fault in found]
        times, mean_counts = _times(list(started), counts, options.rounds)
        for worker in started:
            worker.close()
        ms[title] = {name: 1e3 * seconds for name, seconds in times.items()}
        ratios[title] = against_best_peer(times, SIDES)
        shares[title] = {
            name: _share(seconds, SIDES[name][-1], *mean_counts)
            for name, seconds in times.items()
            if SIDES[name][-1] != "int8"
        }
    if not ms:
        return {}
    tables = {
        "ms a call": ms,
        "times as fast as the best engine": with_means(ratios),
        "share of the machine's limit": with_means(shares),
        "error against PyTorch": errors,
    }
    for title, columns in tables.items():
        print_table(title, columns)
    return tables
