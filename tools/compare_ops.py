"""Compares every op's values, dtypes and gradients with PaddlePaddle's, on seeded cases.

Where the two disagree, PyTorch or SciPy decides. The run fails if Twinblade is wrong.
"""

import argparse
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import hypothesis
from compare.calls import Call, chosen
from compare.cases import Case, filled, variations
from compare.sides import NAMES, OURS, Side
from compare.verdicts import Trial, Verdict


def cases(call: Call, examples: int, seed: int) -> Iterator[Case]:
    seed += zlib.crc32(call.name.encode())
    dtype = "float32" if "float32" in call.dtypes else call.dtypes[-1]
    for sample in call.samples[: 1 if call.is_spelling else None]:
        yield filled(call, sample, dtype, seed)
    drawn: list[Case] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=1 + (examples // 4 if call.is_spelling else examples),
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        database=None,
        deadline=None,
    )
    @hypothesis.given(variations(call))
    def collect(case: Case) -> None:
        drawn.append(case)

    collect()
    yield from drawn[1:]  # the first is always the plainest, which the samples cover


def compare(call: Call, sides: Mapping[str, Side], options: argparse.Namespace) -> Counter[Verdict]:
    """Count the verdicts, and print the smallest case of each kind that was asked for."""
    trials = [Trial(call, case, sides) for case in cases(call, options.examples, options.seed)]
    verdicts = [trial.verdict() for trial in trials]
    if all(isinstance(trial.answers[f"{OURS}: results"], str) for trial in trials):
        verdicts[0] = Verdict.WE_ARE_WRONG  # a call that never runs has been compared with nothing
    for verdict in Verdict:
        found = [trial for trial, v in zip(trials, verdicts, strict=True) if v is verdict]
        if found and verdict.name.lower() in options.show:
            smallest = min(found, key=lambda trial: sum(x.size for x in trial.case.arrays))
            print(f"{verdict.name} {call.name} ({len(found)}): {smallest}", flush=True)
    return Counter(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python that has the peers installed")
    parser.add_argument("--ops", nargs="+", metavar="PATTERN", help="by default all")
    parser.add_argument("--examples", type=int, default=20, help="variations of each call")
    parser.add_argument("--seed", type=int, default=0)
    names = [verdict.name.lower() for verdict in Verdict]
    parser.add_argument("--show", nargs="*", choices=names, default=names[-1:])
    options = parser.parse_args()
    with ExitStack() as stack:
        sides = {name: stack.enter_context(Side(name, options.peers)) for name in NAMES}
        counts = [compare(call, sides, options) for call in chosen(options.ops)]
    rows = {
        "cases": sum(counts, Counter()),
        "calls with such a case": Counter(verdict for count in counts for verdict in count),
    }
    titles = " | ".join(name.replace("_", " ").capitalize() for name in names)
    print(f"\n| {len(counts)} calls | {titles} |\n| --- |{' ---: |' * len(names)}")
    for title, row in rows.items():
        print(f"| {title} | {' | '.join(str(row[verdict]) for verdict in Verdict)} |")
    return Verdict.WE_ARE_WRONG in rows["cases"]


if __name__ == "__main__":
    sys.exit(main())
