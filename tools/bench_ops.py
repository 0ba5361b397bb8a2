"""Times every op, small and large, forward and backward, beside PaddlePaddle and PyTorch.

Each side has its own process. They take turns, and each one's best round counts. The tables
show our time over a peer's, worst first. "Backward" is a forward and a backward pass.
"""

import argparse
import itertools
import json
import math
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from compare.calls import Call, chosen
from compare.cases import filled, resized, sizes_of
from compare.sides import NAMES, OURS, PADDLE, TORCH, Side

from paddle.ops import Input, Sample

TARGET = 3
#: A large sample grows through these numbers of elements, until a call takes ENOUGH seconds.
LADDER, ENOUGH = [4**n for n in range(5, 11)], 1.5e-3
PAUSE = 0.01  # seconds for the last side's threads to stop spinning


class Timing(NamedTuple):
    name: str
    size: str
    direction: str
    shapes: str
    is_view: bool  # in PyTorch
    seconds: dict[str, float]

    def ratio(self, peer: str) -> float:
        return self.seconds.get(OURS, math.nan) / self.seconds.get(peer, math.nan)


def shapes_of(sample: Sample) -> list[tuple[int, ...]]:
    return [x.shape for x in sample.operands if isinstance(x, Input)]


def elements(sample: Sample) -> int:
    return max(map(math.prod, shapes_of(sample)), default=0)


def grown(sample: Sample, sizes: Sequence[int], count: int) -> Sample:
    """The sample with these sizes multiplied alike, to give its largest operand about `count`."""
    powers = [(math.prod(shape), sum(n in sizes for n in shape)) for shape in shapes_of(sample)]
    factor = min((count / total) ** (1 / power) for total, power in powers if total and power)
    return resized(sample, {n: 2 * math.ceil(n * factor / 2) for n in sizes})


class Bench:
    def __init__(self, sides: Sequence[Side], options: argparse.Namespace) -> None:
        self.sides, self.options = sides, options

    def values(self, call: Call, sample: Sample) -> dict[str, Any]:
        preferred = (self.options.dtype, "float32", "int64", "complex64", *call.dtypes)
        case = filled(call, sample, next(x for x in preferred if x in call.dtypes), 0)
        return call.named(case.operands, case.attrs)

    def prepare(self, side: Side, call: Call, values: dict[str, Any], backward: bool) -> Any:
        source = call.torch if side.name == TORCH else call.paddle
        return side.ask("prepare", source, values, backward) if source else "no such function"

    def large(self, call: Call, small: Sample) -> Sample | None:
        """Grow as many of the sample's sizes as the call allows. PyTorch's time sets the limit."""
        if call.large or not elements(small):
            return call.large
        side = self.sides[-1] if call.torch and self.sides[-1].name == TORCH else self.sides[0]
        sizes = sizes_of(small)
        for length in range(len(sizes), 0, -1):
            for growing in itertools.combinations(sizes, length):
                for count in LADDER:
                    sample = grown(small, growing, count)
                    if isinstance(self.prepare(side, call, self.values(call, sample), False), str):
                        break
                    if count == LADDER[-1] or side.ask("measure", 0, True) > ENOUGH:
                        return sample
        return None

    def race(self, sides: Sequence[Side], seconds: float) -> dict[str, float]:
        best: dict[str, float] = {}
        for side in [*sides] * self.options.rounds:
            time.sleep(0 if self.options.threads == 1 or seconds < ENOUGH else PAUSE)
            taken = side.ask("measure", seconds, self.options.cpu_time)
            if not isinstance(taken, str):
                best[side.name] = min(taken, best.get(side.name, taken))
        return best

    def timings(self, call: Call) -> Iterator[Timing]:
        small = max(call.samples[:1] if call.on else call.samples, key=elements)
        for size in self.options.sizes:
            sample = small if size == "small" else self.large(call, small)
            if sample is None:
                print(f"{call.name} has no large sample", flush=True)
                continue
            values, is_view = self.values(call, sample), False
            for direction in ("forward", "backward"):
                ready = {}
                for side in self.sides:
                    reply = self.prepare(side, call, values, direction == "backward")
                    if not isinstance(reply, str):
                        ready[side] = is_view = is_view or reply
                    elif side.name == OURS:
                        if direction == "forward":
                            print(f"{call.name} refuses its {size} sample: {reply}", flush=True)
                        break
                shapes = " ".join("x".join(map(str, shape)) for shape in shapes_of(sample))
                if seconds := self.race(list(ready), 3e-4 if size == "small" else 1.5e-3):
                    yield Timing(call.name, size, direction, shapes, is_view, seconds)


def print_table(title: str, timings: Sequence[Timing], peer: str, rows: int) -> None:
    ranked = sorted((t for t in timings if t.ratio(peer) > 0), key=lambda t: -t.ratio(peer))
    if not ranked:
        return
    missed = sum(t.ratio(peer) > TARGET for t in ranked)
    print(f"\n## {title}: {missed} of {len(ranked)} are over {TARGET} times {peer}'s time\n")
    for other in (PADDLE, TORCH):
        if ratios := [t.ratio(other) for t in ranked if t.ratio(other) > 0]:
            print(f"Geometric mean over {other}: {statistics.geometric_mean(ratios):.2f}")
    print(f"\n| op | shapes | µs | / {TORCH} | / {PADDLE} |\n| --- | --- | ---: | ---: | ---: |")
    for t in ranked[:rows]:
        ratios = " | ".join(f"{t.ratio(other):.2f}".replace("nan", "") for other in (TORCH, PADDLE))
        print(f"| {t.name} | {t.shapes} | {t.seconds[OURS] * 1e6:.0f} | {ratios} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
    parser.add_argument("--ops", nargs="+", metavar="PATTERN", help="by default all")
    parser.add_argument("--sides", nargs="+", choices=NAMES[1:], default=NAMES[1:])
    parser.add_argument(
        "--sizes", nargs="+", choices=["large", "small"], default=["large", "small"]
    )
    parser.add_argument("--dtype", default="float32", help="for the ops that take it")
    parser.add_argument("--threads", type=int, help="by default each library's own choice")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--rows", type=int, default=25, help="of each table")
    parser.add_argument("--log", default=os.devnull, help="gets every timing, as a line of JSON")
    options = parser.parse_args()
    names = [name for name in NAMES if name in (OURS, *options.sides)]
    with ExitStack() as stack:
        sides = [stack.enter_context(Side(name, options.peers, options.threads)) for name in names]
        bench = Bench(sides, options)
        calls = [call for call in chosen(options.ops) if not call.is_spelling]
        log, timings = stack.enter_context(open(options.log, "w", buffering=1)), []
        for timing in itertools.chain.from_iterable(map(bench.timings, calls)):
            timings.append(timing)
            print(json.dumps(timing._asdict()), file=log)
    for size, direction in itertools.product(options.sizes, ("forward", "backward")):
        group = [t for t in timings if (t.size, t.direction) == (size, direction)]
        views = [t for t in group if t.is_view and size == "large"]
        title = f"{size.capitalize()}, {direction}"
        print_table(title, [t for t in group if t not in views], names[-1], options.rows)
        print_table(f"{title}, where {TORCH} gives a view", views, TORCH, options.rows)


if __name__ == "__main__":
    main()
