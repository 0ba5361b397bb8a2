"""Seeded Python programs do under `to_static` what they do in eager mode."""

import ast
import functools
import sys
from pathlib import Path

import pytest

import paddle

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))

from trials.programs.reducer import reduced
from trials.programs.running import Tally, compare
from trials.programs.writer import script

BATCH = 30
SMALL = """\
log, unused = [], 1
def f(x):
    log.append(len(log))
    return x, x * 2
step = to_static(f)
r, a = None, paddle.ones([2]); a.stop_gradient = False
old, r = r, step(a)
old, r = r, step(a)
total(r).backward()
"""


@pytest.mark.parametrize("first", range(0, 3 * BATCH, BATCH))
def test_programs_agree_with_eager_mode_and_most_calls_run_compiled(first, tmp_path):
    tally = Tally()
    for seed in range(first, first + BATCH):
        difference = compare(script(seed), tmp_path, tally)
        assert not difference, (
            f"{difference}: python tools/check_programs.py 1 --seed {seed} --reduce"
        )
    assert tally.share > 0.55, tally


def test_a_trace_that_is_refused_before_a_finally_block_keeps_nothing_alive(tmp_path):
    source = """\
scaler = paddle.amp.GradScaler()
def f(x):
    try:
        scaler.scale(x.sum())
    finally:
        y = x * 2
        y = y + 1
step, r, a = to_static(f), None, paddle.ones([2])
old, r = r, step(a)
ref = weakref.ref(a); a = None; gone = is_gone(ref)
"""
    assert not compare(source, tmp_path, Tally())


def test_a_seed_always_gives_the_same_valid_program():
    for seed in range(300):
        assert ast.parse(script(seed)).body
        assert script(seed) == script(seed) != script(seed + 1)


def wrongly(spoil):
    return lambda f: lambda x: spoil(*f(x))


@pytest.mark.parametrize(
    ("to_static", "path"),
    [
        (functools.cache, "log[1]"),
        (wrongly(lambda x, y: (x, y * 1.01)), "r[1].values"),
        (wrongly(lambda x, y: (x.clone(), y)), "r[0]"),
        (wrongly(lambda x, y: [x, y]), "r"),
        (wrongly(lambda x, y: (x, y * 2 - y.detach())), "a.grad.values"),
        (wrongly(lambda x, y: print() or (x, y)), "printed"),
        (wrongly(lambda x, y: (x, y + paddle.rand([]) * 0)), "paddle's generator"),
    ],
)
def test_a_compiler_with_a_fault_is_found_out(to_static, path, tmp_path, monkeypatch):
    monkeypatch.setattr(paddle.jit, "to_static", to_static)
    tally = Tally()
    difference = compare(SMALL, tmp_path, tally)
    assert difference.path == path
    assert tally.compiled == 0
    assert len(reduced(SMALL, difference, tmp_path)) < len(SMALL)
