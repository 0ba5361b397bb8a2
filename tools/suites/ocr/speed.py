"""Times PaddleOCR's prediction and training scripts, with the frameworks taking turns."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..jobs import Context, Failed
from . import configs, data, models
from .models import MODELS

ROUNDS = 3
PAGES = 8
#: The pages or steps that are left out of the steady time.
WARM_UP = 3
#: The batch sizes and the numbers of steps. The images have the sizes that the configs give.
TRAINING = {"detection": (4, 9), "recognition": (16, 12)}
THREADS = os.environ.get("OMP_NUM_THREADS") or str(os.cpu_count())

Command = Sequence[object]


def timed(context: Context, side: str, command: Command) -> tuple[float, str]:
    start = time.perf_counter()
    log = models.run(context, side, *command, OMP_NUM_THREADS=THREADS)
    return time.perf_counter() - start, log


def race(
    context: Context, commands: Mapping[str, Command], parts: Callable[[str], list[float]]
) -> str:
    """Give the median time of each whole process, and of a page or a step once it is warm."""
    timed(context, "twinblade", commands["twinblade"])  # This fills the cache of kernels.
    times: dict[str, list[tuple[float, float]]] = {side: [] for side in commands}
    for _ in range(ROUNDS):
        for side, command in commands.items():
            whole, log = timed(context, side, command)
            times[side].append((whole, float(np.mean(parts(log)[WARM_UP:]))))
    medians = {side: np.median(x, axis=0) for side, x in times.items()}
    found = [
        f"{side} {x[0]:.1f} s whole, {1000 * x[1]:.0f} ms steady" for side, x in medians.items()
    ]
    if "paddle" in medians:
        whole, steady = medians["paddle"] / medians["twinblade"]
        found.append(f"{whole:.2f}x whole, {steady:.2f}x steady")
    return "; ".join(found)


def page_times(log: str) -> list[float]:
    """Read the time of each page, which leaves out reading it and drawing the result."""
    times = [float(x) for x in re.findall(r"Predict time of .*: ([\d.]+)s", log)]
    if len(times) != PAGES:
        raise Failed(f"{len(times)} of {PAGES} pages were read")
    return times


def system(context: Context, folders: Sequence[Path], onednn: bool) -> Command:
    source = models.source(context)
    return [
        "tools/infer/predict_system.py",
        *(f"--det_model_dir={folders[0]}", f"--rec_model_dir={folders[1]}"),
        *(f"--image_dir={context.work}/pages/images", f"--draw_img_save_dir={context.work}/drawn"),
        # Every box is drawn, as it would be if the recognizer had been trained to be sure.
        *("--drop_score=0", f"--vis_font_path={source}/doc/fonts/latin.ttf"),
        f"--rec_char_dict_path={source / models.DICTIONARY}",
        *("--use_gpu=false", f"--enable_mkldnn={onednn}", f"--cpu_threads={THREADS}"),
    ]


def best_for_paddle(context: Context, trained: list[tuple[Path, Path]]) -> tuple[str, Command]:
    """Try both of Paddle's file formats with and without oneDNN, and keep the fastest that runs."""
    working: dict[str, tuple[float, Command]] = {}
    for suffix in ".json", ".pdmodel":
        with suppress(Failed):
            folders = [models.exported(context, "paddle", *x, suffix == ".json") for x in trained]
            for onednn in True, False:
                command = system(context, folders, onednn)
                with suppress(Failed):
                    took = sum(page_times(timed(context, "paddle", command)[1]))
                    working[f"{suffix} {'with' if onednn else 'without'} oneDNN"] = took, command
    if not working:
        raise Failed("paddle predicts in none of its settings")
    best = min(working, key=lambda name: working[name][0])
    return f"{best} (these ran: {', '.join(working)})", working[best][1]


def prediction(context: Context) -> str:
    data.pages(context.work / "pages", PAGES, (480, 1100))
    trained = [models.fitted(context, MODELS[x], x) for x in ("detection", "recognition")]
    commands, setting = {}, ""
    if "paddle" in context.pythons:
        best, commands["paddle"] = best_for_paddle(context, trained)
        setting = f"; Paddle's best setting is {best}"
    folders = [models.exported(context, "twinblade", *x) for x in trained]
    commands["twinblade"] = system(context, folders, onednn=False)
    found = race(context, commands, page_times)
    boxes, lines = (
        (context.work / name).read_text("utf-8").count('"points"') / PAGES
        for name in ("drawn/system_results.txt", "pages/labels.txt")
    )
    return f"{found}; {boxes:.0f} boxes found on a page of {lines:.0f}{setting}"


def training(name: str, context: Context) -> str:
    source = models.source(context)
    config = configs.localized(
        source, MODELS[name].config, context.work, *TRAINING[name], small=False
    )
    configs.update(config, num_workers=min(int(THREADS), 8))
    path = configs.write(config, context.work / "config.yml")
    commands = dict.fromkeys(context.pythons, ("tools/train.py", "-c", path))
    return race(context, commands, lambda log: models.logged("avg_batch_cost", log))
