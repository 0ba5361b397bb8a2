"""A registered accelerator becomes the default place, so each case has a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import pickle, threading, unittest
import numpy as np
import paddle
from paddle import device
from paddle.devices import Device
refuses = unittest.TestCase().assertRaisesRegex
"""
PLUGIN = """
from paddle.devices import Device

class Abacus(Device):
    pass
"""


@pytest.fixture
def run(tmp_path):
    def run(script, plugins=""):
        child = subprocess.run(
            [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
            env=os.environ | {"TWINBLADE_PLUGINS": plugins},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert child.returncode == 0, child.stderr

    return run


def test_without_plugins_every_other_device_is_absent(run):
    run("""
    assert paddle.get_device() == "cpu"
    assert device.get_all_device_type() == device.get_available_device() == []
    assert device.device_count() == device.cuda.device_count() == 0
    assert not (device.is_available() or device.cuda.is_available())
    assert not (paddle.is_compiled_with_cuda() or paddle.is_compiled_with_xpu())
    assert not (paddle.is_compiled_with_ipu() or paddle.is_compiled_with_custom_device("FakeCPU"))
    for name in "gpu", "cuda:1", "xpu:0", "ipu", "FakeCPU", 0:
        refuses(ValueError, "device is available", paddle.set_device, name)
    assert paddle.get_device() == "cpu"
    """)


def test_a_call_registers_a_device_even_after_the_cpu_was_used(run):
    run("""
    assert paddle.ones([1]).place == paddle.CPUPlace()
    calls = []

    class Abacus(Device):
        def synchronize(self):
            calls.append("synchronize")

        def empty_cache(self):
            calls.append("empty_cache")

    device.register_device("abacus", Abacus)
    assert paddle.ones([1]).place == paddle.CustomPlace("abacus", 0)
    assert device.get_available_custom_device() == device.get_all_custom_device_type() == ["abacus"]
    device.synchronize()
    device.synchronize("cpu")
    device.empty_cache()
    assert calls == ["synchronize", "empty_cache"]
    refuses(ValueError, "already registered", device.register_device, "abacus", Device)
    refuses(ValueError, "Device subclass", device.register_device, "slate", object)
    """)


def test_a_kind_with_no_hardware_is_not_usable(run):
    run("""
    device.register_device("gpu", type("Unplugged", (Device,), {"count": lambda: 0}))
    assert paddle.get_device() == "cpu" and not paddle.is_compiled_with_cuda()
    """)


def test_the_variable_names_a_class(run, tmp_path):
    (tmp_path / "beads.py").write_text(PLUGIN)
    run(
        """
        assert paddle.get_device() == "abacus:0"
        assert device.get_available_device() == ["abacus", "FakeCPU:0", "FakeCPU:1"]
        """,
        "abacus=beads:Abacus,FakeCPU",
    )


def test_a_misspelt_plugin_is_named(run):
    run("refuses(ValueError, 'FakeGPU', paddle.get_device)", "FakeGPU")


def test_an_entry_point_registers_a_device(run, tmp_path):
    (tmp_path / "beads.py").write_text(PLUGIN)
    info = tmp_path / "beads-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: beads\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[twinblade.devices]\nabacus = beads:Abacus\n")
    run("assert paddle.ones([1]).place == paddle.CustomPlace('abacus', 0)")


@pytest.mark.parametrize(
    ("kind", "place", "question"),
    [("xpu", "XPUPlace(0)", "xpu"), ("ipu", "IPUPlace()", "ipu"), ("gpu", "CUDAPlace(0)", "cuda")],
)
def test_some_kinds_have_places_of_their_own(run, kind, place, question):
    run(f"""
    device.register_device("{kind}", Device)
    x = pickle.loads(pickle.dumps(paddle.ones([2]) + 1))
    assert x.place == paddle.{place} == paddle.set_device(0) and x.tolist() == [2, 2]
    assert x.place.is_{kind}_place() and paddle.is_compiled_with_{question}()
    assert device.cuda.device_count() == {kind == "gpu"}
    assert device.get_all_device_type() == ["{kind}"] and not device.get_all_custom_device_type()
    """)


def test_an_override_serves_both_modes_on_its_device_alone(run):
    run("""
    calls = []

    def tanh(xp, x):
        calls.append(x.shape)
        return xp.tanh(x)

    device.register_device("abacus", type("Abacus", (Device,), {"overrides": {"tanh": tanh}}))
    np.testing.assert_allclose(paddle.ones([2]).tanh().numpy(), np.tanh(1), rtol=1e-6)
    paddle.ones([4]).to("cpu").tanh()
    paddle.enable_static()
    y = paddle.static.data("x", [3]).tanh()
    paddle.static.Executor().run(feed={"x": np.ones(3, "float32")}, fetch_list=[y])
    assert (2,) in calls and (3,) in calls and (4,) not in calls, calls
    """)


def test_a_call_that_an_override_declines_runs_the_definition(run):
    run("""
    class Abacus(Device):
        def override(self, op, specs, attrs):
            if op in ("tanh", "softmax") and specs[0].shape == (2,):
                return lambda xp, x, **attrs: xp.full_like(x, 7)

    device.register_device("abacus", Abacus)
    for function, usual in (paddle.tanh, 0), (paddle.nn.functional.softmax, 0.25):
        for each in function, paddle.jit.to_static(lambda x: function(x), full_graph=True):
            assert each(paddle.zeros([2])).tolist() == [7] * 2
            assert each(paddle.zeros([4])).tolist() == [usual] * 4
    """)


def test_tensors_on_two_places_meet_only_after_a_move(run):
    run(
        """
        x = paddle.to_tensor([1.0, 2.0], place="cpu", stop_gradient=False)
        y = paddle.to_tensor([3.0, 4.0])
        refuses(ValueError, "expected one place", paddle.add, x, y)
        refuses(ValueError, "expected one place", paddle.add, y, y.to("FakeCPU:1"))
        refuses(ValueError, "expected 0 to 1", paddle.CustomPlace, "FakeCPU", 2)
        (x.to(y.place) * y).sum().backward()
        assert x.grad.place == x.place and x.grad.tolist() == [3, 4]
        """,
        "FakeCPU",
    )


def test_guards_choose_a_place_for_their_thread_alone(run):
    run(
        """
        where = lambda: paddle.ones([1]).place.label
        seen = []
        with paddle.device("FakeCPU", 1):
            with device.device_guard("cpu"):
                seen.append(where())
            with paddle.device("cpu"), paddle.base.dygraph.guard(paddle.CustomPlace("FakeCPU", 0)):
                seen.append(where())
            seen.append(where())
            assert paddle.get_device(paddle.ones([1])) == 1
            thread = threading.Thread(target=lambda: seen.append(where()))
            thread.start()
            thread.join()
        assert [*seen, where()] == ["cpu", "FakeCPU:0", "FakeCPU:1", "FakeCPU:0", "FakeCPU:0"]
        assert device.device_count() == 2 and paddle.set_device(1).label == "FakeCPU:1"
        """,
        "FakeCPU",
    )
