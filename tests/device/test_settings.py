"""Flags, the generator, and the thin names of `paddle.base`, `device`, `utils` and `version`."""

import os
import subprocess
import sys
from collections import OrderedDict, namedtuple

import pytest

import paddle
from paddle import utils
from paddle.base import data_feeder
from paddle.framework import flags


@pytest.fixture(autouse=True)
def restored_flags():
    before = dict(flags.FLAGS)
    yield
    paddle.set_flags(before)


def test_flags_are_stored_together_or_not_at_all():
    name = "FLAGS_eager_delete_tensor_gb"
    paddle.set_flags({name: 1})
    for bad in {"FLAGS_nope": 1}, {"FLAGS_benchmark": "maybe"}, {"FLAGS_check_nan_inf_level": 9}:
        with pytest.raises(ValueError):
            paddle.set_flags({name: 2, **bad})
    assert paddle.get_flags(name) == paddle.base.get_flags([name]) == {name: 1.0}
    with pytest.raises(ValueError, match="FLAGS_nope"):
        paddle.get_flags("FLAGS_nope")
    with pytest.warns(UserWarning, match="stays False"):
        paddle.set_flags({"FLAGS_set_to_1d": True})
    assert paddle.get_flags("FLAGS_set_to_1d") == {"FLAGS_set_to_1d": False}


def test_check_nan_inf_sees_ops_and_gradients(capsys):
    x = paddle.zeros([2], requires_grad=True)
    paddle.set_flags({"FLAGS_check_nan_inf": True})
    with pytest.raises(RuntimeError, match="op=log,"):
        x.log()
    with pytest.raises(RuntimeError, match="op=sqrt_grad"):
        x.sqrt().sum().backward()
    paddle.set_flags({"FLAGS_check_nan_inf_level": 1})
    x.log()
    assert "num_inf=2" in capsys.readouterr().out
    paddle.set_flags({"FLAGS_check_nan_inf": False})
    x.log()
    assert not capsys.readouterr().out


def test_flags_come_from_the_environment():
    environment = {**os.environ, "FLAGS_check_nan_inf": "1", "FLAGS_of_another_library": "x"}
    command = [sys.executable, "-c", "import paddle; paddle.zeros([1]).log()"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "There are NAN or INF" in run.stderr


def test_every_name_for_the_generator_is_one_generator():
    draws = []
    for seed in paddle.manual_seed, paddle.device.manual_seed, paddle.Generator().manual_seed:
        seed(5)
        state = paddle.device.get_rng_state()
        draws.append(paddle.rand([]).item())
    paddle.device.set_rng_state(state)
    assert draws == [paddle.rand([]).item()] * 3


def test_device_names_on_the_cpu():
    with paddle.device.device("cpu"), paddle.device.device(-1):
        assert paddle.device.FloatTensor([1]).place.is_cpu_place()
        assert not paddle.device.is_current_stream_capturing()
        assert paddle.device.is_bf16_supported() and not paddle.device.is_bf16_supported(False)


def test_nests():
    point = namedtuple("point", "x y")
    nest = OrderedDict(b=[1, point(2, "text")], a=(None, {}))
    assert utils.flatten(nest) == [None, 1, 2, "text"] and utils.flatten(3) == [3]
    packed = utils.pack_sequence_as(nest, [0, 1, 2, 3])
    assert packed == OrderedDict(b=[1, (2, 3)], a=(0, {})) and packed["b"][1].y == 3
    assert utils.flatten(utils.map_structure(pow, packed, packed)) == [1, 1, 4, 27]
    utils.assert_same_structure(nest, packed)
    with pytest.raises(ValueError, match="got 1 leaves, expected 4"):
        utils.pack_sequence_as(nest, [0])
    with pytest.raises(ValueError, match="differ"):
        utils.assert_same_structure([1, [2]], [[1], 2])


def test_versions_and_deprecation():
    assert paddle.version.full_version == paddle.__version__ and paddle.version.major == "3"
    utils.require_version("2.10", "3.3.1")
    for ends in ("3.10",), ("2", "3.3"):
        with pytest.raises(RuntimeError, match="VersionError"):
            utils.require_version(*ends)
    with pytest.raises(ImportError, match="install"):
        utils.try_import("a_module_that_is_absent")
    with pytest.warns(FutureWarning, match="since 2.0. Use new instead"):
        assert utils.deprecated("new", "2.0", level=1)(lambda x: x)(3) == 3
    with pytest.raises(RuntimeError, match="deprecated"):
        utils.deprecated(level=2)(lambda: None)()


def test_argument_checks():
    paddle.check_shape([2, paddle.to_tensor(3)], "op")
    for shape in 3, [2.5], paddle.ones([2]), [paddle.ones([])]:
        with pytest.raises(TypeError, match="op: got"):
            paddle.check_shape(shape, "op")
    data_feeder.check_type(paddle.ones([1]), "x", paddle.base.Variable, "op")
    data_feeder.check_variable_and_dtype(paddle.ones([1], "bfloat16"), "x", ["uint16"], "op")


@pytest.mark.parametrize("is_static", [False, True])
def test_run_check_leaves_the_mode_alone(is_static, capsys):
    if is_static:
        paddle.enable_static()
    utils.run_check()
    assert "works" in capsys.readouterr().out and paddle.in_dynamic_mode() != is_static


def test_all_lists_public_names():
    assert (
        {"add", "float32", "save", "Tensor", "set_flags"} <= set(paddle.__all__) <= set(dir(paddle))
    )
    assert not {"importlib", "Any", "ops"} & set(paddle.__all__)
