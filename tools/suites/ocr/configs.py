"""Points one of PaddleOCR's configs at generated data, with nothing to download."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from . import data

Config = dict[str, Any]

#: The sizes to which detectors crop their pages, and the like, made small.
SMALL = {
    "EastRandomCropData": {"size": [128, 128]},
    "EASTProcessTrain": {"image_shape": [128, 128]},
    "SASTProcessTrain": {"image_shape": [128, 128]},
    "MakePseGt": {"size": 128},
    "RandomCropImgMask": {"size": [128, 128]},
    "SquareResizePad": {"target_size": 192},
    "DetResizeForTest": {"limit_side_len": 960, "limit_type": "max"},
}
#: The augmentation of formulas cannot be built with Albumentations 2.
UNAUGMENTED = {f"{x}TrainTransform": f"{x}TestTransform" for x in ("Latex", "UniMERNet")}
#: The lists that come with the data sets of forms and of super-resolution.
LISTS = {
    "class_list.txt": data.CLASSES,
    "class_list_xfun.txt": data.CLASSES,
    "dict.txt": data.LETTERS,
    "english_decomposition.txt": [
        f"{x} {1 + n % 9}{1 + n // 9}" for n, x in enumerate(data.LETTERS)
    ],
}


def mappings(tree: Any) -> Iterator[dict]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from mappings(branch)


def update(config: Config, **values: Any) -> None:
    """Set keys wherever they occur, since YAML's anchors repeat them."""
    for mapping in mappings(config):
        mapping.update({key: values[key] for key in values.keys() & mapping.keys()})


def maker(config: Config, part: str) -> Callable[[Path, int], None]:
    """Choose the function that writes the data that a config reads for "Train" or "Eval"."""
    kind, dataset = config["Architecture"]["model_type"], config[part]["dataset"]
    steps = {name for step in dataset["transforms"] for name in step}
    if dataset["name"].startswith("LMDB"):
        return data.database
    if kind == "table":
        eight = any(x.get("in_box_format") == "xyxyxyxy" for x in mappings(dataset))
        return functools.partial(data.tables, corners=4 if eight else 2)
    if steps & {"LatexImageFormat", "UniMERNetImgDecode", "CANLabelEncode"}:
        return data.formulas
    if "CTLabelEncode" in steps:
        return data.flat_pages
    return {"rec": data.words, "cls": data.angles}.get(kind, data.pages)


def resolve_files(config: Config, source: Path, work: Path) -> None:
    """Make the paths of PaddleOCR's own lists absolute, and write those that data sets bring."""
    work.mkdir(parents=True, exist_ok=True)
    for mapping in mappings(config):
        for key, value in mapping.items():
            if isinstance(value, str) and value.startswith(("ppocr/", "./ppocr/")):
                mapping[key] = str(source / value)
            elif isinstance(value, str) and "train_data/" in value and Path(value).name in LISTS:
                mapping[key] = str(work / Path(value).name)
                Path(mapping[key]).write_text("\n".join(LISTS[Path(value).name]))


def localized(
    source: Path, name: str | Path, work: Path, batch: int, steps: int, small: bool = True
) -> Config:
    """Read a config, and write the data for one epoch of so many steps under `work`."""
    config = yaml.safe_load((source / "configs" / name).read_text("utf-8"))
    resolve_files(config, source, work)
    update(config, pretrained=None, pretrained_model=None, checkpoints=None)
    update(config, use_sync_bn=False)  # PaddlePaddle has no kernel for that on the CPU.
    update(config, batch_size_per_card=batch, first_bs=batch, fix_bs=True, ratio_list=[1.0])
    config["Global"] |= {"use_gpu": False, "epoch_num": 1, "eval_batch_step": [0, 10**9]}
    config["Global"] |= {"save_model_dir": "saved"}
    config["Global"] |= {"print_batch_step": 1, "log_smooth_window": 1, "save_epoch_step": 10**9}
    for part, count in ("Train", batch * steps), ("Eval", 4):
        if config.get(part):
            folder = work / part.lower()
            maker(config, part)(folder, count)
            dataset, loader = config[part]["dataset"], config[part]["loader"]
            dataset |= {"data_dir": str(folder), "label_file_list": [str(folder / "labels.txt")]}
            for step in dataset["transforms"]:
                step |= {UNAUGMENTED[x]: step.pop(x) for x in step.keys() & UNAUGMENTED.keys()}
            if small:
                loader["num_workers"] = 0
                for step in dataset["transforms"]:
                    step |= {x: (step[x] or {}) | SMALL[x] for x in step.keys() & SMALL.keys()}
            if dataset["name"] == "LaTeXOCRDataSet":
                dataset |= {"data": str(folder / "index.pkl"), "batch_size_per_pair": batch}
                loader["batch_size_per_card"] = 1
            elif part == "Eval" and config["Architecture"]["model_type"] == "det":
                loader["batch_size_per_card"] = 1
    return config


def write(config: Config, path: Path) -> Path:
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return path
