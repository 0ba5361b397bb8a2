"""What the jobs of every suite use to run a script on both frameworks and compare the results."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

HERE = Path(__file__).resolve().parent
CACHE = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")


class Failed(Exception):
    """A job did not give what it should."""


@dataclass(frozen=True)
class Context:
    #: The suite's source, or None if it is installed.
    folder: Path | None
    #: An empty folder for one job's files.
    work: Path
    #: The interpreter of each framework: "twinblade", and "paddle" if a peer was given.
    pythons: Mapping[str, str]
    timeout: float = 900

    def run(self, side: str, *args: object, cwd: Path | None = None, **variables: str) -> str:
        """Run Python offline with one framework, and return all that it printed."""
        folders = HERE / "offline", self.folder, os.environ.get("PYTHONPATH")
        path = os.pathsep.join(str(x) for x in folders if x)
        # The suites keep files in the home folder. Compiled kernels are still found in the cache.
        home = {"HOME": str(self.work), "XDG_CACHE_HOME": CACHE}
        command = [self.pythons[side], *map(str, args)]
        try:
            done = subprocess.run(
                command,
                cwd=cwd or self.work,
                env=os.environ | {"PYTHONPATH": path} | home | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise Failed(f"{side} took more than {self.timeout:g} s") from None
        with (self.work / f"{side}.log").open("a") as log:
            print("$", *command, f"\n{done.stdout}", file=log)
        if done.returncode:
            last = done.stdout.strip().splitlines()[-3:]
            raise Failed(f"{side} ended with {done.returncode}: {' '.join(last)[-400:]}")
        return done.stdout


#: It returns a line about what it found, or raises `Failed`.
Job = Callable[[Context], str]


def interpreters(peer: str | None) -> dict[str, str]:
    """PaddlePaddle comes first, so that Twinblade can start from the weights that it made."""
    return ({"paddle": os.path.abspath(peer)} if peer else {}) | {"twinblade": sys.executable}


def error_of(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> float:
    """Return the largest difference, as a share of the largest value, if it is within bounds."""
    x, y = np.asarray(ours, "float64"), np.asarray(theirs, "float64")
    if x.shape != y.shape:
        raise Failed(f"{what}: the shapes are {x.shape} and {y.shape}")
    error = float(np.abs(x - y).max(initial=0) / max(np.abs(y).max(initial=0), 1e-12))
    if not error <= tolerance:
        raise Failed(f"{what}: they differ by {error:.1e}, expected at most {tolerance:g}")
    return error
