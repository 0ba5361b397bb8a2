"""Names with quotes and newlines stay text."""

import importlib.util
import json
from types import SimpleNamespace

import pytest

import paddle
from paddle import nn, ops, profiler, static

ODD = 'a"\'\'\'"""\\\n\rraise SystemExit #{0}%s<b>&lt;\u2028é'


@pytest.fixture
def double():
    yield paddle.register_op(
        ODD, kernel=lambda xp, x: x * 2, elementwise=True, gradient=lambda g, out, x: g * 2
    )
    del ops.TABLE[ODD]


def stays_on_its_line(text):
    lines = [line.lstrip() for line in str(text).splitlines() if "SystemExit" in line]
    return lines and not any(line.startswith("raise") for line in lines)


def test_the_names_of_ops_files_keys_and_attributes(double, tmp_path):
    (path := tmp_path / f"{ODD}.py").write_text(
        "def f(x, op, held, key):\n"
        "    if x.sum() > 0:\n"
        "        x = op(x) * getattr(held, key)\n"
        "    return {key: op(x)}\n"
    )
    spec = importlib.util.spec_from_file_location(ODD, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    function = paddle.jit.to_static(module.f, full_graph=True)
    arguments = paddle.ones([2], requires_grad=True), double, SimpleNamespace(**{ODD: 3}), ODD

    found = profiler.explain(function, *arguments)
    assert found.result[ODD].tolist() == [12, 12]
    for text in *found.python, found, profiler.draw(function), function.main_program:
        assert stays_on_its_line(text)

    with profiler.Profiler(on_trace_ready=lambda _: None) as recorded:
        double(arguments[0]).backward(dump_backward_graph_path=tmp_path)
    assert r'"a\"' + "'''" + r"\"\"\"\\\\n\\rraise" in (tmp_path / "backward.dot").read_text()
    recorded.export(trace := tmp_path / f"{ODD}.json")
    assert ODD in [span["name"] for span in json.loads(trace.read_text())["traceEvents"]]


def test_the_names_of_variables_and_saved_models(tmp_path):
    net, name = nn.Linear(2, 2, paddle.ParamAttr(ODD)), f"{ODD}x"
    paddle.jit.save(net, tmp_path / ODD, [static.InputSpec([None, 2], name=name)])
    loaded, x = paddle.jit.load(tmp_path / ODD), paddle.ones([1, 2])
    assert loaded(**{name: x}).tolist() == net(x).tolist()
    assert stays_on_its_line(loaded.program())
