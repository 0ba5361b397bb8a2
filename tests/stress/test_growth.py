"""Work grows with a program's length alone, and memory with nothing."""

import functools
import gc

import pytest
from trials import growth, training

import paddle
from paddle.engine.capture import cache
from paddle.engine.compiler.function import Function
from paddle.engine.eager import eviction
from paddle.engine.graph import recorder
from paddle.engine.runtime import stages


def live(kind=object):
    gc.collect()
    return sum(issubclass(type(x), kind) for x in gc.get_objects())


@pytest.mark.parametrize("program", ["recurrence", "views", "writes"])
def test_ten_times_the_length_makes_no_more_than_ten_times_the_calls(program):
    assert max(growth.growth(program, 4, growth.python_calls).values()) < 12


def test_a_long_chain_of_views_needs_no_recursion():
    def turned(x):
        return functools.reduce(lambda x, _: x.T, range(1101), x * 2)

    assert paddle.jit.to_static(turned, full_graph=True)(paddle.ones([1, 2])).tolist() == [[2], [2]]


@pytest.mark.parametrize("way", training.WAYS)
def test_steps_and_new_shapes_leave_nothing_behind(way, monkeypatch):
    monkeypatch.setattr(stages, "BINDINGS", 2)
    monkeypatch.setattr(cache, "SIGNATURES", 2)
    monkeypatch.setattr(eviction, "MOST", 1)
    with training.trainer(way) as step:

        def after(kind, lengths):
            for length in lengths:
                step(2, length)
            recorder._resolve_once.cache_clear()
            return live(kind)

        assert after(Function, range(2, 6)) + 3 > after(Function, [6, 7, 8, 5])
        monkeypatch.undo()
        assert after(object, [5] * 3) + 20 > after(object, [5] * 100)
