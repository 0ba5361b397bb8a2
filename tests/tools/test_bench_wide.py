import ast
import sys
from pathlib import Path

import pytest

import paddle

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

from bench_ops import Timing
from bench_wide import print_table
from compare.sides import OURS, TORCH
from wide import pipelines
from wide.model_calls import MODEL_CALLS


def test_the_calls_are_expressions_with_names_of_their_own():
    assert len({call.name for call in MODEL_CALLS}) == len(MODEL_CALLS)
    for call in MODEL_CALLS:
        for source in call.paddle, call.torch:
            names = {x.id for x in ast.walk(ast.parse(source)) if isinstance(x, ast.Name)}
            assert names & set("xyzw") == set("xyzw"[: len(call.large.operands)]), call.name


@pytest.mark.parametrize("name", ["evaluation", "training", "augmented"])
def test_a_loader_gives_every_batch(name, tmp_path):
    pipelines.write_photos(tmp_path)
    epoch = getattr(pipelines, f"loader_{name}")(paddle, tmp_path)
    assert epoch() == pipelines.PHOTOS // pipelines.BATCH


def test_the_table_has_the_worst_first(capsys):
    timings = [
        Timing(name, "large", "forward", "4", False, {OURS: seconds, TORCH: 1})
        for name, seconds in (("quick", 0.5), ("slow", 8))
    ]
    print_table("Ops", timings, 2)
    text = capsys.readouterr().out
    assert "1 of 2 are over 2 times PyTorch's time; the geometric mean is 2.00" in text
    assert text.index("slow") < text.index("quick")
