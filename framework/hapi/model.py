"""A network with its loops for training, evaluation and prediction."""

import inspect
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

import paddle
from paddle import io
from paddle.devices import ranks
from paddle.devices.errors import invalid_argument, invalid_type, precondition_not_met
from paddle.devices.symbolic import ceildiv
from paddle.engine import eagerly
from paddle.framework.io import load_together, save_together
from paddle.metric import Metric
from paddle.nn import Layer

from .callbacks import Callback, CallbackList, LRScheduler, ModelCheckpoint, ProgBarLogger
from .model_summary import summary
from .runners import Runner, StaticRunner, as_list, as_tensors

Callbacks = Sequence[Callback] | Callback | None


def _loader(data: Any, batch_size: int, num_workers: int, **options: bool) -> Any:
    if not isinstance(data, io.Dataset):
        return data
    if isinstance(data, io.IterableDataset):
        options.pop("shuffle", None)
    elif "shuffle" in options and ranks.size() > 1:  # each rank trains on its own part
        batches = io.DistributedBatchSampler(data, batch_size, **options)
        return io.DataLoader(data, batch_sampler=batches, num_workers=num_workers)
    return io.DataLoader(data, batch_size=batch_size, num_workers=num_workers, **options)  # type: ignore[arg-type]


def _steps(loader: Any, most: int | None = None) -> int | None:
    try:
        return len(loader) if most is None else min(len(loader), most)
    except TypeError:
        return most


def _arrays(tensors: Iterable[Any]) -> list[Any]:
    return [x.numpy() if isinstance(x, paddle.Tensor) else x for x in tensors]


def _batch_size(fields: list[Any]) -> int:
    return next((x.shape[0] for x in fields if getattr(x, "ndim", 0)), 1)


class Model:
    """Trains and runs a network, in the mode that is on when it is made.

    `inputs` and `labels` describe a batch's fields, and so say which of them the network takes.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        self.network, self.stop_training, self.mode = network, False, "train"
        self._inputs, self._labels = as_list(inputs), as_list(labels)
        self._seen: list[tuple[list[int], Any]] = []
        self._runner_class = Runner if paddle.in_dynamic_mode() else StaticRunner
        self._replica: Any = None
        self.prepare()

    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: str | dict[str, Any] | None = None,
    ) -> None:
        """Choose how to train. `loss` and each metric get the outputs and then the labels.

        `amp_configs` is a level, or a dict of "level" and `auto_cast`'s and `GradScaler`'s options.
        """
        if loss is not None and not callable(loss):
            raise invalid_type(f"Model.prepare: got loss {loss!r}, expected a Layer or a function")
        if not all(isinstance(metric, Metric) for metric in as_list(metrics)):
            raise AssertionError(f"Model.prepare: got metrics {metrics!r}, expected Metrics")
        self._optimizer, self._loss, self._metrics = optimizer, loss, as_list(metrics)
        is_alone = not optimizer or ranks.size() == 1
        if not (is_alone or self._replica or isinstance(self.network, paddle.DataParallel)):
            paddle.distributed.init_parallel_env()
            self._replica = paddle.DataParallel(self.network)
        self._runner = self._runner_class(
            self._replica or self.network, optimizer, loss, amp_configs
        )

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Those of the network."""
        return self.network.parameters(*args, **kwargs)

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """`paddle.summary` of the network, by default for the model's inputs."""
        return summary(self.network, input_size or self._inputs or None, dtype)

    # One batch

    def _run(self, phase: str, inputs: Any, labels: Any, update: bool = True) -> Any:
        """The outputs, the losses, and what each metric's `update` gives."""
        if phase == "train" and (self._optimizer is None or self._loss is None):
            raise precondition_not_met("Model: call prepare(optimizer, loss) before training")
        self.mode, inputs, labels = phase, as_tensors(inputs), as_tensors(labels)
        self._seen = [(getattr(x, "shape", []), getattr(x, "dtype", None)) for x in inputs]
        outputs, losses = self._runner.run(phase, inputs, labels, update)
        with eagerly(), paddle.no_grad():
            updates = [
                metric.update(*_arrays(as_list(metric.compute(*outputs, *labels))))
                for metric in (self._metrics if phase != "predict" else ())
            ]
        return outputs, _arrays(losses), updates

    def _scores(self, phase: str, inputs: Any, labels: Any, update: bool = True) -> Any:
        _, losses, updates = self._run(phase, inputs, labels, update)
        return (losses, updates) if losses and updates else losses or updates

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Gives the losses, and the metrics if any. Without `update`, gradients only add up."""
        return self._scores("train", inputs, labels, update)

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Gives the losses, the metrics, or a pair of both."""
        return self._scores("eval", inputs, labels)

    def predict_batch(self, inputs: Any) -> list[Any]:
        """Gives the outputs as arrays."""
        return _arrays(self._run("predict", inputs, None)[0])

    # Loops

    def _input_count(self, phase: str, fields: int) -> int:
        """How many of a batch's fields go to the network. The rest are labels."""
        if self._inputs:
            return len(self._inputs)
        if phase != "predict" and self._labels:
            return fields - len(self._labels)
        if phase == "predict" and self._seen:
            return len(self._seen)
        parameters = inspect.signature(self.network.forward).parameters.values()
        named = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        most = fields if any(p.kind == p.VAR_POSITIONAL for p in parameters) else len(named)
        least = max(sum(p.default is p.empty for p in named), 1)
        return max(least, min(most, fields - (phase != "predict")))

    def _metric_names(self) -> list[str]:
        return [name for metric in self._metrics for name in as_list(metric.name())]

    def _callbacks(self, given: Callbacks, defaults: list[Callback], **params: Any) -> CallbackList:
        own = as_list(given)
        added = [x for x in defaults if not any(isinstance(c, type(x)) for c in own)]
        # A checkpoint comes last, so that it has the schedule's step.
        ordered = sorted(added + own, key=lambda callback: isinstance(callback, ModelCheckpoint))
        names = ["loss"] * (self._loss is not None) + self._metric_names()
        return CallbackList(ordered, self, {"metrics": names, **params})

    def _batches(
        self, phase: str, batches: Iterable[Any], events: CallbackList, logs: Any, every: int = 1
    ) -> Iterator[list[Any]]:
        """Run each batch, keep `logs` current, and give its outputs."""
        for metric in self._metrics if phase != "predict" else ():
            metric.reset()
        samples, sums, update, count = 0, np.zeros(1), True, None
        for step, batch in enumerate(batches):
            events.call(f"on_{phase}_batch_begin", step, logs)
            fields = as_list(batch)
            count, size = count or self._input_count(phase, len(fields)), _batch_size(fields)
            update = (step + 1) % every == 0
            outputs, losses, _ = self._run(phase, fields[:count], fields[count:], update)
            if losses:
                means = np.array([x.mean(dtype=np.float64) for x in losses])
                samples, sums = samples + size, sums + means * size
                logs["loss"] = (means if phase == "train" else sums / max(samples, 1)).tolist()
            if phase != "predict":
                values = [x for metric in self._metrics for x in as_list(metric.accumulate())]
                logs.update(zip(self._metric_names(), values, strict=False))
            logs.update(step=step, batch_size=size)
            events.call(f"on_{phase}_batch_end", step, logs)
            yield outputs
            if phase == "train" and self.stop_training:
                break
        if not update:
            self._runner.update()

    def _evaluate(self, loader: Any, events: CallbackList, most: int | None) -> dict[str, Any]:
        names, logs = ["loss", *self._metric_names()], {}  # type: ignore[var-annotated]
        events.call("on_eval_begin", {"steps": _steps(loader, most), "metrics": names})
        for _ in self._batches("eval", itertools.islice(loader, most), events, logs):
            pass
        events.call("on_eval_end", logs)
        return logs

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train on a dataset or a loader for `epochs`, or for `num_iters` batches in all.

        `batch_size` may be a pair, for training and for evaluation.
        """
        if train_data is None:
            raise AssertionError("Model.fit: expected train_data")
        sizes = as_list(batch_size)
        loader = _loader(train_data, sizes[0], num_workers, shuffle=shuffle, drop_last=drop_last)
        eval_loader, steps = _loader(eval_data, sizes[-1], num_workers), _steps(loader)
        if num_iters is not None and steps:
            epochs = ceildiv(num_iters, steps)
        defaults = [ProgBarLogger(log_freq, verbose), LRScheduler()]
        if save_dir:
            defaults.append(ModelCheckpoint(save_freq, save_dir))
        params = {"epochs": epochs, "steps": _steps(loader, num_iters), "save_dir": save_dir}
        events = self._callbacks(
            callbacks, defaults, batch_size=sizes[0], verbose=verbose, **params
        )
        self.stop_training, left = False, num_iters
        logs: dict[str, Any] = {}
        events.call("on_train_begin", logs)
        for epoch in range(epochs):
            events.call("on_epoch_begin", epoch, logs := {})
            batches = itertools.islice(loader, left)
            for _ in self._batches("train", batches, events, logs, accumulate_grad_batches):
                left = left and left - 1
            events.call("on_epoch_end", epoch, logs)
            if eval_loader is not None and epoch % eval_freq == 0:
                logs = self._evaluate(eval_loader, events, None)
            if self.stop_training or left == 0:
                break
        events.call("on_train_end", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> dict[str, Any]:
        """Each metric by name, and as "loss" a list with each loss's mean over the samples."""
        events = self._callbacks(callbacks, [ProgBarLogger(log_freq, verbose)], verbose=verbose)
        logs = self._evaluate(_loader(eval_data, batch_size, num_workers), events, num_iters)
        return {name: logs[name] for name in ("loss", *self._metric_names()) if name in logs}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """For each output, its arrays by batch, or with `stack_outputs` one array of them all."""
        loader = _loader(test_data, batch_size, num_workers)
        events = self._callbacks(callbacks, [ProgBarLogger(1, verbose)], verbose=verbose)
        logs: dict[str, Any] = {}
        events.call("on_predict_begin", {"steps": _steps(loader)})
        batches = map(_arrays, self._batches("predict", loader, events, logs))
        outputs = list(zip(*batches, strict=True))
        events.call("on_predict_end", logs)
        if stack_outputs:
            return [np.concatenate([np.atleast_1d(x) for x in parts]) for parts in outputs]
        return outputs

    # Files

    def save(self, path: str | os.PathLike[str], training: bool = True) -> None:
        """Write `path`.pdparams, .pdopt and .pdscaler, or else a model for inference."""
        if not os.path.basename(path):
            raise AssertionError(f"Model.save: got the directory {path!r}, expected a file prefix")
        self._runner.initialize()
        if not training:
            self._export(os.fspath(path))
            return
        parts = {".pdparams": self.network, **self._companions()}
        save_together(os.fspath(path), {suffix: x.state_dict() for suffix, x in parts.items()})

    def _companions(self) -> dict[str, Any]:
        """Return what has a state besides the network, by the suffix of its file."""
        parts = {".pdopt": self._optimizer, ".pdscaler": self._runner.scaler}
        return {suffix: part for suffix, part in parts.items() if part is not None}

    def _checkpoint(self, path: str) -> None:
        if ranks.rank() == 0:
            self.save(path)

    def _export(self, path: str) -> None:
        if not (self._inputs or self._seen):
            raise precondition_not_met(
                "Model.save: give the Model its inputs, or run a batch first"
            )
        specs = self._inputs or [
            paddle.static.InputSpec([None, *shape[1:]][: len(shape)], dtype)
            for shape, dtype in self._seen
        ]
        self.network.eval()
        paddle.jit.save(self.network, path, input_spec=specs)

    def load(
        self,
        path: str | os.PathLike[str],
        skip_mismatch: bool = False,
        reset_optimizer: bool = False,
    ) -> None:
        """Read what `save` wrote. `skip_mismatch` leaves out absent or misshapen parameters."""
        prefix = os.path.splitext(path)[0] if str(path).endswith((".pdparams", ".pdopt")) else path
        parts = {} if reset_optimizer else self._companions()
        states = load_together(os.fspath(prefix), list(parts))
        state, own = states.pop(".pdparams"), self.network.state_dict()
        if own.keys().isdisjoint(state):  # a Program's variables are saved by name
            state = {key: state[x.name] for key, x in own.items() if x.name in state}
        unfit = [key for key, x in own.items() if key not in state or state[key].shape != x.dims]
        if unfit and not skip_mismatch:
            raise invalid_argument(
                f"Model.load: {prefix}.pdparams lacks {unfit} or has them in other shapes; pass "
                "skip_mismatch=True to load the rest"
            )
        self.network.set_state_dict(state)
        for suffix, state in states.items():
            if unfit:
                warnings.warn(f"Skip loading {prefix}{suffix}: parameters differ", stacklevel=2)
            else:
                parts[suffix].set_state_dict(state)
