"""PaddleRec's jobs. They need its source folder."""

from dataclasses import replace
from functools import partial

import numpy as np

from .jobs import Context, Job
from .lockstep import PREDICT, Case, Lockstep, source_of

SLOTS, IDS = 26, 50
#: The shapes of an exported click model's inputs.
INPUTS = [*["int64:4,1"] * SLOTS, "float32:4,13"]
#: The models that take a step on Paddle 3.3 with each trainer, and whose runs can be compared.
DYGRAPH = """
    aitm autoint bert4rec bst dcn dcn_v2 deepfm difm din dlrm dnn dpin dssm ensfm escm2 esmm fm
    gatenet logistic_regression match-pyramid mmoe multiview-simnet naml ncf ple share_bottom
    tagspace textcnn wide_deep word2vec xdeepfm
"""
STATIC = """
    autoint bst dcn deepfm dien difm din dlrm dselect_k dssm escm2 esmm fm gatenet
    logistic_regression match-pyramid mmoe multiview-simnet naml ple share_bottom tagspace textcnn
    word2vec xdeepfm
"""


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
    (config,) = source.glob(f"models/*/{model}/config.yaml")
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
        "train": script(context, "static_trainer", "deepfm", *options),
        "evaluate": script(context, "static_infer", "deepfm", *options),
    }
    return Lockstep(context).check(cases)


def models(context: Context) -> str:
    """Take a step with each model, on the samples that come with it."""
    cases = {}
    for trainer, names in (("trainer", DYGRAPH), ("static_trainer", STATIC)):
        for name in names.split():
            case = script(context, trainer, name, "runner.use_gpu=False")
            cases[f"{name}-{trainer}"] = replace(case, steps=1)
    return Lockstep(context).survey(cases)


JOBS: dict[str, Job] = {
    "deepfm": partial(dygraph, model="deepfm"),
    "wide_deep": partial(dygraph, model="wide_deep"),
    "static": static,
    "models": models,
}
