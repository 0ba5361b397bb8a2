"""Trains, evaluates, exports and predicts one model of each kind, with PaddleOCR's own scripts."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..jobs import Context, Failed
from ..lockstep import Case, Lockstep, Outcome, compare
from . import configs

SCRIPTS = Path(__file__).resolve().parent / "scripts"
#: Albumentations looks for a newer version of itself when it is imported.
QUIET = {"NO_ALBUMENTATIONS_UPDATE": "1"}
DICTIONARY = "ppocr/utils/dict/ppocrv5_dict.txt"
#: The steps whose losses are compared.
STEPS = 3


@dataclass(frozen=True)
class Model:
    config: str
    #: The script that predicts and its arguments, in which {source} is PaddleOCR's folder.
    predict: str
    #: It is first trained for so many epochs of ten batches, so that it predicts something.
    epochs: int
    batch: int = 2
    learning_rate: float = 0.001
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: Whether Paddle's export has a step too many: it counts a loop on once more after `break`.
    overruns: bool = False


MODELS = {
    "detection": Model(
        "det/PP-OCRv5/PP-OCRv5_mobile_det.yml",
        "tools/infer/predict_det.py --det_model_dir=model",
        epochs=20,
        batch=4,
        learning_rate=0.005,
        settings={"augmenter_args": [{"type": "Fliplr", "args": {"p": 0.5}}]},
    ),
    "recognition": Model(
        "rec/PP-OCRv5/PP-OCRv5_mobile_rec.yml",
        "tools/infer/predict_rec.py --rec_model_dir=model --rec_char_dict_path={source}/"
        + DICTIONARY,
        epochs=4,
        learning_rate=0.00002,
        settings={"scales": [[160, 48], [160, 32]]},
    ),
    "angles": Model(
        "cls/cls_mv3.yml",
        "tools/infer/predict_cls.py --cls_model_dir=model",
        epochs=6,
        batch=4,
    ),
    "table": Model(
        "table/SLANet.yml",
        "ppstructure/table/predict_structure.py --table_model_dir=model"
        " --table_char_dict_path={source}/ppocr/utils/dict/table_structure_dict.txt"
        " --table_max_len=128",
        epochs=6,
        learning_rate=0.003,
        settings={"max_text_length": 20, "max_len": 128, "size": [128, 128]},
        overruns=True,
    ),
    "formula": Model(
        "rec/LaTeX_OCR_rec.yaml",
        "tools/infer/predict_rec.py --rec_model_dir=model --rec_algorithm=LaTeXOCR"
        " --rec_char_dict_path={source}/ppocr/utils/dict/latex_ocr_tokenizer.json"
        " --rec_batch_num=1",
        epochs=4,
        learning_rate=0.0005,
        # predict_rec.py refuses every named model but PP-OCRv5.
        settings={"cal_bleu_score": False, "model_name": None},
    ),
}


def source(context: Context) -> Path:
    if context.folder is None:
        raise Failed("this job needs PaddleOCR's source: name it as ocr=FOLDER")
    return context.folder


def run(context: Context, side: str, name: str, *args: object, **variables: str) -> str:
    """Run one of PaddleOCR's scripts as a user would, and return its log."""
    return context.run(side, source(context) / name, *args, **QUIET, **variables)


def options(**values: object) -> list[str]:
    return ["-o", *(f"Global.{key}={value}" for key, value in values.items())]


def logged(name: str, log: str) -> list[float]:
    """Read a figure from each step of a training log."""
    return [float(x) for x in re.findall(rf"global_step: .*\b{name}: ([^,\s]+)", log)]


def prepared(context: Context, model: Model, name: str, steps: int) -> Path:
    """Write a model's data and config into a folder of that name."""
    work = context.work / name
    config = configs.localized(source(context), model.config, work, model.batch, steps)
    configs.update(config, **model.settings)
    config["Optimizer"]["lr"] = {"name": "Const", "learning_rate": model.learning_rate}
    return configs.write(config, work / "config.yml")


def fitted(context: Context, model: Model, name: str) -> tuple[Path, Path]:
    """Train a model from nothing on Twinblade, and return its config and its weights."""
    config = prepared(context, model, name, 10)
    settings = options(save_model_dir=config.parent, epoch_num=model.epochs)
    losses = logged("loss", run(context, "twinblade", "tools/train.py", "-c", config, *settings))
    if not np.mean(losses[-10:]) < np.mean(losses[:10]):
        raise Failed(f"the loss did not fall: it went from {losses[:1]} to {losses[-1:]}")
    return config, config.parent / "latest.pdparams"


def exported(context: Context, side: str, config: Path, weights: Path, json: bool = True) -> Path:
    folder = config.parent / f"{side}-{'json' if json else 'pdmodel'}"
    settings = options(pretrained_model=weights, save_inference_dir=folder, export_with_pir=json)
    run(context, side, "tools/export_model.py", "-c", config, *settings)
    return folder


def lockstep(context: Context) -> Lockstep:
    return Lockstep(context, ["tools.program", "albumentations"], QUIET, int(context.timeout))


def script(context: Context, name: str, *args: object, tolerance: float = 2e-3) -> Case:
    return Case([SCRIPTS / "watched.py", source(context) / name, *args], tolerance=tolerance)


def cropped(outcome: Outcome, like: Outcome) -> Outcome:
    """Leave out one more step of a decoder's outputs than `like` has."""
    notes = [
        (kind, x[:, :-1] if x.shape[1] == y.shape[1] + 1 else x)
        for (kind, x), (_, y) in zip(outcome.notes, like.notes, strict=True)
    ]
    return replace(outcome, notes=notes)


def check_prediction(model: Model, runs: Lockstep, images: Path) -> str:
    """Have each framework predict from each one's export, and compare that with ours from ours."""
    command = [x.format(source=source(runs.context)) for x in model.predict.split()]
    # PaddlePaddle 3.3.1 cannot run the detector with oneDNN.
    command += ["--use_gpu=false", "--enable_mkldnn=false", "--cpu_threads=1"]
    case = {"predict": script(runs.context, *command, f"--image_dir={images}")}
    pairs = itertools.product(runs.context.pythons, repeat=2)
    outcomes = {
        (reader, writer): runs.run(reader, case, writer)["predict"] for reader, writer in pairs
    }
    ours, errors = outcomes["twinblade", "twinblade"], []
    for (reader, writer), outcome in outcomes.items():
        name = f"{reader} from {writer}'s export"
        if outcome.error or not outcome.notes:
            raise Failed(f"{name}: {outcome.error or 'it predicted nothing'}")
        if model.overruns and writer == "paddle":
            outcome = cropped(outcome, ours)
        errors.append(compare(name, ours, outcome, 2e-3))
    return f"predict {max(errors):.0e} over {len(errors)} pairs of exporter and predictor"


def check(model: Model, context: Context) -> str:
    _, weights = fitted(context, model, "fitted")
    # Adam moves a weight as far for a gradient that is only rounding as for any other.
    config = prepared(context, replace(model, learning_rate=1e-5), "compared", STEPS)
    args = "-c", config, *options(pretrained_model=weights, save_inference_dir="model")
    cases = {
        "train": script(context, "tools/train.py", *args, tolerance=2e-2),
        "evaluate": script(context, "tools/eval.py", *args),
        "export": script(context, "tools/export_model.py", *args),
    }
    runs = lockstep(context)
    return f"{runs.check(cases)}, {check_prediction(model, runs, config.parent / 'eval/images')}"
