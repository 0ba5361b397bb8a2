"""The version of our dialect, and how files of earlier ones are read."""

from collections.abc import Callable
from typing import Any

from paddle.ops import TABLE

#: From version 2 on, "program" is in PaddlePaddle's ops wherever those can express it.
VERSION = 2

#: To remove an op or change what its operands or attributes mean, add an entry here and raise
#: `VERSION`. Under the op's name and the last version with the old form goes a function that takes
#: the old operands and attributes, and calls today's ops.
MIGRATIONS: dict[str, dict[int, Callable[..., Any]]] = {}


def op_of(name: str, version: int) -> Callable[..., Any] | None:
    """What a file of that version means by an op."""
    forms = MIGRATIONS.get(name, {})
    since = [last for last in forms if last >= version]
    return forms[min(since)] if since else TABLE.get(name)
