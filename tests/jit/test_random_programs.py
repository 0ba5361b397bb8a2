"""Random programs with views, writes and control flow agree in all three ways of running."""

import contextlib
import io
import os
import random
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import paddle
from paddle.engine.capture.rewriting import rewritten

SEEDS = int(os.environ.get("TWINBLADE_SEEDS", "6"))
#: `a` and `b` are bound to new values. `m` and `state` are written to, and `row` is a view of `m`.
VALUES = "a", "b", "w", "m[0]", "row", "m.T[1]", "state", "m.reshape([4])[1:3]"
TARGETS = "m[0]", "row", "m[:, 1]", "m.T[0]", "m.flatten()[::2]"


class Writer:
    def __init__(self, seed):
        self.pick, self.loops = random.Random(seed).choice, 0

    def value(self):
        x, y = self.pick(VALUES), self.pick(VALUES)
        return self.pick(
            [
                f"{x} + {y}",
                f"({x} - {y}).tanh()",
                f"({x} + 1).sin() * ({y} * 2).cos()",
                f"{x} * 0.5 - n",
            ]
        )

    def test(self):
        simple = [f"{self.pick(VALUES)}[{self.pick((0, 1))}] > 0.123" for _ in range(2)]
        forms = ["{}", "{}", "not {}", "{} and {}", "{} or {}", "n < 2 or {}"]
        return self.pick(forms).format(*simple)

    def block(self, depth, in_loop):
        lines = [self.statement(depth, in_loop) for _ in range(self.pick((1, 2, 3)))]
        return "".join(f"\n    {line}" for line in "\n".join(lines).split("\n"))

    def statement(self, depth, in_loop):
        kinds = ["bind", "write", "add", "state", "count", "choose", "print"]
        kinds += ["if", "if", "while", "for", "jump"] * (depth > 0) + ["jump"] * in_loop
        match self.pick(kinds):
            case "bind":
                return f"{self.pick('ab')} = {self.value()}"
            case "write":
                return f"{self.pick(TARGETS)}[:] = {self.value()}"
            case "add":
                return f"{self.pick(TARGETS)}.add_({self.value()})"
            case "state":
                return f"state[:] = ({self.value()}).detach()"
            case "count":
                return "n += 1"
            case "choose":
                return f"a = {self.value()} if {self.test()} else {self.value()}"
            case "print":
                return "print(n)"
            case "jump":
                jump = self.pick(["break", "continue"] * in_loop + [f"return {self.value()}"])
                return f"if {self.test()}:\n    {jump}"
            case "if":
                yes, no = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
                return f"if {self.test()}:{yes}" + self.pick(["", f"\nelse:{no}"])
            case "for":
                bound = self.pick(["2", "(m > 0).sum()"])
                head = f"for _ in range({bound}):"
            case _:
                self.loops += 1
                turns = f"turns{self.loops}"
                head = f"{turns} = 0\nwhile {turns} < 2 and ({self.test()}):\n    {turns} += 1"
        body = self.block(depth - 1, True)
        return head + body + self.pick(["", "", f"\nelse:{self.block(0, in_loop)}"])

    def program(self):
        start = "a, b, m, n = x[0] * w, x[1] + w, x * 1, 0\n    row = m[1]"
        body = self.block(2, False) + self.block(2, False)
        return f"def program(x, w, state):\n    {start}{body}\n    return a * b + m.sum(0) + n\n"


def called(function, x, w):
    x, w = (paddle.to_tensor(array, stop_gradient=False) for array in (x, w))
    y = function(x, w, state := paddle.ones([2], "float64"))
    y = y + 0 * (x.sum() + w.sum())
    y.sum().backward()
    return y, x.grad, w.grad, state


def as_program(function):
    main = paddle.static.Program()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(main):
            x, w = (
                paddle.static.data("x", [2, 2], "float64"),
                paddle.static.data("w", [2], "float64"),
            )
            x.stop_gradient = w.stop_gradient = False
            y = rewritten(function)(x, w, state := paddle.ones([2], "float64"))
            y = y + 0 * (x.sum() + w.sum())
            fetches = [y, *paddle.static.gradients([y.sum()], [x, w]), state]
    finally:
        paddle.disable_static()
    return lambda x, w: paddle.static.Executor().run(main, {"x": x, "w": w}, fetches)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_program(seed, tmp_path):
    (path := tmp_path / "program.py").write_text(text := Writer(seed).program())
    function = runpy.run_path(str(path))["program"]
    compiled, generator = (
        paddle.jit.to_static(function, full_graph=True),
        np.random.default_rng(seed),
    )
    runs = (
        lambda *xs: called(function, *xs),
        lambda *xs: called(compiled, *xs),
        as_program(function),
    )
    for _ in range(3):
        inputs, outcomes = (generator.normal(size=(2, 2)), generator.normal(size=2)), []
        for run in runs:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                results = [np.ravel(np.asarray(x)) for x in run(*inputs)]
            outcomes.append(np.concatenate([*results, np.float64(printed.getvalue().split())]))
        for outcome in outcomes[1:]:
            assert_allclose(outcome, outcomes[0], rtol=1e-9, atol=1e-12, err_msg=text)
    assert compiled.main_program.nodes
