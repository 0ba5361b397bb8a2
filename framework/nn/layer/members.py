"""A layer's parameters, buffers and sublayers."""

from collections.abc import Iterator, MutableMapping
from typing import Any

PARAMETER, BUFFER, SUBLAYER = KINDS = "parameter", "buffer", "sublayer"


class Members(MutableMapping[str, Any]):
    """A layer's members of one kind, by name.

    Each is also a plain attribute of the layer, so that reading it runs no Python code. A name
    that the layer's class has, such as "train" in a LayerDict, is left to the class.
    """

    def __init__(self, layer: Any, kind: str) -> None:
        self._layer, self._members = layer, layer._members[kind]

    def __getitem__(self, name: str) -> Any:
        return self._members[name]

    def __setitem__(self, name: str, member: Any) -> None:
        for others in self._layer._members.values():
            if others is not self._members:
                others.pop(name, None)
        attributes = vars(self._layer)
        if not hasattr(type(self._layer), name) or self._is_attribute(name):
            attributes[name] = member
        self._members[name] = member

    def __delitem__(self, name: str) -> None:
        if self._is_attribute(name):
            del vars(self._layer)[name]
        del self._members[name]

    def _is_attribute(self, name: str) -> bool:
        return name in self._members and vars(self._layer).get(name, self) is self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __repr__(self) -> str:
        return repr(self._members)

    def copy(self) -> dict[str, Any]:
        return self._members.copy()


def synonym(name: str) -> Any:
    """Return a property that is PyTorch's name for a setting of a layer."""
    return property(lambda x: getattr(x, name), lambda x, value: setattr(x, name, value))
