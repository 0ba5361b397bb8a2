"""One side of the benchmark of changing shapes, in its own process.

Each line that it reads has a number of batches to run, twice each. For each it answers with the
seconds of the first call, to which the sizes are new, those of the second, and the first's result.
"""

import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

from changing_models import WORKLOADS, ChangingBuilder
from workloads import LEARNING_RATE, WEIGHT_DECAY, Model

#: A function of a batch that gives an array, and the batches in the form that it takes.
Side = tuple[Callable[..., Any], Iterator[list[Any]]]


def _dynamic(model: Model, compiles_model: bool, compiles_step: bool) -> Side:
    import side_paddle

    import paddle

    kit = side_paddle.Kit(model, ChangingBuilder)
    forward = paddle.jit.to_static(kit.forward) if compiles_model else kit.forward
    optimizer = kit.optimizer()

    def train(*batch: Any) -> Any:
        loss = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    step = train if model.trains else forward
    step = paddle.jit.to_static(step) if compiles_step else step
    paddle.set_grad_enabled(model.trains)
    batches = ([paddle.to_tensor(x) for x in batch] for batch in kit.batch)
    return lambda *batch: step(*batch).flatten()[0].numpy(), batches


def eager(model: Model) -> Side:
    return _dynamic(model, False, False)


def compiled_model(model: Model) -> Side:
    return _dynamic(model, True, False)


def compiled_step(model: Model) -> Side:
    return _dynamic(model, False, True)


def _program(model: Model, serves: bool) -> Side:
    import side_paddle

    import paddle

    paddle.enable_static()
    kit = side_paddle.Kit(model, ChangingBuilder)
    first, (shapes,) = next(kit.batch), kit.rest
    names = [f"x{n}" for n in range(len(first))]
    feeds = list(map(paddle.static.data, names, shapes, [x.dtype.name for x in first]))
    out, batches = kit.forward(*feeds), itertools.chain([first], kit.batch)
    if model.trains:
        kit.optimizer().minimize(out)
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    kit.load(paddle.CPUPlace())
    if not serves:
        return lambda *xs: executor.run(None, dict(zip(names, xs, strict=True)), [out])[0], batches
    with tempfile.TemporaryDirectory() as folder:
        paddle.static.save_inference_model(f"{folder}/model", feeds, [out], executor)
        paddle.disable_static()
        config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        predictor = paddle.inference.create_predictor(config)
    tensors = ([paddle.to_tensor(x) for x in batch] for batch in batches)
    return lambda *batch: predictor.run(list(batch))[0].flatten()[0].numpy(), tensors


def static(model: Model) -> Side:
    return _program(model, serves=False)


def predictor(model: Model) -> Side:
    return _program(model, serves=True)


def torch_eager(model: Model) -> Side:
    import side_torch
    import torch

    kit = side_torch.Kit()
    forward, batches, _ = ChangingBuilder(model, kit).build()
    kit.layers.to(memory_format=torch.channels_last).train(model.trains)
    parameters = kit.layers.parameters()
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)

    def train(*batch: Any) -> Any:
        loss = forward(*batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    step = train if model.trains else torch.inference_mode()(forward)
    tensors = ([side_torch.tensor(x, False) for x in batch] for batch in batches)
    return lambda *batch: step(*batch).numpy(), tensors


def _timed(step: Callable[..., Any], batch: list[Any]) -> tuple[float, float, float]:
    start = time.perf_counter()
    result = float(step(*batch).flat[0])
    middle = time.perf_counter()
    step(*batch)
    return middle - start, time.perf_counter() - middle, result


def main(side: str, workload: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a framework prints must not look like a reply
    step, batches = globals()[side](Model(workload, 1, (), WORKLOADS[workload]))
    for line in sys.stdin:
        calls = [_timed(step, batch) for batch in itertools.islice(batches, *json.loads(line))]
        print(json.dumps(calls), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
