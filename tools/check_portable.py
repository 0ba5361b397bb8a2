"""Checks that PaddlePaddle runs what Twinblade saves, and gives the same results.

    python tools/check_portable.py --peers .venv-peers/bin/python [NAME ...]

It tries whole models, and each op's samples with fixed sizes and with a free first size.
PaddlePaddle runs each file in its predictor and through `jit.load`.
"""

import argparse
import collections
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from export_models import MODELS

import paddle
from paddle.devices import as_dtype
from paddle.interop.model_file.writer import PortabilityWarning
from paddle.interop.traced import flattened
from paddle.ops import TABLE
from paddle.static import InputSpec
from paddle.testing.checker import _Case, assert_close


class Model(NamedTuple):
    label: str
    function: Callable[..., Any]
    inputs: list[np.ndarray]
    specs: list[InputSpec]


class Peer:
    """A process of PaddlePaddle's, which is started again if a model ends it."""

    def __init__(self, python: str) -> None:
        self.command = [python, str(Path(__file__).with_name("run_in_paddle.py"))]
        self.process: Any = None

    def run(self, prefix: Path) -> str:
        if not self.process:
            pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
            self.process = subprocess.Popen(
                self.command, **pipes, stderr=subprocess.DEVNULL, text=True
            )
        print(prefix, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("done: "):
                return line.removeprefix("done: ").strip()
        self.process = None
        return "PaddlePaddle crashed"


def samples(name: str) -> Iterator[Model]:
    op = TABLE[name]
    accepted = [as_dtype(x) for x in op.tested_dtypes or op.dtypes or ["float32"]]
    kinds = [x for x in (paddle.float32, paddle.int64, paddle.bool) if x in accepted]
    for n, sample in enumerate(op.samples if op.stateful is False else ()):
        for dtype in kinds[: None if op.kernel else 1] or accepted[:1]:
            case = _Case(op, sample, dtype, paddle.CPUPlace())
            for first in ("fixed", "free") if all(x.size for x in case.arrays) else ():
                specs = [InputSpec(shape_of(x, first), x.dtype) for x in case.arrays]
                yield Model(f"{n} {dtype.label} {first}", case.call, case.arrays, specs)


def shape_of(x: np.ndarray, first: str) -> tuple[int | None, ...]:
    return (None, *x.shape[1:]) if first == "free" and x.ndim else x.shape


def _repeats_results(x: Any) -> Any:
    return x, x, x + 1, x + 1, paddle.ones([2])


def _loops_over_rows(x: Any) -> Any:
    assert x.shape[0] > 1
    kept = [row * 2 if row.sum() > 0 else row for row in x if row[0] != 0]
    return paddle.stack(kept), x[: (x > 0).sum().item() % 3]


def _finds_nothing(x: Any) -> Any:
    return x[x[:, 0] > 9][:, 1], paddle.where(x > 0, x, float("nan"))


FUNCTIONS = {
    "nothing found": _finds_nothing,
    "repeated results": _repeats_results,
    "control flow": _loops_over_rows,
}


def whole(name: str) -> Iterator[Model]:
    if name in FUNCTIONS:
        x = np.array([[1e-9, 2], [0, 1], [-3, 1], [2, 2]], "float32")
        yield Model("", FUNCTIONS[name], [x], [InputSpec([None, 2])])
        return
    model = MODELS[name]
    yield Model("", model.build(), list(model.inputs(2)), model.input_spec())


def joined(models: list[Model]) -> Model:
    """Return one model that does all, since each file costs PaddlePaddle far more than its ops."""

    def function(*inputs: Any) -> list[Any]:
        results, start = [], 0
        for model in models:
            results.append(model.function(*inputs[start : start + len(model.inputs)]))
            start += len(model.inputs)
        return results

    inputs = [x for model in models for x in model.inputs]
    return Model("", function, inputs, [x for model in models for x in model.specs])


def outcomes(peer: Peer, models: list[Model]) -> Iterator[tuple[str, str]]:
    """Yield each model's label and outcome. They are tried together, then in halves."""
    with tempfile.TemporaryDirectory() as folder:
        model = joined(models) if models[1:] else models[0]
        outcome = outcome_of(peer, Path(folder, "model"), *model[1:])
    if outcome == "ok" or not models[1:]:
        yield from ((model.label, outcome) for model in models)
    else:
        yield from outcomes(peer, models[: len(models) // 2])
        yield from outcomes(peer, models[len(models) // 2 :])


def outcome_of(peer: Peer, prefix: Path, function: Any, inputs: Any, specs: Any) -> str:
    try:
        with warnings.catch_warnings(action="error", category=PortabilityWarning):
            paddle.jit.save(function, prefix, specs)
    except PortabilityWarning:
        return "not portable"
    except Exception as error:
        return f"saving: {error!r}"
    with paddle.no_grad():
        results = function(*map(paddle.to_tensor, inputs))
    expected = [x.numpy() for x in flattened(results, paddle.Tensor)]
    np.savez(f"{prefix}.in.npz", *inputs)
    if (outcome := peer.run(prefix)) != "ok":
        return outcome
    for way in "predictor", "layer":
        got = list(np.load(f"{prefix}.{way}.npz").values())
        try:
            assert [x.dtype for x in got] == [x.dtype for x in expected], "the dtypes differ"
            assert_close(got, expected, 2e-4)
        except AssertionError as error:
            return f"{way}: {' '.join(str(error).split())[:300]}"
    return "ok"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="ops and models; by default, all")
    parser.add_argument("--peers", required=True, help="a Python that has PaddlePaddle")
    args = parser.parse_args()
    peer, counts, refused = Peer(args.peers), collections.Counter(), []
    for name in args.names or [*TABLE, *FUNCTIONS, *MODELS]:
        models = list(samples(name) if name in TABLE else whole(name))
        for label, outcome in outcomes(peer, models) if models else ():
            counts[outcome if outcome in ("ok", "not portable") else "failed"] += 1
            if outcome == "not portable":
                refused.append(name)
            elif outcome != "ok":
                print(f"{name} {label}: {outcome}", flush=True)
    print("Saved in Twinblade's own ops:", *dict.fromkeys(refused))
    print(dict(counts))
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
