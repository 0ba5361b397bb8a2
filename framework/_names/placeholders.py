"""Functions and classes that can be imported, and raise when they are used."""

from collections.abc import Sequence
from typing import Any, NoReturn


def placeholder(module: str, name: str, members: Sequence[str], reason: str) -> Any:
    """Return a class if the name starts with a capital, and otherwise a function.

    A class can be derived from and tested for, but neither it nor a subclass has instances.
    """
    message = f"{module}.{name} is not supported. {reason}"

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(message)

    made: Any = refuse
    if name.lstrip("_")[0].isupper():
        made = type(name, (), {"__new__": refuse})
    made.__module__, made.__name__, made.__qualname__ = module, name, name
    made.__doc__, made.__unsupported__ = message, reason
    for member in members:
        setattr(made, member, placeholder(f"{module}.{name}", member, (), reason))
    return made
