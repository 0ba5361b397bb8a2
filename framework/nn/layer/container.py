"""Layers that hold other layers, or parameters, in order or by key."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from paddle.devices.errors import invalid_type, out_of_range
from paddle.tensor.conventions import public_with

from .layers import Layer
from .members import PARAMETER, SUBLAYER, Members

__all__ = [
    "LayerDict",
    "LayerList",
    "ModuleDict",
    "ModuleList",
    "ParameterDict",
    "ParameterList",
    "Sequential",
]

_any_member = public_with(sublayer="member", module="member", parameter="member")


class _List(Layer):
    """Members in order. Those that were given no name are named by their position."""

    _kind = SUBLAYER

    def __len__(self) -> int:
        return len(self._members[self._kind])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members[self._kind].values())

    def _name(self, index: int | str) -> str:
        if isinstance(index, str):
            return index
        if not -len(self) <= operator.index(index) < len(self):
            raise out_of_range(f"{type(self).__name__}: got index {index} for {len(self)} items")
        return list(self._members[self._kind])[index]

    def _slice(self, members: list[Any]) -> Any:
        raise NotImplementedError

    def __getitem__(self, index: int | str | slice) -> Any:
        if isinstance(index, slice):
            return self._slice(list(self)[index])
        return self._members[self._kind][self._name(index)]

    def __setitem__(self, index: int | str, member: Any) -> None:
        self._set_member(self._kind, self._name(index), member)

    def __delitem__(self, index: int | str | slice) -> None:
        members = self._members[self._kind]
        names = list(members)[index] if isinstance(index, slice) else [self._name(index)]
        for name in names:
            del Members(self, self._kind)[name]
        self._renumber(list(members.items()))

    def _renumber(self, items: list[tuple[str, Any]]) -> None:
        Members(self, self._kind).clear()
        for position, (name, member) in enumerate(items):
            self._set_member(self._kind, str(position) if name.isdigit() else name, member)

    @_any_member
    def append(self, member: Any) -> Self:
        """Add one at the end."""
        position = len(self)
        while str(position) in self._members[self._kind]:
            position += 1
        self._set_member(self._kind, str(position), member)
        return self

    @public_with(sublayers="members", sequential="members")
    def extend(self, members: Iterable[Any]) -> Self:
        """Add several at the end."""
        for member in list(members):
            self.append(member)
        return self

    __iadd__ = extend

    @_any_member
    def insert(self, index: int, member: Any) -> Self:
        """Add one before a position."""
        *items, last = self.append(member)._members[self._kind].items()
        items.insert(index, last)
        self._renumber(items)
        return self

    def pop(self, key: int | slice = -1) -> Any:
        """Remove and return what is at a position."""
        member = self[key]
        del self[key]
        return member


class Sequential(_List):
    """Applies layers one after another. Give layers, (name, layer) pairs, or one dict."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        is_dict = len(layers) == 1 and isinstance(layers[0], Mapping)
        for item in layers[0].items() if is_dict else layers:
            if isinstance(item, list | tuple):
                if len(item) != 2 or not isinstance(item[0], str):
                    raise invalid_type(
                        f"Sequential: got a {type(item).__name__} of {len(item)} items, expected "
                        "a layer or a (name, layer) pair; unpack a list of layers with *"
                    )
                self.add_sublayer(*item)
            else:
                self.append(item)

    def _slice(self, members: list[Any]) -> Sequential:
        return Sequential(*members)

    def forward(self, input: Any) -> Any:
        for layer in self._members[SUBLAYER].values():
            input = layer(input)
        return input


class LayerList(_List):
    """A list whose layers are sublayers."""

    @public_with(modules="sublayers")
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(() if sublayers is None else sublayers)

    def _slice(self, members: list[Any]) -> LayerList:
        return LayerList(members)

    def __add__(self, other: Iterable[Layer]) -> LayerList:
        return LayerList([*self, *other])


class ParameterList(_List):
    """A list whose parameters are members."""

    _kind = PARAMETER

    def __init__(self, parameters: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if parameters is None else parameters)

    def _slice(self, members: list[Any]) -> ParameterList:
        return ParameterList(members)


class _Dict(Layer):
    """Members by key."""

    _kind = SUBLAYER

    def __getitem__(self, key: str) -> Any:
        return self._members[self._kind][key]

    def __setitem__(self, key: str, member: Any) -> None:
        self._set_member(self._kind, key, member)

    def __delitem__(self, key: str) -> None:
        del Members(self, self._kind)[key]

    def __len__(self) -> int:
        return len(self._members[self._kind])

    def __iter__(self) -> Iterator[str]:
        return iter(self._members[self._kind])

    def __contains__(self, key: str) -> bool:
        return key in self._members[self._kind]

    def keys(self) -> Iterable[str]:
        return self._members[self._kind].keys()

    def values(self) -> Iterable[Any]:
        return self._members[self._kind].values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._members[self._kind].items()

    def pop(self, key: str) -> Any:
        return Members(self, self._kind).pop(key)

    def clear(self) -> None:
        Members(self, self._kind).clear()

    def _add(self, members: Any) -> None:
        for key, member in dict(() if members is None else members).items():
            self[key] = member


class LayerDict(_Dict):
    """A dict whose layers are sublayers."""

    @public_with(modules="sublayers")
    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        self._add(sublayers)

    def update(self, sublayers: Any) -> None:
        """Add the layers of a mapping, or of (key, layer) pairs."""
        self._add(sublayers)


class ParameterDict(_Dict):
    """A dict whose parameters are members."""

    _kind = PARAMETER

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._add(parameters)

    def update(self, parameters: Any) -> None:
        """Add the parameters of a mapping, or of (key, parameter) pairs."""
        self._add(parameters)


ModuleList = LayerList
ModuleDict = LayerDict
