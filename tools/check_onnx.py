"""Export each model of export_models.py to ONNX, and compare onnxruntime's outputs with ours.

python tools/check_onnx.py [name ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from export_models import MODELS, Case

import paddle
from paddle.engine.tensor.pytree import leaves

BATCHES = 1, 3
TOLERANCE = 1e-4  # of an output's largest magnitude


def check(case: Case, path: Path) -> tuple[int, list[float]]:
    """The number of nodes, and the largest relative error at each batch size."""
    model = case.build()
    paddle.onnx.export(model, path, case.input_spec())
    onnx.checker.check_model(path, full_check=True)
    session, errors = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]), []
    for batch in BATCHES:
        inputs = case.inputs(batch)
        got = session.run(None, {f"x{n}": x for n, x in enumerate(inputs)})
        with paddle.no_grad():
            wanted = [y.numpy() for y in leaves(model(*map(paddle.to_tensor, inputs)))]
        assert [x.shape for x in got] == [x.shape for x in wanted]
        pairs = zip(got, wanted, strict=True)
        errors.append(np.max([np.abs(x - y).max() / np.abs(y).max() for x, y in pairs]))
    return len(onnx.load(path).graph.node), errors


def main(names: list[str]) -> bool:
    print(f"{'model':<16}{'nodes':>6}", *(f"{f'batch {n}':>9}" for n in BATCHES))
    matches = []
    with tempfile.TemporaryDirectory() as folder:
        for name in names or MODELS:
            nodes, errors = check(MODELS[name], Path(folder, "model.onnx"))
            matches.append(all(error <= TOLERANCE for error in errors))
            verdict = "matches" if matches[-1] else "DIFFERS"
            print(f"{name:<16}{nodes:>6}", *(f"{x:>9.1e}" for x in errors), verdict, flush=True)
    return all(matches)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
