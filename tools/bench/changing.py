"""The part of the benchmark in which no shape repeats."""

import itertools
import math
import statistics
import sys
from collections.abc import Callable, Sequence

from changing_models import WORKLOADS
from harness import Columns, Worker, take_turns

SIDES = {
    "Twinblade static": "static",
    "Twinblade predictor": "predictor",
    "Twinblade to_static, step": "compiled_step",
    "Twinblade to_static, model": "compiled_model",
    "Twinblade eager": "eager",
    "PyTorch eager": "torch_eager",
}
LEFT_OUT, ROUNDS, CALLS = 2, 10, 10  # the first calls; and how the sides take turns with the others


def _sides(workload: str) -> list[str]:
    unfit = "predictor" if WORKLOADS[workload] else "compiled_model"
    return [name for name, side in SIDES.items() if side != unfit]


def _race(workload: str, workers: Sequence[Worker]) -> dict[str, list[float]]:
    """For each side, the mean seconds of a call on new sizes, and of the same call made again."""
    calls = {worker.name: worker.ask(LEFT_OUT) for worker in workers}
    for name, turns in take_turns(workers, ROUNDS, CALLS).items():
        calls[name] += itertools.chain(*turns)
    first, *others = ([call[2] for call in own[: LEFT_OUT + 3]] for own in calls.values())
    for results in others:
        if not all(math.isclose(*x, rel_tol=5e-3) for x in zip(results, first, strict=True)):
            sys.exit(f"{workload}: one side gives {results}, and another {first}")
    return {
        name: [statistics.fmean(call[n] for call in own[LEFT_OUT:]) for n in (0, 1)]
        for name, own in calls.items()
    }


def measure(only: Sequence[str] | None, new_worker: Callable[..., Worker]) -> dict[str, Columns]:
    """Tables, by their titles. `new_worker` takes a side's name, a script and its arguments."""
    new, ratios, gains = tables = [Columns() for _ in range(3)]
    for workload in (name for name in WORKLOADS if name in (only or WORKLOADS)):
        workers = [new_worker(x, "changing_sides.py", SIDES[x], workload) for x in _sides(workload)]
        times, title = _race(workload, workers), workload.replace("_", " ")
        for worker in workers:
            worker.close()
        new[title] = {name: 1e3 * first for name, (first, _) in times.items()}
        ratios[title] = {name: first / again for name, (first, again) in times.items()}
        gains[title] = {name: new[title]["PyTorch eager"] / x for name, x in new[title].items()}
    for table in ratios, gains:
        rows = {name: [x[name] for x in table.values() if name in x] for name in SIDES}
        table["geometric mean"] = {k: statistics.geometric_mean(x) for k, x in rows.items() if x}
    titles = "ms a call, new sizes", "new sizes / the same again", "times as fast as PyTorch eager"
    return dict(zip(titles, tables, strict=True))
