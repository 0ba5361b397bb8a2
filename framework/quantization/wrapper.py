"""Puts an observer before or after a layer that has no quantised form."""

from typing import Any

from paddle.engine import Operand
from paddle.nn import Layer


class ObserveWrapper(Layer):
    """Passes a layer's first input, or else its output, through an observer if it holds floats."""

    def __init__(self, observer: Layer, observed: Layer, observe_input: bool = True) -> None:
        super().__init__()
        self._observer, self._observed, self._observe_input = observer, observed, observe_input

    def __getattr__(self, name: str) -> Any:
        """The layer's owner may read its attributes, such as a weight that it shares."""
        observed = vars(self).get("_observed")
        if observed is None or name.startswith("__") or self._kind_held(name):
            return super().__getattr__(name)
        return getattr(observed, name)

    def _seen(self, x: Any) -> Any:
        return self._observer(x) if isinstance(x, Operand) and x.dtype.kind == "f" else x

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self._observe_input:
            return self._seen(self._observed(*inputs, **kwargs))
        return self._observed(*map(self._seen, inputs[:1]), *inputs[1:], **kwargs)
