import copy
import pickle
import subprocess
import sys

import pytest

import paddle
from paddle import base, device
from paddle.base import core
from paddle.utils import unique_name


@pytest.mark.parametrize(
    ("arguments", "name", "kind", "index"),
    [
        (["cpu"], "cpu", "cpu", None),
        (["cpu", 1], "cpu", "cpu", None),
        ([paddle.CPUPlace()], "cpu", "cpu", None),
        (["GPU"], "gpu:0", "gpu", 0),
        (["cuda:1"], "cuda:1", "cuda", 1),
        (["xpu", 2], "xpu:2", "xpu", 2),
    ],
)
def test_calling_the_module_names_a_device(arguments, name, kind, index):
    named = paddle.device(*arguments)
    for twin in named, copy.deepcopy(named), pickle.loads(pickle.dumps(named)):
        assert isinstance(twin, device.Device)
        assert (twin, twin.type, twin.index) == (name, kind, index)


@pytest.mark.parametrize("arguments", [["abacus"], ["gpu:x"], ["gpu", -1], ["gpu:0", 1], [None]])
def test_a_bad_name_is_refused(arguments):
    with pytest.raises((ValueError, TypeError), match="Device: got"):
        paddle.device(*arguments)


def test_the_cpu_can_be_chosen_and_waited_for():
    assert paddle.set_device(paddle.device("cpu")) == paddle.CPUPlace()
    device.synchronize()
    device.empty_cache()
    assert paddle.get_device() == "cpu"
    assert paddle.get_device(paddle.ones([1])) == -1
    assert (device.device_count("cpu"), device.device_count("abacus")) == (1, 0)


def test_cpu_places_follow_cpu_num(monkeypatch):
    monkeypatch.setenv("CPU_NUM", "3")
    assert paddle.static.cpu_places() == [paddle.CPUPlace()] * 3
    assert base.cpu_places(1) == [paddle.CPUPlace()]


def test_older_names_are_the_same_objects():
    assert paddle.core is core
    assert core.VarDesc.VarType.FP32 is core.DataType.FLOAT32 is paddle.float32
    assert isinstance(paddle.int8, core.VarDesc.VarType)
    assert not isinstance("int8", core.VarDesc.VarType)
    assert base.Program is paddle.pir.Program is paddle.static.Program
    assert base.ParamAttr is paddle.static.ParamAttr is paddle.ParamAttr
    assert paddle.static.create_parameter is paddle.create_parameter


def test_a_name_guard_counts_afresh_and_then_restores():
    with unique_name.guard():
        names = [unique_name.generate("fc")]
        with unique_name.guard("inner_"), paddle.static.name_scope("block"):
            names.append(base.unique_name.generate("fc"))
        names.append(unique_name.generate("fc"))
    assert names == ["fc_0", "inner_fc_0", "fc_1"]
    with pytest.raises(TypeError, match="expected a prefix"), unique_name.guard(3):
        pass


@pytest.mark.parametrize("module", ["amp", "base.core", "device", "nn", "static.amp", "pir_utils"])
def test_any_namespace_may_be_the_first_to_be_imported(module):
    script = f"import paddle.{module}; paddle.static.ParamAttr, paddle.static.create_parameter"
    subprocess.run([sys.executable, "-c", script], check=True)
