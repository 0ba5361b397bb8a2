"""One batch through a Model's network, in each mode."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import paddle
from paddle import static
from paddle.devices.errors import invalid_argument
from paddle.engine import Tensor, eagerly, pytree

_CASTING = ("custom_white_list", "custom_black_list", "dtype", "use_promote")
_SCALING = (
    *("init_loss_scaling", "incr_ratio", "decr_ratio", "incr_every_n_steps"),
    *("decr_every_n_nan_or_inf", "use_dynamic_loss_scaling"),
)
Results = tuple[list[Any], list[Any]]


def as_list(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else pytree.as_list(value)


def as_tensors(values: Any) -> list[Any]:
    """Arrays and numbers as tensors. Strings and nested data stay as they are."""
    with eagerly():
        return [
            paddle.to_tensor(x) if isinstance(x, int | float) or _is_array(x) else x
            for x in as_list(values)
        ]


def _is_array(x: Any) -> bool:
    return hasattr(x, "__array__") and not isinstance(x, Tensor)


class Runner:
    """Gives a batch's outputs and losses as tensors, and trains on it in the phase "train"."""

    def __init__(self, network: Any, optimizer: Any, loss: Any, amp_configs: Any) -> None:
        self.network, self.optimizer, self.loss = network, optimizer, loss
        configs: Any = {"level": amp_configs} if isinstance(amp_configs, str) else amp_configs or {}
        self.level = configs.get("level", "O1" if configs else "O0")
        unknown = sorted(configs.keys() - {"level", *_CASTING, *_SCALING})
        if unknown or self.level not in ("O0", "O1", "O2"):
            raise invalid_argument(
                f"Model.prepare: got amp_configs {amp_configs!r}, expected a level of O0, O1 or "
                f"O2, and keys among {_CASTING + _SCALING}"
            )
        self.casting = {key: configs[key] for key in _CASTING if key in configs}
        self.scaler: Any = None
        if self.level == "O2":
            dtype = configs.get("dtype", "float16")
            paddle.amp.decorate(network, optimizer, level="O2", dtype=dtype)
        if self.level != "O0" and optimizer:
            self.scaler = paddle.amp.GradScaler(**{k: configs[k] for k in _SCALING if k in configs})

    def _casts(self) -> AbstractContextManager[None]:
        is_off = self.level == "O0"
        return nullcontext() if is_off else paddle.amp.auto_cast(level=self.level, **self.casting)

    def forward(self, phase: str, inputs: list[Any], labels: list[Any]) -> Results:
        self.network.train() if phase == "train" else self.network.eval()
        with self._casts():
            outputs = as_list(self.network(*inputs))
            has_loss = self.loss is not None and phase != "predict"
            return outputs, as_list(self.loss(*outputs, *labels)) if has_loss else []

    def objective(self, losses: list[Any]) -> Any:
        total = functools.reduce(paddle.add, (x.sum() if x.ndim else x for x in losses))
        return self.scaler.scale(total) if self.scaler else total

    def initialize(self) -> None:
        """Make sure that all variables have values."""

    def run(self, phase: str, inputs: list[Any], labels: list[Any], update: bool) -> Results:
        with paddle.set_grad_enabled(phase == "train"):
            outputs, losses = self.forward(phase, inputs, labels)
            if phase == "train":
                self.objective(losses).backward()
                if update:
                    self.update()
        return outputs, losses

    def update(self) -> None:
        if self.scaler:
            self.scaler.step(self.optimizer)
            self.scaler.update()
        else:
            self.optimizer.step()
        self.optimizer.clear_grad(set_to_zero=False)


class StaticRunner(Runner):
    """Records a Program for each phase and each set of shapes, whatever the batch size."""

    def __init__(self, network: Any, optimizer: Any, loss: Any, amp_configs: Any) -> None:
        self._startup, self._executor = static.default_startup_program(), static.Executor()
        self._programs: dict[Any, tuple[static.Program, Results]] = {}
        super().__init__(network, optimizer, loss, amp_configs)

    def initialize(self) -> None:
        scope, first = static.global_scope(), static.Scope()
        missing = [x.name for x in self._startup.list_vars() if not scope.find_var(x.name)]
        if missing:
            self._executor.run(self._startup, scope=first)
        for name in missing:
            scope.var(name).set(first.var(name), self._executor.place)

    def _record(self, phase: str, count: int, specs: Any) -> tuple[static.Program, Results]:
        with static.program_guard(program := static.Program(), self._startup):
            fields = [static.data(f"field_{n}", *spec) for n, spec in enumerate(specs)]
            outputs, losses = self.forward(phase, fields[:count], fields[count:])
            if phase == "train":
                objective = self.objective(losses)
                if self.scaler:
                    self.scaler.minimize(self.optimizer, objective)
                else:
                    self.optimizer.minimize(objective)
        self.initialize()
        return program, (outputs, losses)

    def run(self, phase: str, inputs: list[Any], labels: list[Any], update: bool) -> Results:
        if not update:
            raise invalid_argument("Model: accumulating gradients needs eager mode")
        fields = [*inputs, *labels]
        specs = tuple(((-1, *x.dims[1:])[: x.ndim], x.dtype) for x in fields)
        if (key := (phase, len(inputs), specs)) not in self._programs:
            self._programs[key] = self._record(*key)
        program, (outputs, losses) = self._programs[key]
        feed = dict(zip(program.feeds, fields, strict=True))
        fetched = self._executor.run(program, feed, outputs + losses, return_numpy=False)
        return fetched[: len(outputs)], fetched[len(outputs) :]
