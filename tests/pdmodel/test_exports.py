"""Models that PaddlePaddle 2 exported give its results, through each way of loading them."""

import io
import shutil

import numpy as np
import pytest

import paddle
from paddle import inference, ops, static
from paddle.framework.formats import read_binary
from paddle.framework.unpickling import Source
from paddle.interop.model_file.loading import read_program

CASES = [
    "layers",
    "arithmetic",
    "indexing",
    "sizes",
    "old_ops",
    "detection",
    "branches",
    "loops",
    "one_axis_scalars",
]


def check(run, exports, name, counts=(1, 4)):
    for count in counts:
        known = np.load(exports / f"{name}.{count}.npz")
        results = run(known["x"])
        results = results if isinstance(results, list) else [results]
        assert len(results) == len(known) - 1
        for n, y in enumerate(results):
            expected = known[f"arr_{n}"]
            np.testing.assert_allclose(y, expected, 1e-4, 1e-4, err_msg=f"{n}", strict=True)


def predict(config):
    predictor = inference.create_predictor(config)
    return lambda x: predictor.run([paddle.to_tensor(x)])


@pytest.mark.parametrize("name", CASES)
def test_results_match(name, exports):
    check(predict(inference.Config(exports / f"{name}.pdmodel")), exports, name)


@pytest.mark.parametrize("name", CASES)
def test_results_match_after_saving_as_json(name, exports, tmp_path):
    paddle.jit.save(paddle.jit.load(exports / name), tmp_path / name)
    with paddle.no_grad():
        check(paddle.jit.load(tmp_path / name), exports, name)


def test_an_executor_runs_the_program(exports):
    paddle.enable_static()
    try:
        with static.scope_guard(static.Scope()):
            executor = static.Executor()
            program, feeds, fetches = static.load_inference_model(exports / "layers", executor)
            assert feeds == ["x"] and fetches[0].name == "save_infer_model/scale_0.tmp_0"
            check(lambda x: executor.run(program, {"x": x}, fetches), exports, "layers", [1])
            assert list(program.global_block().var("x").shape) == [-1, 4, 4, 4]
    finally:
        paddle.disable_static()


def test_buffers(exports):
    program, params = ((exports / f"layers.{x}").read_bytes() for x in ("pdmodel", "pdiparams"))
    (config := inference.Config()).set_model_buffer(program, len(program), params, len(params))
    check(predict(config), exports, "layers")


@pytest.mark.parametrize(
    ("program", "params"),
    [("inference.pdmodel", "inference.pdiparams"), ("__model__", "__params__")],
)
def test_a_folder_with_two_files(program, params, exports, tmp_path):
    shutil.copy(exports / "layers.pdmodel", tmp_path / program)
    shutil.copy(exports / "layers.pdiparams", tmp_path / params)
    check(predict(inference.Config(tmp_path)), exports, "layers")
    check(paddle.jit.load(tmp_path), exports, "layers")
    named = paddle.jit.load(tmp_path, model_filename=program, params_filename=params)
    check(named, exports, "layers")


def test_a_folder_with_a_file_for_each_tensor(exports, tmp_path):
    shutil.copy(exports / "layers.pdmodel", tmp_path / "__model__")
    file = io.BytesIO(data := (exports / "layers.pdiparams").read_bytes())
    for name in read_program((tmp_path / "__model__").read_bytes()).specs:
        start = file.tell()
        read_binary(Source(file, len(data) - start))
        (tmp_path / name).write_bytes(data[start : file.tell()])
    check(predict(inference.Config(tmp_path)), exports, "layers")
    (tmp_path / "conv2d_0.w_0").unlink()
    with pytest.raises(ValueError, match=r"conv2d_0\.w_0': it does not exist"):
        paddle.jit.load(tmp_path)


def test_a_json_file_beside_it_is_taken_instead(exports, tmp_path):
    shutil.copy(exports / "layers.pdmodel", tmp_path / "m.pdmodel")
    paddle.jit.save(paddle.nn.ReLU(), tmp_path / "m", [static.InputSpec([2])])
    assert paddle.jit.load(tmp_path / "m")(paddle.to_tensor([-1.0, 2.0])).tolist() == [0, 2]


def test_fine_tuning_leaves_buffers_and_statistics_alone(exports):
    model, x = paddle.jit.load(exports / "layers"), np.load(exports / "layers.4.npz")["x"]
    frozen = sorted(p.name.partition("_")[0] for p in model.parameters() if p.stop_gradient)
    assert frozen == ["batch", "batch", "eager"]
    optimizer, losses = paddle.optimizer.SGD(0.05, model.parameters()), []
    for _ in range(3):
        losses.append(model(x).square().mean())
        losses[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
    assert losses[2] < losses[1] < losses[0]


def nodes_of(exports, name):
    return paddle.jit.load(exports / name).program().nodes


def test_sizes_that_come_from_shapes_stay_formulas(exports):
    assert ops.as_size not in [node.call.op for node in nodes_of(exports, "sizes")]


def test_each_branch_is_one_op(exports):
    assert [node.call.op.name for node in nodes_of(exports, "branches")].count("choose") == 3


def test_the_declared_shape_is_still_shown(exports):
    predictor = inference.create_predictor(inference.Config(exports / "arithmetic.pdmodel"))
    assert predictor.get_input_handle("x").shape() == [1, 4, 4, 4]
