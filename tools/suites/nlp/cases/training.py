"""Trainer: evaluation, checkpoints, resuming, accumulation and mixed precision."""

import functools
import subprocess
import sys
from typing import Any

import numpy as np
from paddlenlp.trainer import Trainer, TrainerCallback, TrainingArguments
from tiny import (
    DECODERS,
    IS_PEER,
    MODELS,
    Results,
    assert_close,
    build,
    cases,
    examples,
    peers_folder,
    weights,
)

import paddle

DROPOUT = {"hidden_dropout_prob": 0.2, "attention_probs_dropout_prob": 0.2}
ARGUMENTS = {
    "device": "cpu",
    "max_steps": 8,
    "per_device_train_batch_size": 4,
    "per_device_eval_batch_size": 4,
    "learning_rate": 3e-3,
    "adam_epsilon": 1e-5,
    "weight_decay": 0.01,
    "warmup_steps": 2,
    "logging_steps": 1,
    "save_steps": 3,
    "report_to": "none",
    "disable_tqdm": True,
}


class Rows(paddle.io.Dataset):
    def __init__(self, name: str, count: int, seed: int = 0) -> None:
        self.columns = examples(name, count, seed=seed)

    def __len__(self) -> int:
        return len(self.columns["labels"])

    def __getitem__(self, n: int) -> dict[str, np.ndarray]:
        return {key: x[n] for key, x in self.columns.items()}


class Log(TrainerCallback):
    def __init__(self) -> None:
        self.found: Results = {"loss": [], "eval_loss": [], "eval_accuracy": []}

    def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:
        for key in self.found.keys() & logs.keys():
            self.found[key].append(logs[key])


def accuracy(found: Any) -> dict[str, float]:
    return {"accuracy": float(np.mean(found.predictions.argmax(-1) == found.label_ids))}


def trainer_of(model: Any, name: str, folder: str, **arguments: Any) -> Trainer:
    return Trainer(
        model,
        args=TrainingArguments(folder, **ARGUMENTS | arguments),
        train_dataset=Rows(name, 16),
        eval_dataset=Rows(name, 6, seed=1),
        compute_metrics=accuracy,
    )


def fit(model: Any, name: str, folder: str, start: Any = None, **arguments: Any) -> Results:
    """Train, from a checkpoint if one is given, and return the losses and the last weights."""
    with paddle.utils.unique_name.guard():
        trainer = trainer_of(model, name, folder, **arguments)
        trainer.add_callback(log := Log())
        trainer.train(resume_from_checkpoint=start and str(start))
    return log.found | {"weights": weights(model)}


def assert_equal_runs(found: Results, expected: Results, tolerance: float = 0) -> None:
    """`found` may have started later."""
    assert_close(found["loss"], expected["loss"][-len(found["loss"]) :], tolerance)
    assert_close(found["weights"], expected["weights"], tolerance)


def evaluated(name: str) -> Results:
    """Also go on from the checkpoint that the other framework wrote."""
    arguments = {"do_eval": True, "evaluation_strategy": "steps", "eval_steps": 4}
    found = fit(build(name), name, "run", **arguments)
    assert len(found["eval_loss"]) == 2
    if folder := peers_folder():
        resumed = fit(build(name), name, "resumed", folder / "run/checkpoint-3", **arguments)
        assert_equal_runs(resumed, found, 1e-3)
    return found


def resumed(name: str, **arguments: Any) -> Results:
    """A run that stops and goes on must equal one that does not, in this epoch and the next.

    Trainer shuffles before it restores the generators, so it repeats only the first epoch's order.
    """
    dtype = {"dtype": "bfloat16"} if arguments.get("bf16") else {}
    whole = fit(build(name, **DROPOUT, **dtype), name, "whole", **arguments)
    assert np.isfinite(whole["loss"]).all()
    model = build(name, **DROPOUT, **dtype)
    assert_equal_runs(fit(model, name, "resumed", "whole/checkpoint-3", **arguments), whole)
    return {}


def accumulated(name: str) -> Results:
    parts = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    found = fit(build(name), name, "parts", **parts)
    if name not in DECODERS:  # A decoder's parts have unequal numbers of tokens.
        assert_equal_runs(found, fit(build(name), name, "whole"), 1e-3)
    return found


def mixed(name: str, **arguments: Any) -> Results:
    expected = fit(build(name), name, "full")["loss"]
    assert_close(fit(build(name), name, "mixed", **arguments)["loss"], expected, 0.05)
    return {}


def best_and_predicted(name: str) -> Results:
    arguments = {"evaluation_strategy": "steps", "eval_steps": 3, "save_total_limit": 1}
    trainer = trainer_of(build(name), name, "run", load_best_model_at_end=True, **arguments)
    trainer.train()
    trainer.save_model("final")
    assert_close(trainer.evaluate()["eval_loss"], trainer.state.best_metric)
    return {"predictions": trainer.predict(Rows(name, 5, seed=2)).predictions}


def on_a_rank(name: str) -> None:
    arguments = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2}
    arguments |= {"evaluation_strategy": "steps", "eval_steps": 4}
    found = fit(build(name), name, "ranks", **arguments)
    paddle.distributed.barrier()
    assert_equal_runs(fit(build(name), name, "resumed", "ranks/checkpoint-3", **arguments), found)
    if paddle.distributed.get_rank() == 0:
        np.savez("ranks.npz", **found)


def two_ranks(name: str) -> Results:
    """Two ranks must train as one does on their batches together, which are all the rows."""
    found = fit(build(name), name, "alone", per_device_train_batch_size=16)
    if not IS_PEER:
        launch = [sys.executable, "-m", "paddle.distributed.launch", "--nproc_per_node", "2"]
        subprocess.run([*launch, __file__, name], check=True)
        assert_equal_runs(np.load("ranks.npz"), found, 1e-3)
    return found


BFLOAT16 = {"bf16": True, "fp16_opt_level": "O2"}
CASES = {
    **cases(MODELS, evaluate=evaluated),
    **cases(("bert", "gpt"), resume=resumed),
    **cases(
        ("bert", DECODERS[1]),
        accumulate=accumulated,
        amp_o1=functools.partial(mixed, bf16=True),
        amp_o2=functools.partial(mixed, **BFLOAT16, amp_master_grad=True),
        amp_float16=functools.partial(mixed, fp16=True, scale_loss=128.0),
        amp_resume=functools.partial(resumed, **BFLOAT16),
        unified=functools.partial(resumed, unified_checkpoint=True),
        workers=functools.partial(resumed, dataloader_num_workers=1, recompute=True),
    ),
    **cases(("bert",), best=best_and_predicted, ranks=two_ranks),
}

if __name__ == "__main__":
    on_a_rank(sys.argv[1])
