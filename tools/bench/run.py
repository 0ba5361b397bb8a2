"""Times Twinblade beside other frameworks and serving engines, and prints Markdown tables.

Each side has a new process for each model. They take turns, round after round, and the median
counts.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import changing
import decoding
import serving
from engines import PRECISIONS
from harness import Columns, Worker, print_table, race, with_means
from limits import least_seconds
from workloads import PARTS, SMALL_OPS, Model

SIDES = {
    "Twinblade static": ("side_paddle", "static"),
    "Twinblade to_static, step": ("side_paddle", "compiled_step"),
    "Twinblade to_static, model": ("side_paddle", "compiled_model"),
    "Twinblade eager": ("side_paddle", "eager"),
    "Paddle static": ("side_paddle", "static"),
    "Paddle eager": ("side_paddle", "eager"),
    "PyTorch eager": ("side_torch", "eager"),
    "torch.compile": ("side_torch", "compiled"),
    "jax.jit": ("side_jax", "jit"),
}
#: Each ratio is the time of the best peer that has a word in its name, over that of our side.
RATIOS = {
    "static / best peer": ("static", ""),
    "step / best peer": ("to_static, step", ""),
    "model / torch.compile": ("to_static, model", "compile"),
    "eager / PyTorch eager": ("eager", "pytorch"),
    "static / best PyTorch": ("static", "torch"),
    "static / best Paddle": ("static", "paddle"),
    "eager / best Paddle": ("eager", "paddle"),
}


def ratios(times: dict[str, float]) -> dict[str, float]:
    found = {}
    for title, (ours, word) in RATIOS.items():
        peers = [t for name, t in times.items() if "Twinblade" not in name and word in name.lower()]
        if peers and f"Twinblade {ours}" in times:
            found[title] = min(peers) / times[f"Twinblade {ours}"]
    return found


def start(workers: Sequence[Worker], title: str, model: Model) -> dict[Worker, Any]:
    """The sides that run the model, with their first step's seconds. A peer may refuse it."""
    started, expected = {}, None
    for worker in workers:
        worker.ask("ready")
    for worker in workers:
        try:
            started[worker], results = worker.ask("model", model)
        except ChildProcessError as error:
            if "Twinblade" in worker.name:
                raise
            print(f"{title}: {error}", file=sys.stderr)
            continue
        expected = expected or results
        tolerance = 0.2 if model.amp else 5e-3
        pairs = zip(results, expected, strict=True)
        if not all(math.isclose(*pair, rel_tol=tolerance, abs_tol=tolerance) for pair in pairs):
            sys.exit(f"{title}: {worker.name} gives {results}, but {workers[0].name} {expected}")
    return started


def compare(models: dict[str, Model], new_workers: Any, rounds: int) -> dict[str, Columns]:
    tables: dict[str, Columns] = {name: {} for name in ("ms", "ratios", "first", "memory", "own")}
    for title, model in models.items():
        workers = new_workers()
        started = start(workers, title, model)
        times = race(list(started), rounds, 0.25)
        tables["ms"][title] = {name: 1e3 * seconds for name, seconds in times.items()}
        tables["ratios"][title] = ratios(times)
        if model.device == "cpu" and "Twinblade static" in times:
            share = least_seconds(model) / times["Twinblade static"]
            tables["ratios"][title]["static's share of the machine's limit"] = share
        tables["first"][title] = {worker.name: seconds for worker, seconds in started.items()}
        peaks = {worker.name: worker.ask("memory") for worker in started}
        tables["memory"][title] = {name: peak for name, (peak, _) in peaks.items()}
        tables["own"][title] = {name: peak - imports for name, (peak, imports) in peaks.items()}
        for worker in workers:
            worker.close()
    print_table("ms a step", tables["ms"])
    print_table("times as fast", with_means(tables["ratios"]))
    print_table("seconds for the first step", tables["first"])
    print_table("peak MiB of the process", tables["memory"])
    print_table("peak MiB above the imports", tables["own"])
    return tables


def small_ops(workers: Sequence[Worker], rounds: int, requires_grad: bool) -> None:
    columns = {}
    for title, statement in SMALL_OPS.items():
        for worker in workers:
            worker.ask("op", statement, requires_grad)
        times = race(workers, 3 * rounds, 0.02)
        columns[title] = {name: 1e6 * seconds for name, seconds in times.items()} | ratios(times)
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
    sides = list(dict.fromkeys([*SIDES, *(x.name for x in serving.SIDES + decoding.SIDES)]))
    parser.add_argument("--sides", nargs="+", choices=sides, default=sides)
    parts = ["serving", "decoding", *PARTS, "changing", "ops", "import"]
    usual = ["serving", "decoding", "training", "inference", "changing", "ops", "import"]
    parser.add_argument("--parts", nargs="*", choices=parts, default=usual)
    parser.add_argument("--only", nargs="+", metavar="MODEL", help="of the parts' models")
    shapes = ["fixed", "changing"]
    parser.add_argument("--shapes", nargs="+", choices=shapes, default=shapes, help="in serving")
    parser.add_argument(
        "--precisions",
        nargs="+",
        choices=PRECISIONS,
        default=list(PRECISIONS),
        help="in serving and decoding",
    )
    parser.add_argument("--model", nargs="+", metavar="ITEM", help="one more: KIND BATCH SIZE...")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu", help="for the models")
    parser.add_argument("--cache", help="a folder that keeps compiled code and the peers' models")
    parser.add_argument("--json", type=Path, help="also write the models' tables here")
    parser.add_argument("--chart", type=Path, help="draw the training steps here")
    options = parser.parse_args()
    groups = {part: PARTS[part] for part in options.parts if part in PARTS}
    if options.model:
        kind, batch, *sizes = options.model
        groups["own"] = {" ".join(options.model): Model(kind, int(batch), tuple(map(int, sizes)))}
    results, faults = {}, list[str]()
    # Without `--cache`, every side starts with no compiled code, but the peers' models are kept.
    exports = Path(options.cache or Path(__file__).parents[2] / "build", "exports")
    with tempfile.TemporaryDirectory() as cache:

        def new_worker(name: str, *command: str) -> Worker:
            folder = options.cache or tempfile.mkdtemp(dir=cache)
            return Worker(name, options.peers, folder, exports, *command)

        def new_workers(word: str = "") -> list[Worker]:
            names = (x for x in options.sides if x in SIDES and word in x)
            return [new_worker(x, "worker.py", *SIDES[x]) for x in names]

        for kind in options.shapes if "serving" in options.parts else ():
            print(f"\n## serving, {kind} shapes")
            results[f"serving, {kind}"] = serving.compare(kind, options, new_worker, faults)
        if "decoding" in options.parts:
            print("\n## decoding")
            results["decoding"] = decoding.compare(options, new_worker, faults)
        for part, models in groups.items():
            chosen = {
                title: model._replace(device=options.device)
                for title, model in models.items()
                if title in (options.only or models)
            }
            print(f"\n## {part}")
            results[part] = compare(chosen, new_workers, options.rounds) if chosen else {}
        if "changing" in options.parts:
            print("\n## changing shapes")
            for title, columns in changing.measure(options.only, new_worker).items():
                print_table(title, columns)
        if "ops" in options.parts:
            workers = new_workers("eager")
            small_ops(workers, options.rounds, requires_grad=False)
            small_ops(workers, options.rounds, requires_grad=True)
    if options.json:
        options.json.write_text(json.dumps(results))
    if options.chart and results.get("training"):
        from chart import draw

        draw(results["training"]["ms"], options.chart)
    if "import" in options.parts:
        import_time(options.rounds)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
