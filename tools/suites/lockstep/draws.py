"""Gives two runs the same random numbers: the first keeps its draws, and the second takes them."""

import functools
import pickle
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import paddle
from paddle import nn

FUNCTIONS = "rand randn randint randint_like randperm uniform normal standard_normal bernoulli"
METHODS = "uniform_ normal_ exponential_ bernoulli_"
INITIALIZERS = """
    Normal TruncatedNormal Uniform KaimingNormal KaimingUniform
    XavierNormal XavierUniform Orthogonal
"""
DROPOUTS = "Dropout Dropout2D Dropout3D AlphaDropout"


class Draws:
    """The draws of one case, by their source and shape, since frameworks differ in inner ones."""

    def __init__(self) -> None:
        self.kept: dict[tuple, deque] = defaultdict(deque)
        self.leads = True
        self.depth = 0
        self.parameters: list[Any] = []
        #: A Program's parameters, which have no values until its startup program has run.
        self.waiting: list[Any] = []

    def follow(self, path: Path) -> None:
        self.leads, self.kept = False, pickle.loads(path.read_bytes())

    def keep(self, path: Path) -> None:
        path.write_bytes(pickle.dumps(self.kept))

    def share(self, source: str, own: np.ndarray) -> np.ndarray:
        """Return the leader's draw, after checking that this one is spread like it."""
        queue = self.kept[source, own.shape]
        if self.leads:
            queue.append(own.copy())
        elif queue:
            theirs = queue.popleft()
            x, y = own.astype("float64"), theirs.astype("float64")
            gap = abs(x.mean() - y.mean()) + abs(x.std() - y.std()) if x.size >= 1000 else 0
            if own.dtype != theirs.dtype or (gap and gap > 0.3 * y.std() + 1e-6):
                raise AssertionError(
                    f"{source} {own.shape}: got {own.dtype} {x.mean():.3g} ± {x.std():.3g}, "
                    f"expected {theirs.dtype} {y.mean():.3g} ± {y.std():.3g}"
                )
            return theirs
        return own

    def share_tensor(self, source: str, tensor: Any) -> None:
        values = self.share(source, tensor.numpy())
        if not self.leads:
            with paddle.no_grad():
                tensor.set_value(values)

    def unshared(self, function: Callable, *args: Any, **kwargs: Any) -> Any:
        """Call a function whose inner draws are each framework's own affair."""
        self.depth += 1
        try:
            return function(*args, **kwargs)
        finally:
            self.depth -= 1

    def start_program(self) -> None:
        while self.waiting:
            tensor = paddle.static.global_scope().find_var(self.waiting.pop(0).name).get_tensor()
            tensor.set(self.share("parameter", np.array(tensor)), paddle.CPUPlace())

    def shared(self, source: str, function: Callable, target: int | None = None) -> Callable:
        """Wrap a function whose result, or whose argument `target`, is a random tensor."""

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            result = self.unshared(function, *args, **kwargs)
            drawn = result if target is None else args[target]
            if self.depth or drawn is None:
                return result
            if not paddle.in_dynamic_mode():
                self.waiting += [drawn] if source == "parameter" else []
            elif drawn._is_initialized():
                self.parameters += [drawn] if source == "parameter" else []
                self.share_tensor(source, drawn)
            return result

        return call

    def normalising(self, function: Callable) -> Callable:
        """Wrap a function that gives a layer new parameters, and perhaps random directions."""

        def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
            self.unshared(function, layer, *args, **kwargs)
            known = set(map(id, self.parameters))
            self.parameters += [x for x in layer.parameters() if id(x) not in known]
            for name, buffer in sorted(layer.named_buffers()):
                if name.endswith(("_u", "_v")):
                    self.share_tensor("direction", buffer)
            return layer

        return call

    def install(self) -> None:
        for name in ("weight_norm", "spectral_norm"):
            setattr(nn.utils, name, self.normalising(getattr(nn.utils, name)))
        for name in FUNCTIONS.split():
            setattr(paddle, name, self.shared(name, getattr(paddle, name)))
        for name in METHODS.split():
            setattr(paddle.Tensor, name, self.shared(name, getattr(paddle.Tensor, name), 0))
        for owner in (paddle, paddle.static, nn.Layer):
            owner.create_parameter = self.shared("parameter", owner.create_parameter)
        for kind in (getattr(nn.initializer, name) for name in INITIALIZERS.split()):
            kind.__call__ = self.shared("initializer", kind.__call__, 1)
        paddle.seed = seeding_numpy(paddle.seed)
        turn_dropout_off()


def seeding_numpy(seed: Callable[[int], Any]) -> Callable[[int], Any]:
    """Shuffles are Paddle's only while NumPy is what was seeded last."""

    def call(value: int) -> Any:
        generator = seed(value)
        np.random.seed(value)
        return generator

    return call


def turn_dropout_off() -> None:
    for name in DROPOUTS.split():
        getattr(nn, name).forward = forward
    for name in ("dropout", "dropout2d", "dropout3d"):
        setattr(nn.functional, name, unchanged)
    for kind in (nn.MultiHeadAttention, nn.SimpleRNN, nn.LSTM, nn.GRU):
        kind.forward = without_dropout(kind.forward)


def forward(self: Any, x: Any) -> Any:
    """Paddle's `to_static` looks a method up in its source by this name."""
    return x


def unchanged(x: Any, *args: Any, **kwargs: Any) -> Any:
    return x


def without_dropout(original: Callable) -> Callable:
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        self.dropout = 0.0
        return original(self, *args, **kwargs)

    return forward
