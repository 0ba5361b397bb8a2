"""Runs scripts on both frameworks with the same random numbers, and compares what they compute.

PaddlePaddle goes first, and what it draws is kept: first weights, noise and the like. Twinblade is
then given those draws in place of its own. Dropout is off on both. `runner.py` says what is noted.
"""

import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..jobs import Context, Failed, error_of

RUNNER = Path(__file__).with_name("runner.py")
PREDICT = Path(__file__).with_name("predict.py")


@dataclass(frozen=True)
class Case:
    #: A script and its arguments. It runs in a folder that is its framework's own.
    argv: Sequence[object]
    #: The script is stopped after this many training steps.
    steps: int | None = None
    tolerance: float = 2e-3


@dataclass(frozen=True)
class Outcome:
    #: What was computed, in order, each with a word for its kind.
    notes: list[tuple[str, np.ndarray]]
    error: str | None


@dataclass(frozen=True)
class Lockstep:
    context: Context
    #: Modules that are imported once for all the cases.
    preload: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    #: The time that each case may take.
    seconds: int = 300

    @property
    def first(self) -> Path:
        """The folder of the framework that goes first, whose checkpoints both can export."""
        return self.context.work / next(iter(self.context.pythons))

    def run(self, side: str, cases: Mapping[str, Case], home: str = "") -> dict[str, Outcome]:
        """Run the cases in order with one framework, in its own folder or in that of `home`."""
        work = self.context.work
        cwd, results = work / (home or side), work / f"{side}-in-{home or side}"
        for folder in (cwd, results, work / "draws"):
            folder.mkdir(exist_ok=True)
        plan = {
            "preload": list(self.preload),
            "draws": work / "draws",
            "leads": side == "paddle",
            "results": results,
            "seconds": self.seconds,
            "cases": {name: asdict(case) for name, case in cases.items()},
        }
        (work / "plan.json").write_text(json.dumps(plan, default=str))
        self.context.run(side, RUNNER, work / "plan.json", cwd=cwd, **self.variables)
        return {x: Outcome(*pickle.loads((results / x).read_bytes())) for x in cases}

    def check(self, cases: Mapping[str, Case], deployed: str | None = None) -> str:
        """Require every case to agree. Paddle also runs the case `deployed` on our files."""
        found = {side: self.run(side, cases) for side in self.context.pythons}
        ours, theirs = found["twinblade"], found.get("paddle")
        errors = {x: compare(x, ours[x], (theirs or ours)[x], cases[x].tolerance) for x in cases}
        if not theirs:
            return f"{', '.join(cases)} ran"
        errors = {name: error for name, error in errors.items() if ours[name].notes}
        if deployed:
            case = cases[deployed]
            crossed = self.run("paddle", {deployed: case}, "twinblade")[deployed]
            errors["our export on Paddle"] = compare(deployed, ours[deployed], crossed, 1e-4)
        return ", ".join(f"{name} {error:.0e}" for name, error in errors.items())

    def survey(self, cases: Mapping[str, Case]) -> str:
        """Require each case that works on Paddle to agree, and say how many there are."""
        theirs = self.run("paddle", cases) if "paddle" in self.context.pythons else {}
        valid = {x: case for x, case in cases.items() if not (theirs and theirs[x].error)}
        failures = []
        for name, ours in self.run("twinblade", valid).items():
            try:
                compare(name, ours, theirs.get(name, ours), cases[name].tolerance)
            except Failed as error:
                failures.append(str(error))
        found = f"{len(valid) - len(failures)} of {len(valid)} {'agree' if theirs else 'run'}"
        if len(valid) < len(cases):
            found += f"; {', '.join(x for x in cases if x not in valid)} fail on Paddle"
        if failures:
            raise Failed("\n       ".join([found, *failures]))
        return found


def compare(name: str, ours: Outcome, theirs: Outcome, tolerance: float) -> float:
    """Return the largest difference between two runs of a case. One that is not finite fails."""
    for side, outcome in (("Twinblade", ours), ("Paddle", theirs)):
        if outcome.error:
            raise Failed(f"{name}, on {side}: {outcome.error}")
    if [kind for kind, _ in ours.notes] != [kind for kind, _ in theirs.notes]:
        raise Failed(f"{name}: got {len(ours.notes)} results, expected {len(theirs.notes)}")
    errors = [
        error_of(f"{name}, result {index} ({kind})", x, y, tolerance)
        for index, ((kind, x), (_, y)) in enumerate(zip(ours.notes, theirs.notes, strict=True))
    ]
    return max(errors, default=0.0)


def source_of(context: Context) -> Path:
    if context.folder is None:
        raise Failed("this job runs the suite's scripts, so it needs the source folder")
    return context.folder
