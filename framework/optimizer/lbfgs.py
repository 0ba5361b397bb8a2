import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

import paddle
from paddle import ops
from paddle.devices.errors import invalid_argument, precondition_not_met
from paddle.engine import mode, variables, write_in_place

from .line_search import Point, strong_wolfe
from .optimizer import Optimizer, Pairs

_HISTORY = "old_sk", "old_yk", "ro"


def _dot(a: Any, b: Any) -> Any:
    return ops.sum(a * b)


def _largest(x: Any) -> float:
    return float(ops.max(abs(x)))


def _flat(tensors: Iterable[Any]) -> Any:
    return paddle.concat([ops.reshape(ops.convert(x, x.dtype.widened), [-1]) for x in tensors])


class LBFGS(Optimizer):
    """The limited-memory quasi-Newton method of Liu and Nocedal (1989), for whole batches.

    It treats all parameters as one vector. Use `line_search_fn="strong_wolfe"` unless steps of
    `learning_rate` are known to be safe.
    """

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Iterable[Any] | None = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        if line_search_fn not in (None, "strong_wolfe"):
            raise invalid_argument(
                f"LBFGS: got line_search_fn {line_search_fn!r}, expected 'strong_wolfe' or None"
            )
        if any(group.keys() & {"learning_rate", "grad_clip"} for group in self._param_groups):
            raise invalid_argument("LBFGS: got a group's own learning_rate or grad_clip")
        self.max_iter, self.max_eval = max_iter, max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        #: Under Paddle's names: "d" is the last direction and "alpha" the length of the step along
        #: it. The history holds steps, the changes of the gradient, and their inverse products.
        self.state: dict[str, Any] = {}

    def _evaluate(self, closure: Callable[[], Any], trained: list[Any]) -> tuple[Any, float, Any]:
        """What the closure returns, and the loss and its gradient with the penalties."""
        with paddle.enable_grad():
            result = closure()
        self.state["func_evals"] += 1
        pairs = [(p, ops.full_like(p, 0) if p.grad is None else p.grad) for p in trained]
        loss, grads = float(result), []
        with mode.uncast():
            for p, grad in self._grad_clip(pairs) if self._grad_clip else pairs:
                _, l1, l2 = self._settings(p, self._group_of[p])
                if l1 is not None:
                    loss, grad = loss + float(l1 * ops.sum(abs(p))), grad + l1 * ops.sign(p)
                if l2 is not None:
                    loss, grad = loss + float(l2 / 2 * ops.squared_l2_norm(p)), grad + l2 * p
                grads.append(grad)
            return result, loss, _flat(grads)

    def _direction(self, grad: Any) -> Any:
        """Learn from the last step, and apply the inverse Hessian that the history implies."""
        state = self.state
        if "d" in state:
            step, change = state["d"] * state["alpha"], grad - state["prev_flat_grad"]
            if (curvature := _dot(step, change)) > 1e-10:
                for name, new in zip(_HISTORY, (step, change, 1 / curvature), strict=True):
                    state[name] = [*state[name], new][
                        max(len(state[name]) + 1 - self.history_size, 0) :
                    ]
                state["H_diag"] = curvature / _dot(change, change)
        history = list(zip(*(state[name] for name in _HISTORY), strict=True))
        direction, weights = -grad, []
        for step, change, inverse in reversed(history):
            weights.append(_dot(step, direction) * inverse)
            direction = direction - change * weights[-1]
        direction = direction * state["H_diag"]
        for step, change, inverse in history:
            direction = direction + step * (weights.pop() - _dot(change, direction) * inverse)
        return direction

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Take up to `max_iter` steps, and give the loss before them.

        `closure` clears the gradients, computes the loss, calls its `backward` and returns it.
        """
        self._require_parameters()
        policy = mode.amp_policy()

        def as_called() -> Any:
            with mode.casting(policy):
                return closure()

        with paddle.no_grad(), mode.uncast():
            return self._descend(as_called, [p for p in self._group_of if not p.stop_gradient])

    def _descend(self, closure: Callable[[], Any], trained: list[Any]) -> Any:
        fresh: dict[str, Any] = {"func_evals": 0, "n_iter": 0, "H_diag": 1.0}
        fresh.update({name: [] for name in _HISTORY})
        state = self.state = fresh | self.state
        budget = state["func_evals"] + self.max_eval
        ends = list(itertools.accumulate(p.size for p in trained))

        def move(length: float) -> None:
            position = origin + direction * length
            for p, end in zip(trained, ends, strict=True):
                write_in_place(p, ops.reshape(position[end - p.size : end], p.dims))

        def probe(length: float) -> Point:
            move(length)
            _, loss, grad = self._evaluate(closure, trained)
            return Point(length, loss, float(_dot(grad, direction)), grad)

        result, loss, grad = self._evaluate(closure, trained)
        for remaining in reversed(range(self.max_iter)):
            if _largest(grad) <= self.tolerance_grad:
                break
            state["n_iter"] += 1
            origin, direction, length = _flat(trained), self._direction(grad), self.get_lr()
            if state["n_iter"] == 1:
                length *= min(1, 1 / float(ops.sum(abs(grad))))
            state.update(d=direction, alpha=length, prev_flat_grad=grad, prev_loss=loss)
            start = Point(0, loss, float(_dot(grad, direction)), grad)
            if start.slope > -self.tolerance_change:
                break
            least = self.tolerance_change / _largest(direction)
            if self.line_search_fn:
                length, loss, _, grad = strong_wolfe(probe, start, length, least)
                move(length)
            elif remaining:
                _, loss, _, grad = probe(length)
            else:
                move(length)
            state["alpha"] = length
            is_stuck = length <= least or abs(loss - start.loss) < self.tolerance_change
            if is_stuck or state["func_evals"] >= budget:
                break
        return result

    def _apply(self, params_grads: Pairs, skip: Any = None) -> Any:
        raise precondition_not_met("LBFGS evaluates the loss many times; call step(closure)")

    def state_dict(self) -> dict[str, Any]:
        """The counters, the last step and the history, under "state"."""
        return {"state": dict(self.state)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume."""
        self._require_parameters()
        place = self._parameter_list[0].place

        def restored(x: Any) -> Any:
            if isinstance(x, list):
                return list(map(restored, x))
            array = variables.read(x)
            is_number = not isinstance(x, np.ndarray | paddle.Tensor)
            return x if is_number else paddle.to_tensor(array, place=place)

        if list(state_dict) != ["state"]:
            raise invalid_argument(f"set_state_dict: got {list(state_dict)}, expected ['state']")
        self.state = {name: restored(x) for name, x in state_dict["state"].items()}

    load_state_dict = set_state_dict
