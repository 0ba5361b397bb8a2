"""PaddleRec's jobs. They need its source folder."""

from dataclasses import replace
from functools import partial

import numpy as np

from .jobs import Context, Job
from .lockstep import PREDICT, Case, Lockstep, source_of

SLOTS, IDS = 26, 50
#: The shapes of an exported click model's inputs.
INPUTS = [*["int64:4,1"] * SLOTS, "float32:4,13"]
#: Models that download, that need gigabytes, or whose runs cannot be compared.
LEFT_OUT = {"kim", "deepfefm", "fat_deepffm", "ffm", "fgcnn", "flen", "dien", "maml", "mind"}


def write_clicks(context: Context) -> list[str]:
    """Write a made-up click log, and return the options that train on it."""
    random, folder = np.random.default_rng(0), context.work / "clicks"
    folder.mkdir()
    with (folder / "part-0").open("w") as log:
        for row in range(32):
            dense = (f"dense_feature:{x:.3f}" for x in random.random(13))
            sparse = (f"{slot}:{x}" for slot, x in enumerate(random.integers(0, IDS, SLOTS), 1))
            print(f"click:{row % 2}", *dense, *sparse, file=log)
    return [
        f"runner.train_data_dir={folder}",
        f"runner.test_data_dir={folder}",
        "runner.train_batch_size=8",
        "runner.infer_batch_size=32",
        "runner.epochs=1",
        "runner.model_save_path=out",
        "runner.infer_load_path=out",
        "runner.infer_start_epoch=0",
        "runner.infer_end_epoch=1",
        f"hyper_parameters.sparse_feature_number={IDS}",
    ]


def script(context: Context, name: str, model: str, *options: str) -> Case:
    source = source_of(context)
    config = source / "models" / model / "config.yaml"
    return Case([source / "tools" / f"{name}.py", "-m", config, "-o", *options])


def dygraph(context: Context, model: str) -> str:
    options, lockstep = write_clicks(context), Lockstep(context)
    weights = f"runner.model_init_path={lockstep.first}/out/0"
    cases = {
        "train": script(context, "trainer", model, *options),
        "evaluate": script(context, "infer", model, *options),
        "export": script(context, "to_static", model, *options, weights),
        "predict": Case([PREDICT, "out/0/tostatic", *INPUTS]),
    }
    return lockstep.check(cases, deployed="predict")


def static(context: Context) -> str:
    # The scripts ask for Paddle 2's programs, with which they fail on Paddle 3.3. They work here
    # because the runner has imported it before they ask.
    options = write_clicks(context)
    cases = {
        "train": script(context, "static_trainer", "rank/deepfm", *options),
        "evaluate": script(context, "static_infer", "rank/deepfm", *options),
    }
    return Lockstep(context).check(cases)


def models(context: Context) -> str:
    """Take a step with each trainer of each model, on the samples that come with it."""
    cases = {}
    for config in sorted(source_of(context).glob("models/*/*/config.yaml")):
        folder = config.parent
        for trainer, kind in (("trainer", "dygraph"), ("static_trainer", "static")):
            if (folder / f"{kind}_model.py").exists() and folder.name not in LEFT_OUT:
                model = f"{folder.parent.name}/{folder.name}"
                case = script(context, trainer, model, "runner.use_gpu=False")
                cases[f"{folder.name}-{kind}"] = replace(case, steps=1)
    return Lockstep(context).survey(cases)


JOBS: dict[str, Job] = {
    "deepfm": partial(dygraph, model="rank/deepfm"),
    "wide_deep": partial(dygraph, model="rank/wide_deep"),
    "static": static,
    "models": models,
}
