"""Builds the model of every config and takes a step, and compares the loss and its gradients."""

import json
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..jobs import Context, Failed, error_of
from . import configs, models

#: Of the configs that work on PaddlePaddle, this share has to work and agree with it.
SHARE = 0.95
#: So many configs share one start of each framework, and have their weights on disk at once.
GROUP = 8
#: A deep network's first gradient is sensitive to rounding, through batch norms over two images.
TOLERANCES = {"loss": 1e-3, "gradient": 3e-2}


def prepare(path: Path, folder: Path) -> Path:
    config = configs.localized(path, folder, batch=2, steps=1)
    configs.write(config, folder / "config.yml")
    return folder


def take_steps(context: Context, sides: Iterable[str], folders: list[Path]) -> None:
    patient = replace(context, timeout=context.timeout * len(folders))
    for side in sides:
        models.run(patient, side, models.SCRIPTS / "step.py", side, *folders)


def verdict(folder: Path, sides: Iterable[str]) -> tuple[str, str]:
    """Say whether a config "works", "fails", or is "left out" since it fails on Paddle, and why."""
    results = {side: json.loads((folder / f"{side}.json").read_text()) for side in sides}
    for side, result in results.items():
        if "error" in result or not all(map(math.isfinite, result.values())):
            return "left out" if side == "paddle" else "fails", result.get("error", str(result))
    ours, theirs = results["twinblade"], results.get("paddle", results["twinblade"])
    try:
        errors = [f"{x} {error_of(x, ours[x], theirs[x], n):.0e}" for x, n in TOLERANCES.items()]
    except Failed as difference:
        return "fails", str(difference)
    return "works", ", ".join(errors)


def check(context: Context) -> str:
    paths = sorted(Path(context.folder or "", "configs").rglob("*.y*ml"))
    verdicts = {}
    for start in range(0, len(paths), GROUP):
        folders = [prepare(x, context.work / x.stem) for x in paths[start : start + GROUP]]
        take_steps(context, context.pythons, folders)
        for folder in folders:
            verdicts[folder.name] = verdict(folder, context.pythons)
            (folder / "first.pdparams").unlink(missing_ok=True)
    kinds = [kind for kind, _ in verdicts.values()]
    works, counted = kinds.count("works"), len(kinds) - kinds.count("left out")
    causes = (f"\n  {x} {kind}: {why}" for x, (kind, why) in verdicts.items() if kind != "works")
    found = f"{works} of {counted} configs work{''.join(causes)}"
    if not works or works < SHARE * counted:
        raise Failed(found)
    return found
