"""PaddleNLP's jobs, on tiny models that are made here. The package must be installed.

Each job is a module of `cases/`. A case asserts what needs no second opinion, and returns arrays,
which must be the same on both frameworks.
"""

import functools
import pickle
from pathlib import Path
from typing import Any

from ..jobs import Context, Failed, Job, error_of

RUN = Path(__file__).with_name("cases") / "run.py"
TOLERANCE = 1e-3


def outcomes(folder: Path) -> dict[str, Any]:
    """Return each case's arrays, or the text of its error."""
    return {path.stem: pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*.pickle"))}


def compare(work: Path, needs_peer: bool = False) -> str:
    """With `needs_peer`, a case that fails on both frameworks is left out."""
    ours, theirs = outcomes(work / "twinblade"), outcomes(work / "paddle")
    failures, alone, neither, worst = [], [], [], 0.0
    for case, found in ours.items():
        expected = theirs.get(case)
        if isinstance(found, str):
            if needs_peer and isinstance(expected, str):
                neither.append(case)
            else:
                failures.append(f"{case}: {found}")
        elif isinstance(expected, str):
            alone.append(case)
        elif expected is not None:
            try:
                errors = (
                    error_of(f"{case} {x}", found.get(x), y, TOLERANCE) for x, y in expected.items()
                )
                worst = max(worst, *errors, 0.0)
            except Failed as error:
                failures.append(str(error))
    count = len(ours) - len(neither)
    notes = [f"{count - len(failures)} of {count} cases"]
    notes += [f"within {worst:.0e} of Paddle"] * bool(theirs)
    notes += [f"Paddle fails {', '.join(alone)}"] * bool(alone)
    notes += [f"both fail {', '.join(neither)}"] * bool(neither)
    if failures or not count:
        raise Failed("; ".join(notes + failures))
    return "; ".join(notes)


def run(context: Context, patterns: list[str], needs_peer: bool = False) -> str:
    for side in context.pythons:
        context.run(side, RUN, side, *patterns)
    return compare(context.work, needs_peer)


def job(*patterns: str, needs_peer: bool = False) -> Job:
    """Each pattern is a module, or `module:expression` for some of its cases."""
    return functools.partial(run, patterns=list(patterns), needs_peer=needs_peer)


def exports(context: Context) -> str:
    """Each framework must also run what the other exported."""
    found = run(context, ["exports"])
    if "paddle" not in context.pythons:
        return found
    context.run("paddle", RUN, "portable", "portable")
    results = outcomes(context.work / "portable")
    if failures := [f"{case}: {x}" for case, x in results.items() if isinstance(x, str)]:
        raise Failed(f"Paddle does not run our {'; '.join(failures)}")
    return f"{found}; Paddle runs our {len(results)} exports"


JOBS: dict[str, Job] = {
    **{x: job(x) for x in ("models", "generation", "training", "lora", "files", "toolbox")},
    "exports": exports,
    "families": job("families", needs_peer=True),
    "quick": job("models:bert-float32", "generation:llama-greedy", "training:bert-resume"),
}
QUICK = ("quick",)
