"""Trains, evaluates, exports and runs one model with PaddleDetection's own scripts."""

import json
import pickle
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageFont

from ..jobs import Context, Failed, error_of
from ..lockstep import Case, Lockstep, Outcome, compare
from . import configs, data
from .matching import share_alike
from .survey import PRELOAD, STEP

MODELS = {
    "ppyoloe": "ppyoloe/ppyoloe_plus_crn_s_80e_coco",
    "picodet": "picodet/picodet_s_320_coco_lcnet",
    "rtdetr": "rtdetr/rtdetr_r18vd_6x_coco",
    "faster_rcnn": "faster_rcnn/faster_rcnn_r50_fpn_1x_coco",
    "mask_rcnn": "mask_rcnn/mask_rcnn_r50_fpn_1x_coco",
}
STEPS = 3
#: With no warm-up, so that the first steps already move the weights.
SCHEDULE = {
    "base_lr": 1e-5,
    "schedulers": [configs.Tagged("!PiecewiseDecay", {"milestones": [9], "use_warmup": False})],
}
FINAL = "output/model_final.pdparams"
SCORE = re.compile(r"Average (?:Precision|Recall) .*\] = (\d\S+)")


def _weights(path: Path) -> np.ndarray:
    """Return the weights that an optimizer changes, of a file that this job made, as one vector."""
    state: dict[str, Any] = pickle.loads(path.read_bytes())
    names = [x for x in sorted(state) if not x.endswith(("_mean", "_variance", "@@"))]
    return np.concatenate([np.ravel(state[name]) for name in names])


def _boxes(path: Path) -> np.ndarray:
    found = json.loads(path.read_text())
    return np.array([[x["image_id"], x["category_id"], x["score"], *x["bbox"]] for x in found])


class Model:
    """Both sides start from the weights of the leader, which is Paddle if there is a peer."""

    def __init__(self, context: Context, name: str) -> None:
        assert context.folder, "PaddleDetection runs from its source folder"
        self.source, self.work, self.leader = (
            context.folder,
            context.work,
            next(iter(context.pythons)),
        )
        # The scripts put the names of pictures in a set, whose order has to repeat.
        self.lockstep = Lockstep(context, PRELOAD, {"PYTHONHASHSEED": "0"})
        self.pictures = self.work / "data/videos/one/img1"
        self.found: dict[str, dict[str, Outcome]] = {side: {} for side in context.pythons}
        self.name, self.path = name, self.work / "model.yml"

    def run(self, side: str, cases: dict[str, Case]) -> None:
        self.found[side] |= self.lockstep.run(side, cases)
        for name in cases:
            if error := self.found[side][name].error:
                raise Failed(f"{name}, on {side}: {error}")

    def tool(self, name: str, *flags: object) -> list[object]:
        return [self.source / f"tools/{name}.py", "-c", self.path, *flags]

    def prepare(self) -> None:
        """Make data, a config and weights. Some of the model's own boxes are added to the labels
        for evaluation, so that its score is not 0."""
        data.generate(self.work / "data")
        path, changes = self.source / f"configs/{self.name}.yml", {"LearningRate": SCHEDULE}
        config = configs.small(path, self.work / "data", STEPS, changes)
        configs.write(config, self.path)
        self.run(self.leader, {"start": Case([STEP, "notes", *self.tool("train", "--eval")])})
        shutil.move(self.work / self.leader / FINAL, self.work / "start.pdparams")
        outputs = pickle.loads((self.work / self.leader / "notes").read_bytes())["output"]
        boxes = outputs["0.bbox"][: outputs["0.bbox_num"][0]]
        path = self.work / "data" / config["EvalDataset"]["anno_path"]
        labels = json.loads(path.read_text())
        for n, (kind, _, x, y, right, bottom) in enumerate(boxes[::3].tolist()):
            box = x, y, right - x, bottom - y
            labels["annotations"].append(data.annotation(0, n + data.SHAPES, int(kind) + 1, box))
        data.write(path, labels)
        for side in self.found:  # where infer.py looks for its font before it downloads one
            font = self.work / side / "~/.cache/paddle/simfang.ttf"
            font.parent.mkdir(parents=True, exist_ok=True)
            font.write_bytes(ImageFont.load_default(18).font_bytes)

    def scripts(self) -> dict[str, Case]:
        trained = "-o", f"weights={self.work / self.leader / FINAL}"
        drawing = "--infer_dir", self.pictures, "--output_dir", "drawn", "--draw_threshold", 0
        saving = "--save_results", True, "--save_threshold", 0
        return {
            "train": Case(self.tool("train", "-o", f"pretrain_weights={self.work}/start.pdparams")),
            "eval": Case(self.tool("eval", *trained)),
            "infer": Case(self.tool("infer", *drawing, *saving, *trained)),
            "export": Case(self.tool("export_model", "--output_dir", "exported", *trained)),
        }

    def deploying(self, side: str, *makers: str) -> dict[str, Case]:
        script = [self.source / "deploy/python/infer.py", "--image_dir", self.pictures]
        script = [STEP.with_name("deploy.py"), *script] if side == "paddle" else script
        return {
            f"deploy-{x}": Case([*script, "--model_dir", self.work / x / "exported/model"])
            for x in makers
        }

    def both(self, name: str) -> list[Path]:
        """Return the file of Twinblade and that of the leader."""
        return [self.work / side / name for side in ("twinblade", self.leader)]

    def training(self) -> str:
        ours, theirs = (self.found[side]["train"] for side in ("twinblade", self.leader))
        first = error_of("the first loss", ours.notes[0][1], theirs.notes[0][1], 1e-4)
        # Later, a near tie among proposals or matches may go the other way.
        error = compare("the losses and gradients", ours, theirs, 5e-2)
        start, *ends = map(_weights, [self.work / "start.pdparams", *self.both(FINAL)])
        moved, expected = (end - start for end in ends)
        gap = np.linalg.norm(moved - expected) / np.linalg.norm(expected)
        if not gap < 0.2:
            raise Failed(f"the weights moved differently, by {gap:.0%}")
        return f"first loss {first:.0e}, {STEPS} steps {error:.0e}, updates {gap:.0e}"

    def scores(self) -> str:
        logs = ((self.work / f"{side}.log").read_text() for side in ("twinblade", self.leader))
        ours, theirs = (SCORE.findall(log.rpartition("== eval")[2]) for log in logs)
        error = error_of("the scores", ours, theirs, 2e-2)
        if not float(ours[0]):
            raise Failed("the mean average precision is 0")
        return f"mAP {ours[0]}, {len(ours)} scores {error:.0e}"

    def boxes(self) -> str:
        share = share_alike("the boxes", *map(_boxes, self.both("drawn/bbox.json")), 1e-3, 0.9)
        return f"boxes {share:.0%}"

    def predictions(self) -> str:
        expected = self.found[self.leader][f"deploy-{self.leader}"].notes
        shares = [
            share_alike(f"{name} on {side}", x, y, 1e-3, 0.9)
            for side, outcomes in self.found.items()
            for name, outcome in outcomes.items()
            if name.startswith("deploy")
            for (_, x), (_, y) in zip(outcome.notes, expected, strict=True)
        ]
        return f"predictions {min(shares):.0%}"


def check(context: Context, name: str) -> str:
    model, sides = Model(context, name), list(context.pythons)
    model.prepare()
    for n, side in enumerate(sides):
        model.run(side, model.scripts() | model.deploying(side, *sides[: n + 1]))
    if model.leader != "twinblade":
        model.run(model.leader, model.deploying(model.leader, "twinblade"))
    return ", ".join([model.training(), model.scores(), model.boxes(), model.predictions()])
