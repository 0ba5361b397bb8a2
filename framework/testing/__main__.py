"""Run Paddle-style unittest files, which may `import op_test`, each in its own process."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def run_apart(file: Path) -> list[int]:
    """How many tests passed, failed and were skipped. A file that runs none is one failure."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "counts.json")
        child = subprocess.run(
            [sys.executable, "-m", "paddle.testing.run_file", file, report],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        finished = child.returncode == 0 and report.exists()
        counts = json.loads(report.read_text()) if finished else [0, 0, 0]
    if counts[1] or not any(counts):
        print(child.stdout, end="")
    if not any(counts):
        problem = "has no tests" if finished else f"stopped with exit code {child.returncode}"
        print(f"{file} {problem}")
        return [0, 1, 0]
    return counts


def _report(name: object, counts: list[int]) -> None:
    print("{}: {} passed, {} failed, {} skipped".format(name, *counts), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m paddle.testing", description=__doc__)
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
    rows = []
    for file in parser.parse_args().files:
        rows.append(run_apart(file))
        _report(file, rows[-1])
    totals = list(map(sum, zip(*rows, strict=True)))
    _report("total", totals)
    return 1 if totals[1] else 0


if __name__ == "__main__":
    sys.exit(main())
