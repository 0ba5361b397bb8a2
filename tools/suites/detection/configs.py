"""Makes a small config of one of PaddleDetection's, for generated data and with no download."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from . import data

#: The settings that are sizes of pictures.
SIZES = {
    *("target_size", "eval_size", "image_shape", "size", "input_size", "img_size", "input_dim"),
    *("short_side_sizes", "max_size", "resizes", "input_h", "input_w", "img_scale"),
    "scales",
}
#: They become about a fifth, but at least 128. Some models have more levels, or fixed anchors.
LEAST = {"picodet": 192, "ssd": 320, "vitpose": 256}
#: The most that some counts may be.
LIMITS = {
    "batch_size": 2, "sup_batch_size": 2, "unsup_batch_size": 2, "worker_num": 0,
    "pre_nms_top_n": 200, "post_nms_top_n": 40, "batch_size_per_im": 32, "num_queries": 60,
    "num_query": 60, "num_denoising": 12, "nms_top_k": 200, "keep_top_k": 30, "nms_pre": 200,
    "num_top_queries": 30, "epoch_iter": 2, "BURN_UP_STEP": 1, "semi_start_iters": 0,
    "ema_start_iters": 0, "max_iter": 2,
    "min_size": 64,  # or else crops would cross the edge, where we pad and Paddle cuts
}  # fmt: skip
#: Other settings, wherever they occur. With low thresholds, an untrained model finds something.
FIXED = {"shuffle": False, "use_shared_memory": False, "score_threshold": 0.005}


@dataclass
class Tagged:
    """An object in a config, such as `!COCODataSet`. It replaces that of a base config whole."""

    tag: str
    fields: dict[str, Any]


class _Loader(yaml.SafeLoader):
    pass


class _Dumper(yaml.SafeDumper):
    pass


def _construct(loader: Any, _: str, node: Any) -> Tagged:
    has_fields = isinstance(node, yaml.MappingNode)
    return Tagged(node.tag, loader.construct_mapping(node, deep=True) if has_fields else {})


_Loader.add_multi_constructor("!", _construct)
_Dumper.add_representer(Tagged, lambda dumper, x: dumper.represent_mapping(x.tag, x.fields))


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), x) for key, x in changes.items()}


def load(path: Path) -> dict[str, Any]:
    own, config = yaml.load(path.read_text("utf-8"), _Loader), {}
    for base in own.pop("_BASE_", ()):
        config = merged(config, load(path.parent / base))
    return merged(config, own)


def _sizes(function: Callable[[int], int], size: Any) -> Any:
    if isinstance(size, list):
        return [_sizes(function, x) for x in size]
    return function(size) if isinstance(size, int) else size


def _rules(name: str) -> dict[str, Callable[[int], int]]:
    """Return what becomes of the whole numbers in each setting of a config."""
    least = next((size for part, size in LEAST.items() if part in name), 128)
    rules = dict.fromkeys(SIZES, lambda n: min(n, max(least, round(n / 160) * 32)))
    if "higherhrnet" in name:  # whose heat maps have to shrink with its pictures
        rules |= dict.fromkeys(("trainsize", "hmsize"), lambda n: n // 4)
    return rules | {key: partial(min, most) for key, most in LIMITS.items()}


def _shrunk(value: Any, rules: dict[str, Callable[[int], int]], key: Any = None) -> Any:
    if isinstance(value, Tagged):
        return Tagged(value.tag, _shrunk(value.fields, rules))
    if isinstance(value, dict):
        return {name: _shrunk(x, rules, name) for name, x in value.items()}
    if key in rules:
        return _sizes(rules[key], value)
    if isinstance(value, list):
        # This one uses `paddle.vision`'s random transforms, whose draws are not shared.
        kept = (x for x in value if not (isinstance(x, dict) and "StrongAugImage" in x))
        return [_shrunk(x, rules) for x in kept]
    if isinstance(value, str) and ("://" in value or value.endswith(".pdparams")):
        return ""
    return FIXED.get(key, value)


def _dataset(given: Any, folder: Path, classes: int, pictures: int) -> Any:
    """Return a data set of the same kind on generated data. VOC's and WIDER's become COCO's."""
    is_tagged = isinstance(given, Tagged)
    kind, fields = (given.tag[1:], given.fields) if is_tagged else (given.get("name", ""), given)
    fields = {key: x for key, x in fields.items() if key != "name"} | {"dataset_dir": str(folder)}
    if kind.startswith(("VOC", "WIDER")):
        kept = [x for x in fields["data_fields"] if x in ("image", "gt_bbox", "gt_class")]
        kind, fields = "COCODataSet", {"dataset_dir": str(folder), "data_fields": kept}
    if kind == "MOTImageFolder":
        fields |= {"data_root": "videos"}
    elif kind == "MOTDataSet":
        fields |= {"image_lists": ["one.train"]}
    elif kind == "Pose3DDataset":
        fields |= {"image_dirs": ["images"], "anno_list": ["poses.json"]}
    elif kind != "CULaneDataSet":
        shapes = 1 if "TopDown" in kind else data.SHAPES  # each shape is then a sample
        fields |= {"anno_path": data.coco(folder, classes, pictures, shapes)}
        fields |= {} if kind == "ImageFolder" else {"image_dir": "images"}
        fields |= {"use_gt_bbox": True} if "TopDown" in kind else {}
    return Tagged(f"!{kind}", fields) if is_tagged else fields | {"name": kind}


def small(path: Path, folder: Path, steps: int, changes: dict[str, Any]) -> dict[str, Any]:
    """Return a config with one epoch of some steps, whose data is in a folder."""
    config = merged(_shrunk(load(path), _rules(path.name)), changes)
    for backbone in config.keys() & {"SwinTransformer", "FocalNet", "CLRResNet"}:
        config[backbone]["pretrained"] = ""  # which download weights unless they are told not to
    batch = config.get("TrainReader", {}).get("batch_size", 2)
    for key in (key for key in config if key.endswith("Dataset")):
        pictures = steps * batch if "Train" in key else 2
        config[key] = _dataset(config[key], folder, config.get("num_classes", 80), pictures)
    if "dataset_dir" in config:
        config["dataset_dir"] = str(folder)
    if config["metric"] in ("VOC", "WiderFace"):
        config["metric"] = "COCO"
    return config | {"use_gpu": False, "epoch": 1, "snapshot_epoch": 1, "log_iter": 1}


def write(config: dict[str, Any], path: Path) -> Path:
    data.write(path, yaml.dump(config, Dumper=_Dumper, sort_keys=False))
    return path
