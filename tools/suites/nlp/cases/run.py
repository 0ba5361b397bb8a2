"""Runs cases on whichever `paddle` is installed: `run.py FOLDER MODULE[:PATTERN]...`.

Each has a process and a folder of its own, and leaves its arrays or its error in a pickle.
"""

import importlib
import multiprocessing
import os
import pickle
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

TIMEOUT = 300


def attempt(case: Callable[[], dict], folder: Path, report: Path) -> None:
    os.chdir(folder)
    try:
        report.write_bytes(pickle.dumps(case()))
    except Exception as error:
        traceback.print_exc()
        report.write_bytes(pickle.dumps(f"{type(error).__name__}: {str(error).strip()[:200]}"))


def main(side: str, *patterns: str) -> None:
    for module, _, pattern in (x.partition(":") for x in patterns):
        for name, case in importlib.import_module(module).CASES.items():
            if not re.search(pattern, name):
                continue
            print(f"== {name}", flush=True)
            folder, report = Path(side, name).resolve(), Path(side, f"{name}.pickle").resolve()
            folder.mkdir(parents=True, exist_ok=True)
            report.write_bytes(pickle.dumps("it crashed, or took too long"))
            child = multiprocessing.get_context("fork").Process(
                target=attempt, args=(case, folder, report)
            )
            child.start()
            child.join(TIMEOUT)
            child.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
