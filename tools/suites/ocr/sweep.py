"""Builds the model of every config and takes a step, and compares the loss and its gradient."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..jobs import Context, Failed
from ..lockstep import Outcome, compare
from . import configs, models

#: Of the configs that work on PaddlePaddle, this share has to work and agree with it.
SHARE = 0.95
#: So many configs share one start of each framework, and have their weights on disk at once.
GROUP = 10
#: A deep network's first gradient is sensitive to rounding, through batch norms over two images.
LOSS, GRADIENT = 1e-3, 2e-2
#: A network that straightens its images samples them near the middles of pixels, where the
#: gradient jumps, so that the last bit of a position matters.
SAMPLED_GRADIENT = 0.2


def agreement(name: str, ours: Outcome, theirs: Outcome, tolerance: float) -> str:
    if not (ours.error or ours.notes):
        raise Failed(f"{name} took no step")
    loss = compare(name, *(replace(x, notes=x.notes[:1]) for x in (ours, theirs)), LOSS)
    return f"loss {loss:.0e}, gradient {compare(name, ours, theirs, tolerance):.0e}"


def verdicts(context: Context, paths: Sequence[Path]) -> dict[str, tuple[str, str]]:
    """Say if each config "works", "fails" or is "left out" as it fails on Paddle, and why."""
    work, cases, found, layouts = context.work / "group", {}, {}, set()
    for path in paths:
        config = configs.localized(models.source(context), path, work / path.stem, 2, steps=1)
        if any(x.get("name") == "PPLCNetV2_base" for x in configs.mappings(config["Architecture"])):
            found[path.stem] = "left out", "its backbone has no way to turn its download off"
            continue
        for part in configs.mappings(config["Architecture"]):
            if part.get("name", "").startswith("Layout"):
                part["checkpoints"] = str(work / f"{part['name']}-{part.get('mode', 'base')}")
                layouts.add(part["checkpoints"])
        written = configs.write(config, work / path.stem / "config.yml")
        bound = SAMPLED_GRADIENT if config["Architecture"].get("Transform") else GRADIENT
        cases[path.stem] = models.script(context, "tools/train.py", "-c", written, tolerance=bound)
    for side in context.pythons:  # PSENet compiles its decoder at a path that is relative.
        (work / side).mkdir()
        (work / side / "ppocr").symlink_to(models.source(context) / "ppocr")
    runs = models.lockstep(context)
    runs = replace(runs, context=replace(context, work=work, timeout=runs.seconds * len(paths)))
    if layouts:
        runs.context.run("twinblade", models.SCRIPTS / "layout_models.py", *layouts)
    theirs = runs.run("paddle", cases) if "paddle" in context.pythons else {}
    for name, outcome in theirs.items():
        if outcome.error:
            found[name] = "left out", outcome.error
    for name, ours in runs.run("twinblade", {x: cases[x] for x in cases if x not in found}).items():
        try:
            theirs_or_ours = theirs.get(name, ours)
            found[name] = "works", agreement(name, ours, theirs_or_ours, cases[name].tolerance)
        except Failed as error:
            found[name] = "fails", str(error)
    for log in work.glob("*.log"):
        log.rename(context.work / f"{paths[0].stem}-{log.name}")
    shutil.rmtree(work)
    return found


def check(context: Context) -> str:
    paths, found = sorted((models.source(context) / "configs").rglob("*.y*ml")), {}
    for start in range(0, len(paths), GROUP):
        found |= verdicts(context, paths[start : start + GROUP])
    kinds = [kind for kind, _ in found.values()]
    works, counted = kinds.count("works"), len(kinds) - kinds.count("left out")
    causes = (f"\n  {x} {kind}: {why}" for x, (kind, why) in found.items() if kind != "works")
    summary = f"{works} of {counted} configs work{''.join(causes)}"
    if not works or works < SHARE * counted:
        raise Failed(summary)
    return summary
