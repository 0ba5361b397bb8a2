"""Saved files stay readable, survive an interrupted save, and are refused when damaged."""

import errno
import json
import os
import random
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle import nn, ops
from paddle.interop.model_file import reader, versions
from paddle.interop.model_file.attributes import SIZE_FUNCTIONS, Decoder, Encoder
from paddle.interop.model_file.writer import sealed
from paddle.ops.core.signature import fingerprint, freeze
from paddle.ops.shape.creation import Data
from paddle.static import InputSpec

HERE, ROOT = Path(__file__).parent, Path(__file__).parents[2]
TOOL = runpy.run_path(str(ROOT / "tools" / "op_manifest.py"))


def saved_linear(prefix, value, width=2):
    layer = nn.Linear(2, width, nn.initializer.Constant(value), False)
    paddle.jit.save(layer, prefix, [InputSpec([None, 2])])
    return prefix


def result_of(prefix):
    return paddle.jit.load(prefix)(paddle.ones([1, 2])).tolist()[0]


def edit(prefix, change):
    document = json.loads((path := prefix.with_suffix(".json")).read_text())
    change(document, document["program"]["regions"][0]["blocks"][0]["ops"])
    path.write_bytes(sealed(document))


@pytest.mark.parametrize("path", sorted(HERE.glob("golden/*.json")), ids=lambda path: path.stem)
def test_a_file_of_each_version_gives_what_it_gave(path):
    known = np.load(path.with_suffix(".npz"))
    with paddle.no_grad():
        results = paddle.jit.load(path.with_suffix(""))(known["x"])
    assert len(results) == len(known) - 1
    for n, y in enumerate(results):
        np.testing.assert_allclose(y, known[f"arr_{n}"], 1e-4, 1e-5, strict=True)


def test_no_op_is_removed_or_changed_without_a_migration():
    assert not TOOL["broken"](json.loads(TOOL["MANIFEST"].read_text()))
    assert (HERE / f"golden/version_{versions.VERSION}.json").exists()


def test_the_manifest_notices_changes():
    old = TOOL["entries"]()["softmax"]
    changes = {"attributes": ["dim"]}, {"operands": ["logits"]}, {"operands": []}
    assert all(TOOL["broken"]({"softmax": old | change}) for change in changes)
    assert TOOL["broken"]({"gone": old}) and not TOOL["broken"]({"softmax": old})


def test_a_migration_reads_an_old_op(tmp_path, monkeypatch):
    def in_version_1(document, body):
        document["twinblade"]["version"] = 1
        body[2].update({"#": "twinblade.dense", "A": []})

    edit(prefix := saved_linear(tmp_path / "m", 1), in_version_1)
    with pytest.raises(ValueError, match="'dense', which is from a later version"):
        result_of(prefix)
    monkeypatch.setitem(versions.MIGRATIONS, "dense", {1: lambda x, weight: x @ weight * 10})
    assert result_of(prefix) == [20, 20]


def test_every_function_of_sizes_has_a_name():
    sources = [*(ROOT / "ops").rglob("*.py"), *(ROOT / "framework").rglob("*.py")]
    texts = [text for path in sources if "sizes" in (text := path.read_text())]
    used = {x for text in texts for x in re.findall(r"(?:sizes\.|[ (\[])apply\(\s*(_\w+),", text)}
    used.remove("_integer")  # only a trace of `to_static` has it, and saving traces again
    assert len(used) > 10 and used <= {function.__name__ for function in SIZE_FUNCTIONS.values()}


def test_the_attributes_of_every_op_can_be_stored():
    samples = [x for op in ops.TABLE.values() for x in op.samples if op.is_built_in]
    values = [freeze(*item) for sample in samples for item in sample.attrs.items()]
    values += [-0.0, float("-inf"), complex(1, np.inf), 2**63 - 1, '"\n']
    for value in values:
        if isinstance(value, ops.Op) or not (callable(value) or isinstance(value, Data)):
            text = json.dumps(Encoder(None)(value), allow_nan=False)
            again = Decoder([], None)(json.loads(text))
            assert (repr(again), fingerprint(again)) == (repr(value), fingerprint(value))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")], ids=repr)
@pytest.mark.parametrize("step", range(3))
def test_a_save_that_stops_leaves_the_old_or_the_new_model(tmp_path, monkeypatch, step, error):
    prefix, replace, done = saved_linear(tmp_path / "m", 1), os.replace, []
    os.chmod(tmp_path / "m.pdiparams", 0o600)

    def failing(*paths):
        if len(done) == step:
            raise error
        done.append(replace(*paths))

    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(os, "replace", failing)
        saved_linear(prefix, 2, width=3)
    assert result_of(prefix) == ([4, 4, 4] if step == 2 else [2, 2])
    assert result_of(saved_linear(prefix, 3)) == [6, 6]
    assert sorted(os.listdir(tmp_path)) == ["m.json", "m.pdiparams"]
    assert (tmp_path / "m.pdiparams").stat().st_mode & 0o777 == 0o600


def test_files_of_two_saves_are_not_mixed(tmp_path):
    prefix, _ = saved_linear(tmp_path / "a", 1), saved_linear(tmp_path / "b", 2)
    os.replace(tmp_path / "b.pdiparams", tmp_path / "a.pdiparams")
    with pytest.raises(ValueError, match="not saved with this program"):
        result_of(prefix)


@pytest.mark.parametrize("suffix", [".json", ".pdiparams"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    prefix, draw = saved_linear(tmp_path / "m", 1), random.Random(0)
    whole = (path := prefix.with_suffix(suffix)).read_bytes()
    for turn in range(200):
        at, damaged = draw.randrange(len(whole)), bytearray(whole)
        damaged[at] ^= 1 << draw.randrange(8)
        path.write_bytes(damaged if turn % 4 else whole[:at])
        with pytest.raises(ValueError, match="cannot load"):
            result_of(prefix)


@pytest.mark.parametrize("key", [b"twinblade", b"checksum"])
def test_damage_cannot_turn_the_checksum_off(tmp_path, key):
    path = saved_linear(tmp_path / "m", 1).with_suffix(".json")
    path.write_bytes(path.read_bytes().replace(b'"%s"' % key, b'"%s"' % key.title()))
    with pytest.raises(ValueError, match="damaged"):
        result_of(tmp_path / "m")


def test_a_program_may_be_laid_out_again_by_an_editor(tmp_path):
    path = saved_linear(tmp_path / "m", 1).with_suffix(".json")
    text = json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n")
    path.write_text(text, encoding="utf-8-sig")
    assert result_of(tmp_path / "m") == [2, 2]


def test_limits_and_versions(tmp_path, monkeypatch):
    prefix = saved_linear(tmp_path / "m", 1)
    edit(prefix, lambda document, _: document["twinblade"].update(version=99))
    with pytest.raises(ValueError, match="format version 99"):
        result_of(prefix)
    prefix.with_suffix(".json").write_text("[" * 100_000)
    with pytest.raises(ValueError, match="cannot load"):
        result_of(prefix)
    block = {"args": [], "ops": []}
    for _ in range(40):
        block = {"args": [], "ops": [{"#": "1.if", "regions": [{"blocks": [block]}]}]}
    document = {"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [block]}]}}
    prefix.with_suffix(".json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="more than 32 deep"):
        result_of(prefix)
    monkeypatch.setattr(reader, "MOST_BYTES", 100)
    with pytest.raises(ValueError, match="larger than"):
        result_of(prefix)
