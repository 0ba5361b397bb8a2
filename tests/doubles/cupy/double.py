"""What only the double has: its counters, its own error and its C++ builder."""

import dataclasses
import getpass
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path


class Misuse(AssertionError):
    """A mistake that a real GPU would answer with garbage, a hang or a lost context."""


@dataclasses.dataclass
class Counts:
    """What was asked of the devices. Captured work counts only as its graph's launch."""

    syncs: int = 0  # blocking downloads, synchronize(), data-dependent shapes
    uploads: int = 0
    kernels: int = 0  # every launch: array-module calls, raw kernels and cuBLAS products
    raw_kernels: int = 0
    gemms: int = 0
    graph_launches: int = 0
    captures: int = 0
    allocations: int = 0

    def reset(self):
        self.__init__()


counts = Counts()


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def build_library(source, *flags):
    """The path of a shared library built from C++ text, cached in the temp folder."""
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "-pipe", "-xc++", "-", *flags]
    folder = Path(tempfile.gettempdir(), f"cupy-double-{getpass.getuser()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.stat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    path = folder / f"{digest(repr(command) + source)}.so"
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            built = Path(scratch, path.name)
            run = subprocess.run(
                [*command, "-o", built], input=source, text=True, capture_output=True
            )
            if run.returncode:
                raise SyntaxError(run.stderr)
            built.replace(path)
    return str(path)
