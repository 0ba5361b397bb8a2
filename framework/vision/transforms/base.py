"""What transforms are built on, and their composition."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices.errors import failed_check

Keys = Sequence[str] | None

_KEYS = ("image", "coords", "boxes", "mask")


class BaseTransform:
    """Transforms an image, or a tuple whose items `keys` describe. Further items pass through.

    A subclass defines `_apply_<key>` for its keys. `_get_params` runs first and its result is
    `self.params`, so that all the items get the same change.
    """

    params: Any = None

    def __init__(self, keys: Keys = None) -> None:
        self.keys = ("image",) if keys is None else (keys,) if isinstance(keys, str) else keys
        for key in self.keys:
            if key not in _KEYS and not hasattr(self, f"_apply_{key}"):
                raise NotImplementedError(f"{type(self).__name__} defines no _apply_{key}")

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        results = [self._apply(key, item) for key, item in zip(self.keys, items, strict=False)]
        results += items[len(results) :]
        return results[0] if len(results) == 1 else tuple(results)

    def _apply(self, key: str, item: Any) -> Any:
        if not hasattr(self, f"_apply_{key}"):
            raise NotImplementedError(f"{type(self).__name__} defines no _apply_{key}")
        return getattr(self, f"_apply_{key}")(item)

    def __repr__(self) -> str:
        hidden = ("keys", "params")
        settings = (f"{name}={value!r}" for name, value in vars(self).items() if name not in hidden)
        return f"{type(self).__name__}({', '.join(settings)})"


class Compose:
    """Several transforms, applied in turn."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        if not all(map(callable, transforms := list(transforms))):
            raise failed_check(f"Compose: got {transforms}, expected callables")
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return "Compose(" + "".join(f"\n    {each}" for each in self.transforms) + "\n)"
