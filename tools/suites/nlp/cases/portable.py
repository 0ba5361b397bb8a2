"""Runs Twinblade's exports on the samples that `exports` left beside them."""

import functools
from pathlib import Path

import numpy as np
from exports import predict
from tiny import Results, assert_close


def replay(folder: Path) -> Results:
    for path in folder.glob("sample-*.npz"):
        sample = dict(np.load(path))
        expected = sample.pop("expected")
        assert_close(predict(f"{folder}/model", **sample), expected)
    return {}


FOLDERS = {x.parent for x in Path("twinblade").resolve().glob("*/sample-*.npz")}
CASES = {x.name: functools.partial(replay, x) for x in sorted(FOLDERS)}
