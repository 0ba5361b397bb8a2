"""Libraries add methods to Tensor when they are imported."""

import warnings

import paddle


def test_an_added_call_stops_only_the_functions_that_use_it(monkeypatch):
    monkeypatch.setattr(paddle.Tensor, "__call__", lambda x: x + 1, raising=False)
    with warnings.catch_warnings(action="error"):
        assert paddle.jit.to_static(lambda x: x * 2)(paddle.ones([1])).item() == 2
    calls = paddle.jit.to_static(lambda x: x() * 2)
    assert [calls(paddle.ones([1])).item() for _ in range(2)] == [4, 4]
    monkeypatch.setattr(paddle.Tensor, "__call__", lambda x: x + 10)
    assert calls(paddle.ones([1])).item() == 22
