"""The events of a run."""

from collections.abc import Iterable
from typing import Any

Logs = Any  # a dict, with "loss" as a list and each metric by name, or None


class Callback:
    """A subclass overrides the events that it needs. It has `model` and the run's `params`."""

    model: Any = None

    def __init__(self) -> None:
        self.params: dict[str, Any] = {}

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def on_train_begin(self, logs: Logs = None) -> None:
        pass

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        pass

    def on_train_end(self, logs: Logs = None) -> None:
        pass

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        pass

    def on_eval_begin(self, logs: Logs = None) -> None:
        pass

    def on_eval_batch_begin(self, step: int, logs: Logs = None) -> None:
        pass

    def on_eval_end(self, logs: Logs = None) -> None:
        pass

    def on_eval_batch_end(self, step: int, logs: Logs = None) -> None:
        pass

    def on_predict_begin(self, logs: Logs = None) -> None:
        pass

    def on_predict_batch_begin(self, step: int, logs: Logs = None) -> None:
        pass

    def on_predict_end(self, logs: Logs = None) -> None:
        pass

    def on_predict_batch_end(self, step: int, logs: Logs = None) -> None:
        pass

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        pass

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        pass


class CallbackList:
    """Passes each event to all of a run's callbacks, in order."""

    def __init__(self, callbacks: Iterable[Callback], model: Any, params: dict[str, Any]) -> None:
        self.callbacks = list(callbacks)
        self.call("set_model", model)
        self.call("set_params", params)

    def call(self, event: str, *arguments: Any) -> None:
        for callback in self.callbacks:
            getattr(callback, event)(*arguments)
