import json
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import paddle
from paddle import profiler, static
from paddle.engine.eager.dispatcher import EAGER
from paddle.engine.eager.tape import OpStep
from paddle.engine.runtime.stages import Stage
from paddle.profiler import Profiler, ProfilerState, RecordEvent

ODD = 'a "quoted"\\ <b>&amp;\nname'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("run"))


def counts(recorded):
    return Counter(event.name for event in recorded.events)


def training_step():
    net = paddle.nn.Linear(4, 3)
    optimizer = paddle.optimizer.SGD(0.1, parameters=net.parameters())

    def step(x):
        loss = net(x).tanh().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def test_eager_ops_forward_and_backward(capsys):
    step, x = training_step(), paddle.ones([5, 4])
    step(x)  # its shortcuts must not hide later calls
    with Profiler(record_shapes=True, profile_memory=True, with_flops=True) as recorded:
        for _ in range(2):
            with RecordEvent(ODD):
                step(x)
            recorded.step()
    found = counts(recorded)
    assert [found[name] for name in ("linear", "tanh_grad", "sgd_", ODD)] == [2] * 4
    assert [name for name in found if "#" in name] == ["ProfileStep#0", "ProfileStep#1"]
    shapes = "float32[5, 4], float32[4, 3], float32[3]"
    assert recorded.events[0].details == {"shapes": shapes, "bytes": 60, "flops": 120}
    recorded.summary(time_unit="us")
    rows = capsys.readouterr().out.splitlines()
    assert any(row.split()[:2] == ["linear_grad", "2"] for row in rows)
    assert any(row.startswith(ODD.replace("\n", "\\n")) for row in rows)


@pytest.mark.parametrize("order", ["+p +s -s -p", "+s +p -p -s", "+p +s -p -s", "+s +p -s -p"])
def test_operator_statistics_and_a_profiler_do_not_stop_each_other(order, capsys):
    recorded, debugging, x = Profiler(), paddle.amp.debugging, paddle.ones([2])
    switches = {"+p": recorded.start, "+s": debugging.enable_operator_stats_collection}
    switches |= {"-p": recorded.stop, "-s": debugging.disable_operator_stats_collection}
    steps = order.split()
    for step in steps:
        switches[step]()
        x.tanh()
    assert counts(recorded)["tanh"] == steps.index("-p") - steps.index("+p")
    (row,) = (line for line in capsys.readouterr().out.splitlines() if "tanh" in line)
    assert str(steps.index("-s") - steps.index("+s")) in row.split()
    assert "apply" not in vars(EAGER)


def test_with_no_handler_a_trace_is_written_or_the_cost_of_a_step_is_printed(capsys):
    with Profiler(timer_only=True) as timer:
        timer.step()
    assert "batch_cost" in capsys.readouterr().out and not Path("profiler_log").exists()
    with Profiler():
        paddle.ones([2]).tanh()
    (trace,) = Path("profiler_log").iterdir()
    assert counts(profiler.load_profiler_result(trace))["tanh"] == 1


def test_nothing_is_left_behind_even_by_an_error():
    def hooks():
        return Stage.bound, OpStep.pull, type(EAGER).update, vars(EAGER).get("apply")

    before = hooks()
    with pytest.raises(ZeroDivisionError), Profiler(on_trace_ready=lambda _: 1 / 0):
        assert hooks() != before
    with (
        pytest.raises(ZeroDivisionError),
        Profiler(scheduler=lambda n: [ProfilerState.RECORD][1 // (1 - n) - 1]) as failing,
    ):
        failing.step()
    assert hooks() == before and not profiler.in_profiler_mode()


def test_compiled_code_gives_the_same_results_and_names_its_launches():
    runs = []
    for is_timed in (False, True):
        paddle.seed(0)
        step, x = paddle.jit.to_static(training_step(), full_graph=True), paddle.ones([5, 4])
        first = step(x).item()
        with Profiler(timer_only=not is_timed) as recorded:
            runs.append([first, *(step(x).item() for _ in range(3))])
    assert runs[0] == runs[1]
    launches = [x for x in recorded.events if "tanh" in x.name.split(" + ")]
    assert len(launches) == 3 and "add" in launches[0].name
    assert launches[0].details["line"].startswith(__file__)


def test_a_schedule_writes_a_trace_for_each_recording(tmp_path):
    scheduler = profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1)
    assert [scheduler(n).value for n in range(11)] == [0, 0, 1, 2, 3, 0, 1, 2, 3, 0, 0]
    export = profiler.export_chrome_tracing(tmp_path / "traces")
    with Profiler(scheduler=scheduler, on_trace_ready=export) as recorded:
        for n in range(11):
            RecordEvent(f"{ODD}{n}")(paddle.rand)([2])
            recorded.step()
    files = sorted((tmp_path / "traces").iterdir())
    traces = [json.loads(file.read_text())["traceEvents"] for file in files]
    names = [[x["name"].removeprefix(ODD) for x in trace if x["args"]] for trace in traces]
    assert names == [["3", "4"], ["7", "8"]]
    assert counts(profiler.load_profiler_result(files[1])) == counts(recorded)


def test_step_info():
    loader = paddle.io.DataLoader(paddle.io.TensorDataset([paddle.ones([4, 2])]), batch_size=2)
    with Profiler(timer_only=True) as timer:
        for _ in loader:
            timer.step(num_samples=2)
        words = timer.step_info("images").split()
        assert words[::3] == ["reader_cost:", "batch_cost:", "ips:"] and words[-1] == "images/s"
        assert timer.step_info() == ""
        with pytest.raises(RuntimeError, match="running already"):
            Profiler().start()


def explained():
    paddle.enable_static()
    x = static.data(ODD, [None, 8])
    y = (x @ x.T + 1).exp().sum(1)
    feed = {ODD: np.zeros((3, 8), "float32")}
    return profiler.explain(static.Executor().run, feed=feed, fetch_list=[y])


def test_explain_shows_what_was_fused():
    found = explained()
    np.testing.assert_allclose(found.result[0], [3 * np.e] * 3, 1e-6)
    assert ["add", "exp", "sum"] in found.fused
    assert "across(add" in found.kernels[-1]
    compile(found.python[0], "", "exec")
    assert ": add + exp + sum" in found.python[0]
    assert str(found).splitlines()[-2].count("; g0n") == 3


def test_explain_sees_forward_and_backward():
    function, x = paddle.jit.to_static(paddle.sin), paddle.ones([3], requires_grad=True)
    found = profiler.explain(lambda: function(x).sum().backward())
    assert len(found.python) == 2 and "sin" in found.fused[0] and "cos" in found.fused[1]
    assert '"sin\\nfloat32[3]"' in str(profiler.draw(function))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_names_stay_text_in_a_picture():
    ElementTree.fromstring(explained()._repr_svg_())
    picture = ElementTree.fromstring(profiler.draw(static.default_main_program())._repr_svg_())
    assert ODD.replace("\n", "\\n") in picture.itertext()


def test_convolutions_count_their_flops():
    x, weight = paddle.ones([1, 2, 5]), paddle.ones([2, 2, 3])
    with Profiler(with_flops=True) as recorded:
        paddle.nn.functional.conv1d(x, weight)
        paddle.nn.functional.conv1d_transpose(x, weight)
    found = {event.name: event.details.get("flops") for event in recorded.events}
    assert (found["conv"], found["conv_transposed"]) == (2 * 6 * 6, 2 * 10 * 6)
