"""Times Twinblade beside PaddlePaddle, PyTorch and JAX, and prints Markdown tables.

Each side has its own process. They take turns, round after round, and the median counts.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workloads import MODELS, ODD_MODELS, SMALL_OPS, Model

SIDES = {
    "Twinblade static": ("side_paddle", "static"),
    "Twinblade eager": ("side_paddle", "eager"),
    "Paddle static": ("side_paddle", "static"),
    "Paddle eager": ("side_paddle", "eager"),
    "PyTorch eager": ("side_torch", "eager"),
    "torch.compile": ("side_torch", "compiled"),
    "jax.jit": ("side_jax", "jit"),
}
PAUSE = 0.25  # seconds for the last side's threads to stop spinning


class Worker:
    def __init__(self, name: str, python: str) -> None:
        self.name = name
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        # Every library picks its own threads, and its own kernels for this processor.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
        command = [python, str(Path(__file__).with_name("worker.py")), *SIDES[name]]
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=self.log, text=True, env=environment
        )

    def ask(self, *request: Any) -> Any:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            self.log.seek(0)
            sys.exit(f"{self.log.read()}\n{self.name} stopped on {request}")
        return json.loads(reply)


def race(workers: Sequence[Worker], rounds: int, seconds: float) -> dict[str, float]:
    times: dict[str, list[float]] = {worker.name: [] for worker in workers}
    for _ in range(rounds):
        for worker in workers:
            time.sleep(min(PAUSE, seconds))
            times[worker.name].append(worker.ask("time", seconds))
    return {name: statistics.median(values) for name, values in times.items()}


def print_table(title: str, columns: dict[str, dict[str, float]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for row in next(iter(columns.values())):
        cells = (f"{float(f'{column[row]:.3g}'):g}" for column in columns.values())
        print(f"| {row} | {' | '.join(cells)} |", flush=True)


def with_ratios(times: dict[str, float], unit: float, *pairs: tuple[str, str]) -> dict[str, float]:
    """Each pair names one of our sides, and a word in the names of the peers to compare it with."""
    rows = {name: seconds / unit for name, seconds in times.items()}
    for ours, word in pairs:
        peers = [t for name, t in times.items() if "Twinblade" not in name and word in name.lower()]
        if peers and ours in times:
            rows[f"**{ours.split()[1]} / best of {word or 'all'}**"] = min(peers) / times[ours]
    return rows


def training(workers: Sequence[Worker], models: dict[str, Model], rounds: int) -> dict[str, Any]:
    steps, firsts = {}, {}
    for title, model in models.items():
        started = {worker.name: worker.ask("model", model) for worker in workers}
        expected = started[workers[0].name][1]
        for name, (_, losses) in started.items():
            if not all(
                math.isclose(*pair, rel_tol=2e-3) for pair in zip(losses, expected, strict=True)
            ):
                sys.exit(f"{title}: {name} has losses {losses}, but {workers[0].name} {expected}")
        pairs = [("Twinblade static", word) for word in ("paddle", "torch", "")]
        times = race(workers, rounds, 0.3)
        steps[title] = with_ratios(times, 1e-3, *pairs, ("Twinblade eager", "pytorch"))
        firsts[title] = {name: first for name, (first, _) in started.items()}
    print_table("ms a step, and speed ratios", steps)
    print_table("seconds for the first step", firsts)
    return steps


def small_ops(workers: Sequence[Worker], rounds: int, requires_grad: bool) -> None:
    workers, columns = [worker for worker in workers if "eager" in worker.name], {}
    for title, statement in SMALL_OPS.items():
        for worker in workers:
            worker.ask("op", statement, requires_grad)
        times = race(workers, 3 * rounds, 0.02)
        columns[title] = with_ratios(times, 1e-6, ("Twinblade eager", "pytorch"))
    print_table("µs a call" + ", recording gradients" * requires_grad, columns)


def import_time(rounds: int) -> None:
    times: dict[str, list[float]] = {"numpy": [], "paddle": []}
    for _ in range(3 * rounds):
        for name, values in times.items():
            code = f"from time import time; start = time(); import {name}; print(time() - start)"
            values.append(float(subprocess.check_output([sys.executable, "-c", code])))
    numpy, paddle = (1e3 * statistics.median(values) for values in times.values())
    print_table("import", {"ms": {"numpy": numpy, "paddle": paddle, "**ratio**": paddle / numpy}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES))
    parts = ["training", "odd", "ops", "import"]
    parser.add_argument("--parts", nargs="*", choices=parts, default=["training", "ops", "import"])
    parser.add_argument("--model", nargs="+", metavar="ITEM", help="one more: KIND BATCH WIDTH...")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="for the models")
    parser.add_argument("--json", type=Path, help="also write the models' table here")
    options = parser.parse_args()
    workers = [
        Worker(name, sys.executable if "Twinblade" in name else options.peers)
        for name in options.sides
    ]
    models = (MODELS if "training" in options.parts else {}) | (
        ODD_MODELS if "odd" in options.parts else {}
    )
    if options.model:
        kind, batch, *widths = options.model
        models[" ".join(options.model)] = Model(kind, int(batch), tuple(map(int, widths)))
    if models:
        placed = {title: model._replace(device=options.device) for title, model in models.items()}
        steps = training(workers, placed, options.rounds)
        if options.json:
            options.json.write_text(json.dumps(steps))
    if "ops" in options.parts:
        small_ops(workers, options.rounds, requires_grad=False)
        small_ops(workers, options.rounds, requires_grad=True)
    if "import" in options.parts:
        import_time(options.rounds)


if __name__ == "__main__":
    main()
