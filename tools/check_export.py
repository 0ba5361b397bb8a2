"""Checks that models compile whole, survive saving, and run as PaddlePaddle exported them.

    python tools/check_export.py --peers .venv-peers/bin/python [MODEL ...]

Each column has the largest error relative to the largest result. Models are saved with an unknown
batch size, and loaded in a process that has not built them.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from export_models import MODELS

import paddle

TOLERANCE, BATCH = 1e-3, 2

_RUN_SAVED = """
import sys, numpy as np, paddle
with paddle.no_grad():
    results = paddle.jit.load(sys.argv[1])(*np.load(sys.argv[1] + ".in.npz").values())
np.savez(sys.argv[1] + ".out.npz", *(results if isinstance(results, list) else [results]))
"""


def arrays(results: Any) -> list[np.ndarray]:
    if isinstance(results, list | tuple):
        return [x for part in results for x in arrays(part)]
    return [results.numpy()]


def run(model: Any, name: str) -> list[np.ndarray]:
    with paddle.no_grad():
        return arrays(model(*map(paddle.to_tensor, MODELS[name].inputs(BATCH))))


def export(name: str, prefix: Path) -> tuple[Any, list[np.ndarray]]:
    """The model and its eager results. This runs on PaddlePaddle too."""
    model = MODELS[name].build()
    expected = run(model, name)
    np.savez(f"{prefix}.in.npz", *MODELS[name].inputs(BATCH))
    np.savez(f"{prefix}.expected.npz", *expected)
    paddle.jit.save(model, str(prefix), MODELS[name].input_spec())
    return model, expected


def error(got: Any, expected: Any) -> float:
    pairs = list(zip(got, expected, strict=True))
    assert all(a.shape == b.shape for a, b in pairs), "the shapes differ"
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))


def error_in_fresh_process(prefix: Path) -> float:
    done = subprocess.run(
        [sys.executable, "-c", _RUN_SAVED, prefix], capture_output=True, text=True
    )
    assert not done.returncode, done.stderr.strip().splitlines()[-1:]
    return error(*(np.load(f"{prefix}.{end}.npz").values() for end in ("out", "expected")))


def check(name: str, peers: str) -> dict[str, float | str]:
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")

        def compiled() -> float:
            model, expected = export(name, ours)
            return error(run(paddle.jit.to_static(model, full_graph=True), name), expected)

        def imported() -> float:
            command = [peers, __file__, "--export", str(theirs), name]
            subprocess.run(command, check=True, capture_output=True)
            return error_in_fresh_process(theirs)

        checks: dict[str, Callable[[], float]] = {
            "compiled": compiled,
            "saved": lambda: error_in_fresh_process(ours),
            "imported": imported,
        }
        found: dict[str, float | str] = {}
        for column, function in checks.items():
            try:
                found[column] = function()
            except Exception as failure:
                found[column] = f"{type(failure).__name__}: {failure}"[:300]
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=f"of {list(MODELS)}")
    parser.add_argument("--peers", default=".venv-peers/bin/python")
    parser.add_argument("--export", type=Path, help="only save the model under this prefix")
    options = parser.parse_args()
    if options.export:
        export(options.models[0], options.export)
        return 0
    failures = 0
    print(
        "| Model | Compiled whole | Saved and loaded | From PaddlePaddle |\n" + "| --- " * 4 + "|"
    )
    for name in options.models:
        row = check(name, options.peers).values()
        failures += not all(isinstance(x, float) and x <= TOLERANCE for x in row)
        cells = (x if isinstance(x, str) else f"{x:.0e}" for x in row)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
