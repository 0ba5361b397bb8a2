"""The part of `Layer` that walks and finds its members."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from paddle.tensor.conventions import public_with

from .members import BUFFER, PARAMETER, SUBLAYER, Members

_recursing = public_with(recurse="include_sublayers")


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _distinct(members: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {id(None)}
    for name, member in members:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member


class Tree:
    _members: dict[str, dict[str, Any]]
    _saved_buffers: set[str]

    _parameters = property(lambda self: Members(self, PARAMETER))
    _buffers = property(lambda self: Members(self, BUFFER))
    _sub_layers = _modules = property(lambda self: Members(self, SUBLAYER))
    _non_persistable_buffer_names_set = _non_persistent_buffers_set = property(
        lambda self: set(self._buffers) - self._saved_buffers
    )

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """The direct sublayers, each once."""
        return _distinct(self._members[SUBLAYER].items())

    def children(self) -> Iterator[Any]:
        """The layers directly inside this one."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        """All layers below this one with their dotted paths, parents first."""
        seen = set() if layers_set is None else layers_set
        if include_self:
            if self in seen:
                return
            yield prefix, self
        seen.add(self)
        for name, layer in list(self._members[SUBLAYER].items()):
            if layer is not None:
                yield from layer.named_sublayers(_join(prefix, name), True, seen, remove_duplicate)
        if not remove_duplicate:  # then only a layer that holds its own ancestor is left out
            seen.remove(self)

    def sublayers(self, include_self: bool = False) -> list[Any]:
        """The layers inside this one at any depth, parents first."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _walk_layers(self, prefix: str, deep: bool, distinct: bool) -> Iterable[tuple[str, Any]]:
        return self.named_sublayers(prefix, True, None, distinct) if deep else [(prefix, self)]

    def _named_members(
        self, kind: str, prefix: str, deep: bool, distinct: bool
    ) -> Iterator[tuple[str, Any]]:
        members = (
            (_join(path, name), member)
            for path, layer in self._walk_layers(prefix, deep, distinct)
            for name, member in list(layer._members[kind].items())
            if member is not None
        )
        return _distinct(members) if distinct else members

    @_recursing
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Each parameter with its dotted path, such as `fc.weight`."""
        return self._named_members(PARAMETER, prefix, include_sublayers, remove_duplicate)

    @_recursing
    def parameters(self, include_sublayers: bool = True) -> list[Any]:
        """The parameters, trainable or not. One that layers share is listed once."""
        return [p for _, p in self.named_parameters(include_sublayers=include_sublayers)]

    @_recursing
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Each buffer with its dotted path."""
        return self._named_members(BUFFER, prefix, include_sublayers, remove_duplicate)

    @_recursing
    def buffers(self, include_sublayers: bool = True) -> list[Any]:
        """The tensors of the layer that are no parameters, such as running means."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def apply(self, fn: Callable[[Any], Any]) -> Self:
        """Call `fn` on every sublayer, children first, and then on this layer."""
        for layer in list(self.children()):
            layer.apply(fn)
        fn(self)
        return self

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """`named_sublayers`, starting with this layer."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Any]:
        """This layer, and then those inside it at any depth."""
        return (layer for _, layer in self.named_modules())

    def _find_member(self, kind: str, path: str) -> Any:
        parent, _, name = path.rpartition(".")
        owner = self.get_sublayer(parent)
        if (member := owner._members[kind].get(name)) is None:
            raise AttributeError(f"{type(owner).__name__} has no {kind} {name!r}")
        return member

    def get_sublayer(self, target: str) -> Any:
        """The layer at a dotted path. The empty path is this layer."""
        return self._find_member(SUBLAYER, target) if target else self

    get_submodule = get_sublayer

    def get_parameter(self, target: str) -> Any:
        """The parameter at a dotted path."""
        return self._find_member(PARAMETER, target)

    def get_buffer(self, target: str) -> Any:
        """The buffer at a dotted path."""
        return self._find_member(BUFFER, target)
