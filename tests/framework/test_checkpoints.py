import argparse
import collections
import datetime
import errno
import io
import itertools
import os
import pathlib
import pickle
import signal
import subprocess
import sys
import types

import numpy as np
import pytest
import safetensors.numpy

import paddle
from paddle.framework import layout
from paddle.framework.io import async_save, clear_async_save_task_queue

protocols = pytest.mark.parametrize("protocol", [2, 3, 4])


def saved(obj, **options):
    paddle.save(obj, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def loaded(data, **options):
    return paddle.load(io.BytesIO(data), **options)


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, paddle.Tensor | np.ndarray):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert got.tolist() == expected.tolist()
    elif isinstance(expected, dict):
        assert_same(list(got.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert got == expected


def tensors():
    made = {dtype.label: paddle.arange(3).astype(dtype) for dtype in paddle.devices.dtypes.ALL}
    strided = paddle.arange(2000).reshape([40, 50]).T
    return made | {"0-D": paddle.ones([]), "empty": paddle.ones([0, 2]), "strided": strided}


@protocols
def test_what_is_saved_comes_back(protocol):
    plain = [None, True, -(2**70), 0.5, 1j, "é\n" * 3000, b"", b"\xff" * 5000, bytearray(b"ab")]
    plain += [{1, (2, 3)}, frozenset("a"), range(3), np.float32(2), np.bool_(True), (), {(1, 2): 3}]
    plain += [collections.OrderedDict(a=1), collections.Counter("aab"), collections.deque([1], 4)]
    plain += [collections.defaultdict(list, a=[1]), collections.defaultdict(int)]
    arrays = [np.array(["a", "bc"]), np.ones((2, 3), order="F"), ("name", np.arange(2, dtype="u2"))]
    for obj in tensors(), paddle.ones([2]), {"t": tensors(), "p": plain, "a": arrays}, plain, {}:
        assert_same(loaded(saved(obj, protocol=protocol)), obj)


def test_files_have_paddles_layout():
    layer = paddle.nn.Linear(1, 1).astype("bfloat16")
    state = pickle.loads(saved(layer.state_dict()))
    assert state["StructuredToParameterName@@"] == {
        k: x.name for k, x in layer.state_dict().items()
    }
    assert state["bias"].dtype == np.uint16
    name, array = pickle.loads(saved([layer.bias]))[0]
    assert name == layer.bias.name and array.tolist() == [0]
    back = loaded(saved(layer.state_dict()), keep_name_table=True)
    assert back["bias"].name == layer.bias.name and "StructuredToParameterName@@" in back
    assert loaded(saved(back), return_numpy=True)["bias"].dtype.name == "bfloat16"


@pytest.mark.parametrize("protocol", range(6))
def test_a_plain_pickle_of_arrays_gives_writable_tensors(protocol):
    arrays = {"small": np.arange(3, dtype=">i4"), "large": np.ones((50, 50), order="F")}
    state = loaded(pickle.dumps(arrays, protocol))
    assert state["small"].add_(state["small"]).tolist() == [0, 2, 4]
    assert state["large"].add_(state["large"]).sum().item() == 5000


@pytest.mark.parametrize("protocol", range(6))
def test_a_plain_pickle_of_bfloat16_arrays_gives_their_values(protocol):
    array = paddle.to_tensor([[1.0, -0.5]] * 3000).astype("bfloat16").numpy()
    state = loaded(pickle.dumps({"all": array, "some": array[:2].T, "one": array[0, 1]}, protocol))
    assert state["all"].dtype == paddle.bfloat16 and state["all"][-1].tolist() == [1, -0.5]
    assert (state["some"].tolist(), float(state["one"])) == ([[1, 1], [-0.5, -0.5]], -0.5)


@pytest.mark.parametrize("protocol", range(6))
def test_plain_pickles_of_every_protocol_and_memory_order(protocol):
    block = np.arange(6000, dtype="float32").reshape(10, 20, 30)
    arrays = [block.transpose(axes) for axes in itertools.permutations(range(3))]
    arrays += [block[::-2, 1], np.zeros((0, 2)), np.array(True), np.float32(0.5), np.array(["é"])]
    plain = [None, True, 7, -(2**70), 0.1, float("inf"), 1j, "é\n\\" * 3000, b"\xff\n", (), {1, 2}]
    plain += [bytearray(b"a"), range(3), collections.OrderedDict(a=(1, 2)), collections.deque([1])]
    plain += [argparse.Namespace(a=1), types.SimpleNamespace(b=2), datetime.date(2024, 1, 2)]
    for obj in {"arrays": arrays, "again": arrays[0], "plain": plain}, arrays[3], *plain:
        assert_same(loaded(pickle.dumps(obj, protocol), return_numpy=True), obj)


def test_a_text_pickle_as_python_2_wrote_it():
    array = b"cnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n(I1\nt"
    array += b"cnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\n"
    assert loaded(b"(dS'w'\n" + array + b"S'\\x00\\x00\\x80?'\ntbs.")["w"].tolist() == [1]


def test_arrays_as_python_2_wrote_them():
    array = np.arange(2000, dtype="float32")
    size = array.nbytes.to_bytes(4, "little")
    old = pickle.dumps(array, 3).replace(pickle.BINBYTES + size, pickle.BINSTRING + size)
    assert loaded(old.replace(b"._core", b".core")).tolist() == array.tolist()


def test_old_protocols_slice_large_arrays(monkeypatch):
    monkeypatch.setattr(layout, "SLICE_BYTES", 33)
    state = {"w": paddle.arange(10).reshape([2, 5])}
    table = pickle.loads(data := saved(state, protocol=2))["UnpackBigParamInfor@@"]
    assert table == {"w": {"OriginShape": (2, 5), "slices": ["w@@.0", "w@@.1", "w@@.2"]}}
    assert_same(loaded(data), state)


def test_other_formats():
    state = {key: x for key, x in sorted(tensors().items()) if key != "complex128"}
    assert_same(loaded(saved(state, safetensors=True)), state)
    for key in "bfloat16", "0-D", "empty", "strided":
        assert_same(loaded(saved(state[key], use_binary_format=True)), state[key])


@pytest.mark.parametrize("writer", [None, "np", "pd", "pt"])
def test_uint16_in_safetensors_is_bfloat16_unless_its_writer_has_that_type(writer):
    data = safetensors.numpy.save({"w": np.uint16([0x3FC0])}, writer and {"format": writer})
    assert loaded(data)["w"].tolist() == [0x3FC0 if writer == "pt" else 1.5]


def test_safetensors_can_read_and_rewrite_our_files():
    arrays = safetensors.numpy.load(saved({"w": paddle.ones([2])}, safetensors=True))
    assert loaded(safetensors.numpy.save({"w": arrays["w"] * 2}))["w"].tolist() == [2, 2]
    assert loaded(saved({}, safetensors=True)) == {}


def test_the_adapter_in_safetensors(tmp_path):
    import safetensors.paddle as adapter

    lacking = "uint32", "uint64", "complex64", "complex128", "strided"
    state = {key: x for key, x in sorted(tensors().items()) if key not in lacking}
    adapter.save_file(state, path := str(tmp_path / "w.safetensors"))
    paddle.save(state, ours := str(tmp_path / "ours.safetensors"), safetensors=True)
    found = [adapter.load_file(path), adapter.load_file(ours), adapter.load(adapter.save(state))]
    for each in *found, paddle.load(path):
        assert_same(dict(sorted(each.items())), state)
    with safetensors.safe_open(path, "paddle") as file:
        assert file.get_slice("bfloat16")[1:].tolist() == [1, 2]


@pytest.mark.parametrize(("dtype", "bits"), [("float8_e4m3fn", 0x3C), ("float8_e5m2", 0x3E)])
def test_float8_is_its_bits_in_a_pickle_and_itself_in_other_formats(dtype, bits):
    x = paddle.to_tensor([1.5]).astype(dtype)
    assert_same(loaded(saved({"w": x}))["w"], paddle.to_tensor([bits], "int8"))
    assert_same(loaded(saved({"w": x}, safetensors=True))["w"], x)
    assert_same(loaded(saved(x, use_binary_format=True)), x)
    with pytest.raises(BufferError, match=dtype):
        paddle.to_dlpack(x)


@pytest.mark.parametrize("readers", [*itertools.product([paddle.load, pickle.load], repeat=2)])
def test_several_objects_in_one_stream(readers):
    stream = io.BytesIO(saved([0]) + pickle.dumps([1]) + saved([2]) + saved([3], protocol=2))
    assert [read(stream) for read in readers * 2] == [[0], [1], [2], [3]]
    with pytest.raises(ValueError, match="seek"):
        paddle.load(stream)


def test_a_binary_tensor_as_paddle_writes_it_has_no_checksum():
    head = bytes(16) + b"\4\0\0\0" + b"\x08\5\x10\2"
    assert loaded(head + np.float32([1, 2]).tobytes()).tolist() == [1, 2]


def test_a_programs_variables():
    paddle.enable_static()
    layer = paddle.nn.Linear(2, 2)
    paddle.static.Executor().run(paddle.static.default_startup_program())
    expected = np.array(paddle.static.global_scope().find_var(layer.weight.name))
    assert loaded(saved(layer.state_dict()))["weight"].tolist() == expected.tolist()


def nested(depth):
    obj = 1
    for _ in range(depth):
        obj = [obj]
    return obj


def test_save_refuses_what_load_could_not_give():
    for obj in lambda: 0, {paddle.ones([1]): 1}:
        with pytest.raises(TypeError, match=r"obj\['x'\]"):
            saved({"x": obj})
    with pytest.raises(ValueError, match="state_dict"):
        saved(paddle.nn.Linear(1, 1))
    assert loaded(saved(nested(100))) == nested(100)
    with pytest.raises(ValueError, match="100 deep"):
        saved(nested(101))


class Reduces:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def array_with(*state):
    return Reduces(*np.ones(1).__reduce__()[:2], (1, *state))


@pytest.mark.parametrize(
    ("obj", "cause"),
    [
        (Reduces(print, ("called",)), "builtins.print"),
        (Reduces(eval, ("print('called')",)), "builtins.eval"),
        (np.array([None]), "type 'O8'"),
        (array_with((1 << 40,), np.dtype("f4"), False, b"1234"), "damaged"),
        (array_with((1,), "f4", False, b"1234"), "damaged"),
        (Reduces(bytes, (1 << 40,)), "damaged"),
        (nested(150), "100 deep"),
        ({tuple(range(2000)): 1}, "256 parts"),
    ],
)
def test_load_builds_data_only(obj, cause, capsys):
    with pytest.raises(ValueError, match=cause):
        loaded(pickle.dumps(obj))
    assert not capsys.readouterr().out


def test_a_static_variable_as_paddle_writes_it():
    assert loaded(pickle.dumps(Reduces(eval, ("data", {"data": np.ones(1)})))).tolist() == [1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged .it is empty"),
        (bytes(500), "damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>", "HTML"),
        (b"PK\x03\x04", "PyTorch"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch"),
    ],
)
def test_other_files_are_named_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "model.pdparams").write_bytes(content)
    with pytest.raises(ValueError, match=f"model.pdparams.*{cause}"):
        paddle.load(path)
    with pytest.raises(ValueError, match="directory"):
        paddle.load(tmp_path)
    with pytest.raises(ValueError, match=r"not exist, but .*model\.pdparams"):
        paddle.load(tmp_path / "model")


FORMATS = [{"protocol": 2}, {"protocol": 3}, {}, {"safetensors": True}, {"use_binary_format": True}]


def flipped(data, bit):
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return changed


@pytest.mark.parametrize("options", FORMATS, ids=str)
def test_every_cut_and_every_flipped_bit_is_noticed(options):
    x = paddle.ones([2, 1, 3])
    data = saved(x if "use_binary_format" in options else {"a.b": x}, **options)
    for size in range(len(data)):
        with pytest.raises(ValueError, match="damaged"):
            loaded(data[:size])
    for bit in range(8 * len(data)):
        with pytest.raises(ValueError, match="load: "):
            loaded(flipped(data, bit))


def test_a_flipped_bit_that_ends_the_pickle_early_is_noticed():
    data = saved("a.b", protocol=2)
    with pytest.raises(ValueError, match="damaged"):
        loaded(data.replace(b"\3\0\0\0a", b"\1\0\0\0a"))


@pytest.mark.parametrize("options", FORMATS, ids=str)
def test_a_flipped_bit_in_a_large_tensor_is_noticed(options):
    x = paddle.zeros([200_000])
    data = saved(x if "use_binary_format" in options else {"w": x}, **options)
    for place in 1000, 400_000, 799_000:
        with pytest.raises(ValueError, match="checksum"):
            loaded(flipped(data, 8 * place))


def test_a_save_follows_links_and_keeps_permissions(tmp_path):
    paddle.save([1], real := tmp_path / "new" / "real")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    paddle.save([2], link)
    assert link.is_symlink() and paddle.load(real) == [2] and real.stat().st_mode & 0o777 == 0o640


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    paddle.save([1], path := tmp_path / "state")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*state"):
        paddle.save([2], path)
    assert paddle.load(path) == [1] and os.listdir(tmp_path) == ["state"]


def test_a_killed_save_keeps_the_old_file(tmp_path):
    paddle.save([1], path := tmp_path / "state")
    code = "import os, sys, paddle\nos.fsync = lambda _: os.kill(os.getpid(), 9)\n"
    child = subprocess.run([sys.executable, "-c", code + "paddle.save([2], sys.argv[1])", path])
    assert child.returncode == -signal.SIGKILL and paddle.load(path) == [1]


def test_a_background_save_has_the_values_of_its_call(tmp_path):
    async_save({"x": (x := paddle.zeros([100_000]))}, tmp_path / "state")
    x += 1
    clear_async_save_task_queue()
    assert not paddle.load(tmp_path / "state")["x"].any()
    async_save([1], tmp_path / "state" / "below a file")
    with pytest.raises(OSError):
        clear_async_save_task_queue()


@protocols
def test_settings_are_kept_beside_the_weights(protocol):
    settings = argparse.Namespace(
        folder=pathlib.Path("runs/a"),
        started=datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.UTC),
        data=types.SimpleNamespace(day=datetime.date(2024, 1, 2), rows=slice(1, None)),
        limit=datetime.timedelta(hours=2),
        dtype=np.dtype("float32"),
    )
    assert loaded(saved({"args": settings}, protocol=protocol)) == {"args": settings}
    assert loaded(pickle.dumps(settings, protocol)) == settings
    assert loaded(saved(argparse.Namespace(x=paddle.ones([2])))).x.tolist() == [1, 1]
    with pytest.raises(TypeError, match="'hook'"):
        saved(argparse.Namespace(hook=lambda: 0))
    with pytest.raises(ValueError, match="only data"):
        loaded(pickle.dumps(argparse.Namespace(hook=print), protocol))


def test_a_random_state_of_paddles_loads_as_its_seed_and_offset():
    (state,) = loaded(b"\x80\x02]cpaddle.base.libpaddle\nGeneratorState\n)\x81(K\0K\7K\2]tba.")
    assert state == (7, 2)
    paddle.set_rng_state([state])
    assert paddle.get_rng_state() == [state]
