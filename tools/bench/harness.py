"""What all parts share: a process for each side, their turns, and the tables."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PAUSE = 0.15  # seconds for the last side's threads to stop spinning


class Worker:
    def __init__(
        self, name: str, peers: str, cache: str, exports: Path, script: str, *arguments: str
    ) -> None:
        """`cache` is the folder for compiled code, and `exports` that for the peers' models."""
        self.name = name
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        # Every library picks its own threads, and its own kernels for this processor.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
        environment["TORCHINDUCTOR_CACHE_DIR"] = environment["TWINBLADE_CACHE_DIR"] = cache
        environment["BENCH_EXPORTS"] = str(exports)
        python = sys.executable if "Twinblade" in name else peers
        command = [python, str(Path(__file__).with_name(script)), *arguments]
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=self.log, text=True, env=environment
        )

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, *request: Any) -> Any:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            self.log.seek(0)
            raise ChildProcessError(
                f"{self.name} stopped on {request[0]!r}: {self.log.read()[-600:]}"
            )
        return json.loads(reply)


def take_turns(
    workers: Sequence[Worker], rounds: int, *request: Any, pause: float = PAUSE
) -> dict[str, list[Any]]:
    """Gives each side's replies to a request that it gets once in each round."""
    replies: dict[str, list[Any]] = {worker.name: [] for worker in workers}
    for _ in range(rounds):
        for worker in workers:
            time.sleep(pause)
            replies[worker.name].append(worker.ask(*request))
    return replies


def race(workers: Sequence[Worker], rounds: int, seconds: float) -> dict[str, float]:
    times = take_turns(workers, rounds, "time", seconds, pause=min(PAUSE, seconds))
    return {name: statistics.median(values) for name, values in times.items()}


Columns = dict[str, dict[str, float]]


def with_means(columns: Columns) -> Columns:
    """Adds the geometric mean of each row that has no gap."""
    every = list(columns.values())
    rows = [row for row in every[0] if all(row in column for column in every)]
    means = {row: statistics.geometric_mean(column[row] for column in every) for row in rows}
    return columns | {"geometric mean": means}


def print_table(title: str, columns: Columns) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    longest = max(columns.values(), key=len)
    for row in dict.fromkeys(itertools.chain(longest, *columns.values())):
        cells = (f"{float(f'{x[row]:.3g}'):g}" if row in x else "" for x in columns.values())
        print(f"| {row} | {' | '.join(cells)} |", flush=True)
