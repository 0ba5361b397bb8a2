import ast
import sys
from pathlib import Path

import numpy as np
import pytest

from paddle.ops import TABLE

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

from compare.calls import CALLS, REACHED, Call
from compare.cases import Case
from compare.sides import NAMES, OURS, Side
from compare.verdicts import Trial, Verdict


def test_every_op_is_compared_or_listed_as_reached_through_others():
    built_in = {name for name, op in TABLE.items() if op.is_built_in}
    compared = {name.split("/")[0] for name in CALLS}
    assert not built_in - compared - REACHED.keys(), "add these to ops.txt or reached.txt"
    assert not REACHED.keys() - built_in, "these are no ops"
    assert not REACHED.keys() & compared


def test_every_call_is_an_expression_with_samples():
    for call in CALLS.values():
        assert call.samples and call.dtypes, call.name
        for source in filter(None, (call.paddle, call.torch)):
            ast.parse(source, mode="eval")


class Canned:
    def __init__(self, results, gradients):
        self.answers = {"results": results, "gradients": gradients}

    def ask(self, what, *_):
        answer = self.answers[what]
        return answer if isinstance(answer, str) else [np.array([answer])]


def verdict_on(results, gradients=(1.0, 1.0, 1.0)):
    sides = dict(zip(NAMES, map(Canned, results, gradients), strict=True))
    return Trial(Call("f", "f(x)", "f(x)", None), Case([np.ones(1)], {}), sides).verdict()


@pytest.mark.parametrize(
    "answers, verdict",
    [
        ((1.0, 1.0, 2.0), Verdict.AGREE),
        ((1.0, 2.0, 1.0), Verdict.WE_ARE_RIGHT),
        ((1.0, "no", 1.0), Verdict.PADDLE_REFUSES),
        ((1.0, 2.0, 2.0), Verdict.WE_ARE_WRONG),
        ((1.0, 2.0, 3.0), Verdict.WE_ARE_WRONG),
        ((1.0, "no", 2.0), Verdict.WE_ARE_WRONG),
        ((np.nan, 2.0, 2.0), Verdict.WE_ARE_WRONG),
        (("no", 1.0, 1.0), Verdict.WE_ARE_WRONG),
        (("no", 1.0, "no"), Verdict.WE_ARE_RIGHT),
        (("Crash", "no", "no"), Verdict.WE_ARE_WRONG),
    ],
)
def test_pytorch_decides_on_values_and_gradients(answers, verdict):
    assert verdict_on(answers) is verdict
    assert verdict_on((1.0, 1.0, 1.0), answers) is verdict


def test_dtypes_and_large_integers_must_be_exact():
    assert verdict_on((np.float32(1), 1.0, 1.0)) is Verdict.WE_ARE_WRONG
    assert verdict_on((2**53, 2**53 + 1, 2**53 + 1)) is Verdict.WE_ARE_WRONG


def test_a_worker_answers_and_outlives_a_crash():
    values = {"x": np.array([[1.0, 2.0], [3.0, 4.0]])}
    with Side(OURS, peers="") as side:
        assert side.ask("results", "__import__('os')._exit(3)", {}, False).startswith("Crash")
        assert side.ask("results", "reshape(x, [3])", values, False).startswith("ValueError")
        (gradient,) = side.ask("gradients", "(x * x).sum()", values, True)
    np.testing.assert_allclose(gradient, 2 * values["x"] * np.cos(1))
