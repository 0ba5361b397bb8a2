"""Python's numbers, lists and loops mean the same in onnxruntime as in eager mode."""

import runpy
from pathlib import Path

import onnx
import onnxruntime
import pytest

import paddle
from paddle.static import InputSpec

SAVED = runpy.run_path(str(Path(__file__).parents[1] / "jit" / "test_free_sizes.py"))


@pytest.mark.parametrize("function", SAVED["MODELS"], ids=lambda function: function.__name__)
def test_what_a_saved_model_can_do(function, tmp_path):
    paddle.onnx.export(
        function, path := tmp_path / "m.onnx", [InputSpec([None, None, 4], name="x")]
    )
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    for shape in SAVED["SHAPES"]:
        x = SAVED["noise"](*shape)
        SAVED["check"](session.run(None, {"x": x}), function(paddle.to_tensor(x)))
