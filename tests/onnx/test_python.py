"""Python's numbers, lists and loops mean the same in onnxruntime as in eager mode."""

import runpy
from pathlib import Path

import onnx
import onnxruntime
import pytest

import paddle
from paddle.static import InputSpec

SAVED = runpy.run_path(str(Path(__file__).parents[1] / "jit" / "test_free_sizes.py"))


@pytest.mark.parametrize(
    "function", SAVED["MODELS"] + SAVED["EXPORTED"], ids=lambda function: function.__name__
)
def test_what_a_saved_model_can_do(function, tmp_path):
    paddle.onnx.export(
        function, path := tmp_path / "m.onnx", [InputSpec([None, None, 4], name="x")]
    )
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    for shape in SAVED["SHAPES"]:
        x = SAVED["noise"](*shape)
        SAVED["check"](session.run(None, {"x": x}), function(paddle.to_tensor(x)))


def session_of(function, folder, *shape):
    paddle.onnx.export(function, folder / "m.onnx", [InputSpec(shape, name="x")])
    return onnxruntime.InferenceSession(folder / "m.onnx")


@pytest.mark.parametrize("axis, count", [(None, 1), (0, 2)])
def test_a_squeeze_that_eager_code_does_otherwise_fails(axis, count, tmp_path):
    session = session_of(lambda x: x.squeeze(axis), tmp_path, None, None, 4)
    assert session.run(None, {"x": SAVED["noise"](3 - count, 5, 4)})[0].shape[-2:] == (5, 4)
    with pytest.raises(Exception, match=r"squeeze|Reshape"):
        session.run(None, {"x": SAVED["noise"](count, 5, 4)})


def test_a_computed_stride_is_refused_by_name(tmp_path):
    def strided(x):
        return paddle.nn.functional.conv1d(x, paddle.ones([1, 1, 2]), stride=x.shape[0])

    with pytest.raises(NotImplementedError, match="'strides' of ONNX's Conv cannot be computed"):
        session_of(strided, tmp_path, None, 1, 8)


@pytest.mark.parametrize("aligned", [False, True])
def test_a_detectors_last_steps(aligned, tmp_path):
    def regions(x):
        boxes = paddle.concat([x[:, :2], x[:, :2] + x[:, 2:].abs() * 2], 1) * 3
        kept = boxes[paddle.vision.ops.nms(boxes, 0.1, x[:, 0])]
        image, count = SAVED["weights"](1, 2, 8, 9), paddle.to_tensor([len(kept)], "int32")
        pooled = paddle.vision.ops.roi_align(image, kept, count, (2, 3), 0.5, aligned=aligned)
        return kept, pooled, *paddle.unique(x.argmax(1), return_counts=True)

    session = session_of(regions, tmp_path, None, 4)
    for count in 1, 40:
        x = SAVED["noise"](count, 4)
        SAVED["check"](session.run(None, {"x": x}), regions(paddle.to_tensor(x)))
