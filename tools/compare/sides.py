"""The three libraries, each behind a worker process."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

NAMES = OURS, PADDLE, TORCH = "Twinblade", "Paddle", "PyTorch"
_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("TWINBLADE", "OMP", "MKL", "OPENBLAS")]


class Side:
    def __init__(self, name: str, peers: str, threads: int | None = 1) -> None:
        self.name = name
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {}
        worker = str(Path(__file__).with_name("worker.py"))
        python = sys.executable if name == OURS else peers
        self.process: Any = subprocess.Popen(
            [python, "-P", worker, "torch" if name == TORCH else "paddle"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | limits,
        )

    def ask(self, *request: Any) -> Any:
        """Call a function of `worker.py`. A string that comes back is its error, or a crash."""
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            self.log.seek(0)
            sys.exit(f"{self.log.read()[-3000:]}\n{self.name} stopped")

    def __enter__(self) -> "Side":
        return self

    def __exit__(self, *error: Any) -> None:
        self.process.communicate()
        self.log.close()
