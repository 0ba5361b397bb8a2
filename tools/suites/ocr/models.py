"""Trains, evaluates, exports and predicts one model of each kind, with PaddleOCR's own scripts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..jobs import Context, Failed, error_of
from . import configs

SCRIPTS = Path(__file__).resolve().parent / "scripts"
#: Albumentations looks for a newer version of itself when it is imported.
QUIET = {"NO_ALBUMENTATIONS_UPDATE": "1"}
#: The steps whose losses are compared.
STEPS = 3


@dataclass(frozen=True)
class Model:
    config: str
    #: The script that predicts and its arguments, in which {model} and {out} stand for folders.
    predict: str
    #: It is first trained for so many epochs of ten batches, so that it predicts something.
    epochs: int
    batch: int = 2
    learning_rate: float = 0.001
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: Whether the exported model draws random numbers, so that only its text can be compared.
    samples: bool = False


MODELS = {
    "detection": Model(
        "det/PP-OCRv5/PP-OCRv5_mobile_det.yml",
        "tools/infer/predict_det.py --det_model_dir={model} --draw_img_save_dir={out}",
        epochs=20,
        batch=4,
        learning_rate=0.005,
        settings={"augmenter_args": [{"type": "Fliplr", "args": {"p": 0.5}}]},
    ),
    "recognition": Model(
        "rec/PP-OCRv5/PP-OCRv5_mobile_rec.yml",
        "tools/infer/predict_rec.py --rec_model_dir={model}",
        epochs=4,
        learning_rate=0.00002,
        settings={"scales": [[160, 48], [160, 32]]},
    ),
    "angles": Model(
        "cls/cls_mv3.yml",
        "tools/infer/predict_cls.py --cls_model_dir={model}",
        epochs=6,
        batch=4,
    ),
    "table": Model(
        "table/SLANet.yml",
        "ppstructure/table/predict_structure.py --table_model_dir={model} --output={out}"
        " --table_char_dict_path=ppocr/utils/dict/table_structure_dict.txt --table_max_len=128",
        epochs=6,
        learning_rate=0.003,
        settings={"max_text_length": 20, "max_len": 128, "size": [128, 128]},
    ),
    "formula": Model(
        "rec/LaTeX_OCR_rec.yaml",
        "tools/infer/predict_rec.py --rec_model_dir={model} --rec_algorithm=LaTeXOCR"
        " --rec_char_dict_path=ppocr/utils/dict/latex_ocr_tokenizer.json --rec_batch_num=1",
        epochs=4,
        learning_rate=0.0005,
        settings={"cal_bleu_score": False},
        samples=True,
    ),
}


def run(context: Context, side: str, *args: object, **variables: str) -> str:
    """Run a script from PaddleOCR's folder, to which its configs' paths are relative."""
    if context.folder is None:
        raise Failed("this job needs PaddleOCR's source: name it as ocr=FOLDER")
    return context.run(side, *args, cwd=context.folder, **QUIET, **variables)


def options(**values: object) -> list[str]:
    return ["-o", *(f"Global.{key}={value}" for key, value in values.items())]


def logged(name: str, log: str) -> list[float]:
    """Read a figure from each step of a training log."""
    return [float(x) for x in re.findall(rf"global_step: .*\b{name}: ([^,\s]+)", log)]


def prepared(context: Context, model: Model, name: str, steps: int) -> Path:
    """Write a model's data and config into a folder of that name."""
    work = context.work / name
    source = Path(context.folder or "", "configs", model.config)
    config = configs.localized(source, work, model.batch, steps)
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


def saved_outputs(path: Path) -> list[np.ndarray]:
    with np.load(path) as outputs:
        return list(outputs.values())


def watched(context: Context, side: str, *args: object) -> tuple[str, list[np.ndarray]]:
    """Run a script with shared random numbers, and return its log and its models' outputs."""
    results = context.work / "outputs.npz"
    results.unlink(missing_ok=True)
    log = run(context, side, SCRIPTS / "alike.py", results, *args)
    if not results.exists():  # The scripts log an exception, and then exit with success.
        raise Failed(f"{side} stopped early: {log.strip()[-300:]}")
    return log, saved_outputs(results)


def largest_error(what: str, runs: Mapping[str, list], tolerance: float) -> float:
    """Compare each run's list of results with the first run's."""
    first = next(iter(runs.values()))
    for name, results in runs.items():
        if not results or len(results) != len(first):
            raise Failed(f"{what}, {name}: got {len(results)} results, and {len(first)} first")
    pairs = ((name, *pair) for name, x in runs.items() for pair in zip(x, first, strict=True))
    return max(error_of(f"{what}, {name}", x, y, tolerance) for name, x, y in pairs)


def check_training(context: Context, config: Path, weights: Path) -> str:
    losses = {}
    for side in context.pythons:
        settings = options(pretrained_model=weights, save_model_dir=config.parent / side)
        log, _ = watched(context, side, "tools/train.py", "-c", config, *settings)
        losses[side] = logged("loss", log)
    first = largest_error("the first loss", {side: x[:1] for side, x in losses.items()}, 1e-4)
    # Adam moves a weight as far for a gradient that is only rounding as for any other.
    later = largest_error("the losses", {side: [x] for side, x in losses.items()}, 1e-2)
    return f"the first loss within {first:.0e}, and {STEPS} within {later:.0e}"


def check_evaluation(context: Context, config: Path, weights: Path) -> str:
    metrics, outputs = {}, {}
    for side in context.pythons:
        settings = options(pretrained_model=weights)
        log, outputs[side] = watched(context, side, "tools/eval.py", "-c", config, *settings)
        found = dict(re.findall(r"INFO: (.+):([-\d.e]+)\n", log.partition("metric eval")[2]))
        del found["fps"]
        metrics[side] = [float(x) for x in found.values()]
    largest_error("the metrics", metrics, 1e-6)
    error = largest_error("the outputs under evaluation", outputs, 1e-3)
    shown = ", ".join(f"{name.strip()} {float(x):.2f}" for name, x in found.items())
    return f"{shown}, from outputs within {error:.0e}"


def check_prediction(context: Context, model: Model, config: Path, weights: Path) -> str:
    """Have each framework predict from each one's export."""
    outputs, work = {}, config.parent
    for writer in context.pythons:
        folder = exported(context, writer, config, weights)
        for reader in context.pythons:
            if (writer, reader) == ("twinblade", "paddle"):
                continue
            command = [x.format(model=folder, out=work / "drawn") for x in model.predict.split()]
            command += [f"--image_dir={work}/eval/images", f"--save_log_path={work}/predict.log"]
            # PaddlePaddle 3.3.1 cannot run these models with oneDNN.
            command += ["--use_gpu=false", "--enable_mkldnn=false", "--cpu_threads=1"]
            _, outputs[f"{reader} from {writer}'s export"] = watched(context, reader, *command)
    error = largest_error("the predictions", outputs, 0 if model.samples else 1e-3)
    return f"{len(outputs)} ways to export and predict within {error:.0e}"


def check(model: Model, context: Context) -> str:
    _, weights = fitted(context, model, "fitted")
    config = prepared(context, model, "compared", STEPS)
    found = [check_training(context, config, weights)]
    # From here on, the weights are those that PaddlePaddle saved, if it is there.
    weights = config.parent / next(iter(context.pythons)) / "latest.pdparams"
    found += [check_evaluation(context, config, weights)]
    found += [check_prediction(context, model, config, weights)]
    return "; ".join(found)
