"""Times eager mode beside PyTorch on large inputs, and prints the ratios, worst first.

It covers every op as `bench_ops.py` grows it, calls at the sizes of real models, the data loader
with image transforms, and checkpoints. Each side has one thread and is timed by its CPU clock, so
the machine may be busy. "Backward" is a forward and a backward pass. Calls for which PyTorch only
makes a view are listed apart, since its time then does not depend on the size.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench_ops import Bench, Timing
from compare.calls import CALLS, Call
from compare.sides import OURS, TORCH, Side
from wide import pipelines
from wide.model_calls import MODEL_CALLS

TARGET = 2
PARTS = "models", "pipelines", "ops"


def call_timings(bench: Bench, calls: Sequence[Call], wanted: re.Pattern[str]) -> Iterator[Timing]:
    for call in calls:
        if call.torch and not call.is_spelling and wanted.fullmatch(call.name):
            yield from bench.timings(call)


def pipeline_timings(bench: Bench, wanted: re.Pattern[str]) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        pipelines.write_photos(Path(folder))
        for pipeline in pipelines.PIPELINES:
            if not wanted.fullmatch(name := pipeline.__name__):
                continue
            values = {"prepared": pipelines.prepared, "pipeline": pipeline, "folder": Path(folder)}
            for side in bench.sides:
                reply = side.ask("prepare", "prepared(pipeline, lib, folder)(), 0", values, False)
                if isinstance(reply, str):
                    raise SystemExit(f"{name} fails in {side.name}: {reply}")
            yield Timing(name, "large", "forward", "", False, bench.race(bench.sides, 0))


def summary(timings: Sequence[Timing]) -> str:
    ratios = [t.ratio(TORCH) for t in timings]
    return (
        f"{sum(ratio > TARGET for ratio in ratios)} of {len(ratios)} are over {TARGET} times "
        f"{TORCH}'s time; the geometric mean is {statistics.geometric_mean(ratios):.2f}"
    )


def print_table(title: str, timings: Sequence[Timing], rows: int) -> None:
    if not timings:
        return
    print(f"\n## {title}: {summary(timings)}\n")
    print(f"| call | direction | shapes | µs | / {TORCH} |\n| --- | --- | --- | ---: | ---: |")
    for t in sorted(timings, key=lambda t: -t.ratio(TORCH))[:rows]:
        figures = f"{t.seconds[OURS] * 1e6:.0f} | {t.ratio(TORCH):.2f}"
        print(f"| {t.name} | {t.direction} | {t.shapes} | {figures} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has PyTorch installed")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--ops", nargs="+", metavar="PATTERN", default=[".*"])
    parser.add_argument("--dtype", default="float32", help="for the calls that name none")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=30, help="of each table")
    parser.add_argument("--log", default=os.devnull, help="gets every timing, as a line of JSON")
    parser.set_defaults(sizes=["large"], threads=1, cpu_time=True)
    options = parser.parse_args()
    wanted = re.compile(f"({'|'.join(options.ops)})(/.*)?")
    # The workers find `pipelines` by this path.
    paths = str(Path(__file__).parent), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    everything: list[Timing] = []
    with ExitStack() as stack:
        bench = Bench([stack.enter_context(Side(x, options.peers)) for x in (OURS, TORCH)], options)
        log = stack.enter_context(open(options.log, "w", buffering=1))
        parts = {
            "models": call_timings(bench, MODEL_CALLS, wanted),
            "pipelines": pipeline_timings(bench, wanted),
            "ops": call_timings(bench, list(CALLS.values()), wanted),
        }
        for part in options.parts:
            timings = []
            for timing in parts[part]:
                print(json.dumps({"part": part} | timing._asdict()), file=log)
                if timing.ratio(TORCH) > 0:
                    timings.append(timing)
                elif timing.direction == "forward":
                    print(f"{timing.name} ran on one side alone", flush=True)
            print_table(part.capitalize(), [t for t in timings if not t.is_view], options.rows)
            everything += timings
    print_table(f"Where {TORCH} gives a view", [t for t in everything if t.is_view], options.rows)
    if computed := [t for t in everything if not t.is_view]:
        print(f"\nIn all but the views, {summary(computed)}.")


if __name__ == "__main__":
    main()
