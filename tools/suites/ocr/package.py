"""Reads pages with the `paddleocr` package from PyPI.

The jobs use the installed package, or each of the `pip install --target` folders that
PADDLEOCR_PACKAGES lists.
"""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from string import digits

import cv2
import numpy as np
import yaml

from ..jobs import Context, Failed
from ..lockstep import Case, Lockstep, compare
from . import data, models
from .models import MODELS, SCRIPTS

NAMES = "detection", "recognition", "angles"
#: PaddleX asks its model hubs whether they can be reached, unless this is set.
OFFLINE = models.QUIET | {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True"}


def packages(context: Context) -> Iterator[Context]:
    for folder in os.environ.get("PADDLEOCR_PACKAGES", "").split(os.pathsep):
        yield replace(context, folder=Path(folder).resolve() if folder else None)


def reading(context: Context, dictionary: Path, folders: Iterable[Path]) -> list[Path]:
    return [SCRIPTS / "read_pages.py", context.work / "pages/images", dictionary, *folders]


def write_samples(path: Path, count: int) -> None:
    """Write strips that are cropped as a detector would crop them, with their classes."""
    rng, alphabet = np.random.default_rng(1), ["", *digits, " "]
    images, labels = np.full((count, 48, 160, 3), 128, "uint8"), np.zeros((count, 7), "int32")
    for image, label in zip(images, labels, strict=True):
        text, sheet = data.number(rng), data.paper(80, 240)
        _, _, (right, bottom), _ = data.write(sheet, text, 24, 24, rng.uniform(0.6, 0.85))
        above, below, before, after = rng.integers([6, 2, 8, 8], [17, 13, 21, 21])
        crop = sheet[24 - above : bottom + below, 24 - before : right + after]
        width = min(48 * crop.shape[1] // len(crop), 160)
        image[:, :width] = cv2.resize(crop, (width, 48))
        label[: len(text)] = [alphabet.index(x) for x in text]
    np.savez(path, images, labels, len(alphabet))


def describe(work: Path) -> None:
    """Write the files from which the package learns how to prepare images and decode results."""
    (work / "digits.txt").write_text("\n".join(digits))
    detection = [{"DetResizeForTest": None}, {"NormalizeImage": {}}, {"ToCHWImage": None}]
    recognition = [{"RecResizeImg": {"image_shape": [3, 48, 320]}}]
    for name, steps, decoding in (
        ("detection", detection, {"name": "DBPostProcess"}),
        ("recognition", recognition, {"name": "CTCLabelDecode", "character_dict": [*digits]}),
    ):
        decode = {"DecodeImage": {"img_mode": "BGR", "channel_first": False}}
        config = {
            "Global": {"model_name": Path(MODELS[name].config).stem},
            "PreProcess": {"transform_ops": [decode, *steps]},
            "PostProcess": decoding,
        }
        (work / name / "inference.yml").write_text(yaml.safe_dump(config))


def small_models(context: Context) -> str:
    """Train and export three small models, with which the package has to read the pages."""
    work, found = context.work, []
    data.pages(work / "pages", 3, (320, 640), data.number)
    write_samples(work / "samples.npz", 1500)
    context.run("twinblade", SCRIPTS / "small_models.py", work)
    describe(work)
    lines = (work / "pages/labels.txt").read_text().splitlines()
    pages = [{x["transcription"] for x in json.loads(line.split("\t")[1])} for line in lines]
    for package in packages(context):
        command = reading(context, work / "digits.txt", (work / name for name in NAMES))
        version, texts = json.loads(package.run("twinblade", *command, **OFFLINE).splitlines()[-1])
        pairs = zip(pages, texts, strict=True)
        right = sum(len(truth & {x.strip() for x in got}) for truth, got in pairs)
        found.append(f"{version} reads {right} of {sum(map(len, pages))} lines exactly")
        if right < 0.8 * sum(map(len, pages)):
            raise Failed(f"{found[-1]}: it gave {texts[0]} for {sorted(pages[0])}")
    return "; ".join(found)


def suite_models(context: Context) -> str:
    """Export PP-OCRv5 on each framework, and compare what the package predicts from it there."""
    data.pages(context.work / "pages", 2)
    trained = [models.fitted(context, MODELS[name], name) for name in NAMES]
    dictionary, cases = models.source(context) / models.DICTIONARY, {}
    for side in context.pythons:
        folders = [models.exported(context, side, *x) for x in trained]
        cases[side] = {"read": Case(reading(context, dictionary, folders))}
    found = []
    for package in packages(context):
        outcomes = [
            Lockstep(package, variables=OFFLINE | {"FRAMEWORK": side}).run(side, case)["read"]
            for side, case in cases.items()
        ]
        error, count = compare("read", outcomes[-1], outcomes[0], 2e-3), len(outcomes[0].notes)
        found.append(f"{count} outputs within {error:.0e} under {package.folder or 'paddleocr'}")
    return "; ".join(found)
