"""Models that PaddlePaddle exported give its results here."""

import cProfile
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import paddle
from paddle.jit.translated_layer import _Method

ARCHIVE = zipfile.ZipFile(Path(__file__).with_name("paddle_cases.zip"))
CASES = sorted(name[:-4] for name in ARCHIVE.namelist() if name.endswith(".npz"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    ARCHIVE.extractall(path := tmp_path_factory.mktemp("exports"))
    return path


@pytest.mark.parametrize("name", CASES)
def test_results_match_also_after_saving_again(name, folder, tmp_path):
    known = np.load(folder / f"{name}.npz")
    paddle.jit.save(paddle.jit.load(folder / name), tmp_path / name)
    with paddle.no_grad():
        results = paddle.jit.load(tmp_path / name)(known["x"])
    assert len(results) == len(known) - 1
    for n, y in enumerate(results):
        np.testing.assert_allclose(y, known[f"arr_{n}"], 1e-4, 1e-4, err_msg=f"{n}", strict=True)


@pytest.mark.parametrize("name", CASES)
def test_a_second_run_does_not_walk_the_ops_in_python(name, folder):
    model, x = paddle.jit.load(folder / name), np.load(folder / f"{name}.npz")["x"]
    with paddle.no_grad():
        model(x)
        with cProfile.Profile() as profile:
            model(x)
    called = [each.code for each in profile.getstats()]
    assert type(model).forward.__code__ in called and _Method.__call__.__code__ not in called


def test_another_batch_size_and_training(folder):
    model, known = paddle.jit.load(folder / "layers"), np.load(folder / "layers.npz")
    y = model(known["x"][:1])[0]
    np.testing.assert_allclose(y, known["arr_0"][:1], 1e-4, 1e-4)
    y.sum().backward()
    named = {x.name.rpartition("_")[0]: x for x in model.parameters()}
    assert named["conv2d_0.b_0"].grad.tolist() == [4] * 4
    assert named["batch_norm2d_0.w_1"].stop_gradient


def test_every_unsupported_op_is_named(folder, tmp_path):
    text = (folder / "control_flow.json").read_text()
    text = text.replace('"1.add"', '"1.warp_drive"').replace('"1.sum"', '"custom_op.mine"')
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(ValueError, match=r"not supported: custom_op\.mine, pd_op\.warp_drive"):
        paddle.jit.load(tmp_path / "m")


def test_an_axis_may_be_an_attribute_as_in_earlier_versions(folder, tmp_path):
    document = json.loads((folder / "reductions.json").read_text())
    mean = next(
        x for x in document["program"]["regions"][0]["blocks"][0]["ops"] if x["#"] == "1.mean"
    )
    del mean["I"][1]
    mean["A"].append({"N": "axis", "AT": {"#": "1.a_intarray", "D": [0]}})
    (tmp_path / "m.json").write_text(json.dumps(document))
    x = np.load(folder / "reductions.npz")["x"]
    np.testing.assert_allclose(paddle.jit.load(tmp_path / "m")(x)[2], x.mean(0), 1e-5, 1e-6)


def test_an_image_may_have_another_size_than_it_was_exported_with(folder):
    x = np.load(folder / "activations.npz")["x"]
    x = np.tile(x, (1, 1, 2, 3))
    np.testing.assert_allclose(paddle.jit.load(folder / "activations")(x)[0], (x * 3).clip(0), 1e-6)
